import { StateFile } from '../../system/files/files.ts';
import type { History } from './manifest.ts';

type Pairs = [path: string, fingerprint: string][];

type Stored = Omit<History, 'last' | 'interrupted'> & { last: Pairs; interrupted: Pairs[] };

/** Keeps a directory's history in the agent's private state, where the unit's user cannot forge it. */
export class HistoryFile {
  readonly #file: StateFile<Stored>;

  constructor(path: string) {
    this.#file = new StateFile(path, 1);
  }

  get path(): string {
    return this.#file.path;
  }

  read(): History {
    const { last = [], interrupted = [], releases = [], unpackedBy } = this.#file.read() ?? {};
    return { last: new Map(last), interrupted: interrupted.map((pairs) => new Map(pairs)), releases, unpackedBy };
  }

  write({ last, interrupted, ...rest }: History): void {
    this.#file.write({ ...rest, last: [...last], interrupted: interrupted.map((manifest) => [...manifest]) });
  }
}

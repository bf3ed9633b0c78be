import { StateFile } from '../../system/files/files.ts';
import type { History } from './manifest.ts';

type Pairs = [path: string, fingerprint: string][];

type Stored = Omit<History, 'last' | 'interrupted' | 'edited'> & { last: Pairs; interrupted: Pairs[]; edited?: Pairs };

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
    const { last = [], interrupted = [], releases = [], edited, unpackedBy } = this.#file.read() ?? {};
    return {
      last: new Map(last),
      interrupted: interrupted.map((pairs) => new Map(pairs)),
      releases,
      edited: new Map(edited),
      unpackedBy,
    };
  }

  write({ last, interrupted, edited = new Map(), ...rest }: History): void {
    this.#file.write({
      ...rest,
      last: [...last],
      edited: [...edited],
      interrupted: interrupted.map((manifest) => [...manifest]),
    });
  }
}

import { StateFile } from '../../system/files/files.ts';
import type { History } from './manifest.ts';

type Pairs = [path: string, fingerprint: string][];

interface Stored {
  last: Pairs;
  interrupted: { manifest: Pairs; savedIn: string }[];
}

/** Keeps a folder's history in the agent's private state, where the unit's user cannot forge it. */
export class HistoryFile {
  readonly #file: StateFile<Stored>;

  constructor(path: string) {
    this.#file = new StateFile(path, 1);
  }

  get path(): string {
    return this.#file.path;
  }

  read(): History {
    const { last = [], interrupted = [] } = this.#file.read() ?? {};
    return {
      last: new Map(last),
      interrupted: interrupted.map(({ manifest, savedIn }) => ({ manifest: new Map(manifest), savedIn })),
    };
  }

  write({ last, interrupted }: History): void {
    this.#file.write({
      last: [...last],
      interrupted: interrupted.map(({ manifest, savedIn }) => ({ manifest: [...manifest], savedIn })),
    });
  }
}

import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { ifDiskAllows, isDamaged, StateFile } from './files.ts';
import type { Shape } from './json-shape.ts';

/** A state file for state that cannot be rebuilt. A copy beside the file replaces it if it is damaged or missing. */
export class MirroredFile<State extends object> {
  readonly main: StateFile<State>;
  readonly #copy: StateFile<State>;
  readonly #note: (message: string) => void;

  /** `note` is told of each repair. */
  constructor(path: string, format: number, shape: Shape, note: (message: string) => void) {
    this.main = new StateFile(path, format, shape);
    this.#copy = new StateFile(`${path}.copy`, format, shape);
    this.#note = note;
  }

  /** Reads the state, from the copy if need be. Throws if the main file is damaged and there is no good copy. */
  read(): State | undefined {
    let state: State | undefined;
    let damage: unknown;
    try {
      state = this.main.read();
    } catch (error) {
      if (!isDamaged(error)) throw error;
      damage = error;
    }
    if (state) {
      // An earlier billet made no copy, and a crash may have left an old one.
      this.#updateCopy();
      return state;
    }

    const copy = this.#copy.readOrSetAside(() => {});
    if (!copy && damage) throw damage;
    if (!copy) return undefined;
    if (damage) this.main.setAside();
    ifDiskAllows(() => this.main.write(copy));
    this.#note(`${this.main.path} was ${damage ? 'damaged' : 'missing'}, and has been restored from its copy`);
    return copy;
  }

  write(state: State): void {
    this.main.write(state);
    this.#updateCopy();
  }

  /**
   * Brings the copy up to date. The copy is not synced, since a power cut cannot damage the main file. The old copy is
   * removed first, since no copy is better than a stale one.
   */
  #updateCopy(): void {
    const { path } = this.#copy;
    ifDiskAllows(() => {
      const content = readFileSync(this.main.path);
      if (existsSync(path) && readFileSync(path).equals(content)) return;
      rmSync(path, { force: true });
      writeFileSync(path, content, { mode: 0o600 });
    });
  }
}

// Holds a build's outputs beside the archive's directory while its command runs again. Nothing is deleted before the
// command has made its replacement, so a failed build, or an upload that was taken for an output, loses nothing.
import { createHash } from 'node:crypto';
import { mkdirSync, realpathSync, renameSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { errnoOf } from '../../../model/errors.ts';
import { mountWithin } from '../../../system/files/mounts.ts';
import { type Directory, openDirectory } from '../../disk/directory.ts';
import { isMissing } from '../../disk/errors.ts';
import type { RunContext } from '../../resource/run-context.ts';
import { atPath } from '../tree.ts';
import { inArchive } from './listing.ts';

type Mover = (directory: Directory, name: string, holder: Directory, heldName: string) => void | Promise<void>;

export class SetAside {
  readonly #archive: string;
  readonly #name: string;
  readonly #context: RunContext;

  constructor(archive: string, name: string, context: RunContext) {
    this.#archive = archive;
    this.#name = name;
    this.#context = context;
  }

  get path(): string {
    return join(dirname(this.#archive), this.#name);
  }

  /** Moves outputs out of the archive's directory. One that involves another file system stays. */
  async take(outputs: string[]): Promise<void> {
    const real = realpathSync.native(this.#archive);
    const movable = outputs.filter((output) => !mountWithin(join(real, output)));
    await this.#forEach(movable, (directory, name, holder, heldName) => {
      try {
        renameSync(directory.at(name), holder.at(heldName));
      } catch (error) {
        if (errnoOf(error) !== 'EXDEV') throw error;
      }
    });
  }

  /** Moves outputs back. Where the command has made a new one, `winner` says which of the two is wanted. */
  putBack(outputs: string[], winner: 'old' | 'new'): Promise<void> {
    return this.#forEach(outputs, async (directory, name, holder, heldName) => {
      if (!holder.stat(heldName)) return;
      if (winner === 'old') await directory.remove(name);
      if (!directory.stat(name)) renameSync(holder.at(heldName), directory.at(name));
    });
  }

  /** Deletes what was not put back. With `keep`, returns true and deletes nothing if there is any such output. */
  close(keep: boolean): Promise<boolean> {
    return this.#inParent(async (parent) => {
      if (!parent.stat(this.#name)) return false;
      if (keep && (await parent.within(this.#name, async (holder) => holder.list().length > 0))) return true;
      await parent.remove(this.#name);
      return false;
    });
  }

  async #forEach(outputs: string[], move: Mover): Promise<void> {
    if (outputs.length === 0) return;
    const moveAll = async (top: Directory, holder: Directory): Promise<void> => {
      for (const output of outputs) {
        const hash = createHash('sha256').update(output).digest('hex').slice(0, 16);
        const heldName = (name: string): string => `${name.slice(0, 50)}-${hash}`;
        try {
          await atPath(top, output, (directory, name) => move(directory, name, holder, heldName(name)));
        } catch (error) {
          if (!isMissing(error)) throw error;
        }
      }
    };
    await this.#inParent(async (parent) => {
      if (!parent.stat(this.#name)) mkdirSync(parent.at(this.#name), 0o700);
      await parent.within(this.#name, (holder) =>
        inArchive(this.#archive, this.#context, (top) => moveAll(top, holder)),
      );
    });
  }

  async #inParent<T>(use: (parent: Directory) => Promise<T>): Promise<T> {
    const parent = openDirectory(this.#context, dirname(this.#archive), true) as Directory;
    try {
      return await use(parent);
    } finally {
      parent.close();
    }
  }
}

// An update deletes nothing from the live folder. It moves displaced entries to a folder for saved files, and then
// deletes from there only what an archive brought. A file that was written after the plan was made is therefore kept.
import { unlinkSync } from 'node:fs';
import type { Folder } from '../disk/folder.ts';
import type { RunContext } from '../resource/run-context.ts';
import { fingerprintOf, type History, isFolder, wasBrought } from './manifest.ts';
import { findOpenForWriting, removeIfEmpty } from './tree.ts';

/**
 * A name for a folder of saved files. It is beside the archive's folder, since a web server would serve it from inside.
 */
export function nameForSaved(parent: Folder, name: string): string {
  const base = `.${name.slice(0, 50)}.saved-${new Date().toISOString().replaceAll(':', '')}`;
  return unusedName(parent, base);
}

export function unusedName(folder: Folder, base: string): string {
  let name = base;
  for (let count = 1; folder.stat(name); count++) name = `${base}.${count}`;
  return name;
}

/**
 * Deletes the saved files that an archive brought. Returns the remaining paths, or `undefined` if the folder is gone.
 */
export async function pruneSaved(
  parent: Folder,
  savedIn: string,
  history: History,
  context: RunContext,
): Promise<string[] | undefined> {
  if (!parent.stat(savedIn)?.isDirectory()) return undefined;
  const isOpenForWriting = findOpenForWriting(parent);
  const left: string[] = [];
  async function prune(folder: Folder, prefix: string): Promise<void> {
    for (const name of folder.list()) {
      const path = prefix + name;
      const found = await fingerprintOf(folder, name, context);
      if (isFolder(found)) {
        await folder.within(name, (inside) => prune(inside, `${path}/`));
        removeIfEmpty(folder, name);
      } else if (found && wasBrought(history, path, found) && !isOpenForWriting(folder.stat(name))) {
        unlinkSync(folder.at(name));
      } else {
        left.push(path);
      }
    }
  }
  await parent.within(savedIn, (folder) => prune(folder, ''));
  return removeIfEmpty(parent, savedIn) ? undefined : left;
}

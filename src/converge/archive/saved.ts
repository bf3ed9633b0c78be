// An update deletes nothing from the live folder. It moves what is in its way to a folder for saved files, and then
// deletes from there only what an archive brought. So a write that comes after the plan was made is still kept.
import { unlinkSync } from 'node:fs';
import type { Folder } from '../disk/folder.ts';
import type { Host } from '../resource/run-context.ts';
import { fingerprintOf, type History, isFolder, wasBrought } from './manifest.ts';
import { findOpenForWriting, removeIfEmpty } from './tree.ts';

/** A new name, beside the archive's folder and not in it, where a web server would serve the saved files. */
export function nameForSaved(parent: Folder, name: string): string {
  const base = `.${name.slice(0, 50)}.saved-${new Date().toISOString().replaceAll(':', '')}`;
  return unusedName(parent, base);
}

export function unusedName(folder: Folder, base: string): string {
  let name = base;
  for (let count = 1; folder.stat(name); count++) name = `${base}.${count}`;
  return name;
}

/** Deletes the saved files that an archive brought. Gives the paths of the rest, or nothing if the folder is gone. */
export async function pruneSaved(
  parent: Folder,
  savedIn: string,
  history: History,
  host: Host,
): Promise<string[] | undefined> {
  if (!parent.stat(savedIn)?.isDirectory()) return undefined;
  const isOpenForWriting = findOpenForWriting(parent);
  const left: string[] = [];
  async function prune(folder: Folder, prefix: string): Promise<void> {
    for (const name of folder.list()) {
      const path = prefix + name;
      const found = await fingerprintOf(folder, name, host);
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

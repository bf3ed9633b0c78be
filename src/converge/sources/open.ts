// Finds what a `source` names.
import { realpathSync, type Stats } from 'node:fs';
import { isMissing } from '../disk/errors.ts';
import { Folder, linkRefusal, openFolder } from '../disk/folder.ts';
import { folderOf, lastName } from '../disk/paths.ts';
import type { Host } from '../resource/run-context.ts';
import { download, isUrl } from './download.ts';

/** An entry to copy from. */
export interface Origin {
  folder: Folder;
  name: string;
  stats: Stats;
}

export function findOrigin(folder: Folder, name: string, follow: boolean, host: Host): Origin | undefined {
  const stats = folder.stat(name);
  if (!stats?.isSymbolicLink() || !follow) return stats && { folder, name, stats };
  if (host.isInUnit(folder.path)) throw linkRefusal(folder.pathOf(name));
  try {
    const real = realpathSync.native(folder.at(name));
    return findOrigin(new Folder(folderOf(real)), lastName(real), false, host);
  } catch (error) {
    if (isMissing(error)) return undefined;
    throw error;
  }
}

/** Takes a path, or a URL to download. The caller closes the origin's folder. */
export async function openOrigin(source: string, follow: boolean, host: Host): Promise<Origin | undefined> {
  const path = isUrl(source) ? await download(source, host) : source;
  const folder = path && openFolder(host, folderOf(path));
  if (!folder) return undefined;
  let origin: Origin | undefined;
  try {
    origin = findOrigin(folder, lastName(path), follow, host);
    return origin;
  } finally {
    if (origin?.folder !== folder) folder.close();
  }
}

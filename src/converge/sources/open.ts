// Finds the file or directory that a `source` attribute names.

import { realpathSync, type Stats } from 'node:fs';
import { dirname } from 'node:path';
import { Directory, linkRefusal, openDirectory } from '../disk/directory.ts';
import { isMissing } from '../disk/errors.ts';
import { entryName } from '../disk/paths.ts';
import { refuse } from '../resource/attributes.ts';
import type { RunContext } from '../resource/run-context.ts';
import { download } from './download.ts';
import { isUrl } from './url.ts';

/** Checks a `source`, and gives a URL or an absolute path. */
export function readSource(source: string, context: RunContext): string {
  if (isUrl(source)) return URL.canParse(source) ? source : refuse('source is not a valid URL');
  const scheme = /^([a-z][a-z0-9+.-]*):\/\//i.exec(source)?.[1];
  if (scheme) refuse(`a source that starts with ${scheme}:// is not supported; give a path, or an http or https URL`);
  return context.absolute('source', source);
}

/** An entry to copy from. */
export interface SourceEntry {
  directory: Directory;
  name: string;
  stats: Stats;
}

export function findSourceEntry(
  directory: Directory,
  name: string,
  follow: boolean,
  context: RunContext,
): SourceEntry | undefined {
  const stats = directory.stat(name);
  if (!stats?.isSymbolicLink() || !follow) return stats && { directory, name, stats };
  if (context.isInUnit(directory.path)) throw linkRefusal(directory.pathOf(name));
  try {
    const real = realpathSync.native(directory.at(name));
    return findSourceEntry(new Directory(dirname(real)), entryName(real), false, context);
  } catch (error) {
    if (isMissing(error)) return undefined;
    throw error;
  }
}

/**
 * Opens a path, or downloads a URL. Returns `undefined` if it does not exist. The caller closes the entry's directory.
 */
export async function openSource(
  source: string,
  follow: boolean,
  context: RunContext,
): Promise<SourceEntry | undefined> {
  const path = isUrl(source) ? await download(source, context) : source;
  const directory = path && openDirectory(context, dirname(path));
  if (!directory) return undefined;
  let origin: SourceEntry | undefined;
  try {
    origin = findSourceEntry(directory, entryName(path), follow, context);
    return origin;
  } finally {
    if (origin?.directory !== directory) directory.close();
  }
}

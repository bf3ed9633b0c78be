// An archive's manifest lists its entries, so that an update can tell them from the files that a service wrote.
import { readlinkSync } from 'node:fs';
import { errnoOf } from '../../model/errors.ts';
import { contentAt, digestOf } from '../disk/content.ts';
import { isMissing } from '../disk/errors.ts';
import type { Folder } from '../disk/folder.ts';
import type { RunContext } from '../resource/run-context.ts';

/** The fingerprint of each entry, by its path below the archive's folder. A folder comes before what it holds. */
export type Manifest = Map<string, string>;

/** What archives have put in one folder. */
export interface History {
  /** The manifest of the last archive that was unpacked whole. It is empty if none is known. */
  last: Manifest;
  /** The manifests of the updates since `last` that were interrupted. */
  interrupted: Manifest[];
  /** The digest of each archive that has been unpacked whole here. Returning to one of them is a rollback. */
  releases: string[];
  /** If `last` is not known since 0.1.0 unpacked the folder: a time, in milliseconds, by which it had finished. */
  unpackedBy?: number;
}

export function isFolder(fingerprint: string | undefined): boolean {
  return fingerprint?.startsWith('folder ') ?? false;
}

export function manifestsOf({ last, interrupted }: History): Manifest[] {
  return [last, ...interrupted];
}

export function wasBrought(history: History, path: string, fingerprint: string): boolean {
  return manifestsOf(history).some((manifest) => manifest.get(path) === fingerprint);
}

/** An entry's kind, with a file's digest, a link's target or a folder's mode. Nothing if there is no such entry. */
export async function fingerprintOf(folder: Folder, name: string, context: RunContext): Promise<string | undefined> {
  const stats = folder.stat(name);
  if (!stats) return undefined;
  if (stats.isDirectory()) return `folder ${(stats.mode & 0o777).toString(8)}`;
  try {
    if (stats.isSymbolicLink()) return `link ${readlinkSync(folder.at(name))}`;
    if (stats.isFile()) return `file ${await digestOf(contentAt(folder, name, stats.size), 'sha256', context)}`;
  } catch (error) {
    if (isMissing(error)) return undefined;
    if (errnoOf(error) !== 'EACCES') throw error;
  }
  return 'other';
}

export async function manifestOf(top: Folder, context: RunContext): Promise<Manifest> {
  const manifest: Manifest = new Map();
  async function add(folder: Folder, prefix: string): Promise<void> {
    for (const name of folder.list()) {
      const fingerprint = await fingerprintOf(folder, name, context);
      if (fingerprint) manifest.set(prefix + name, fingerprint);
      if (isFolder(fingerprint)) await folder.within(name, (inside) => add(inside, `${prefix}${name}/`));
    }
  }
  await add(top, '');
  return manifest;
}

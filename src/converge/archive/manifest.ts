// An archive's manifest lists its entries, so that an update can tell them from the files that a service wrote.
import { readlinkSync } from 'node:fs';
import { errnoOf } from '../../model/errors.ts';
import { contentAt, digestOf } from '../disk/content.ts';
import type { Directory } from '../disk/directory.ts';
import { isMissing } from '../disk/errors.ts';
import type { RunContext } from '../resource/run-context.ts';

/** The fingerprint of each entry, by its path below the archive's directory. A directory comes before what it holds. */
export type Manifest = Map<string, string>;

/** What archives have put in one directory. */
export interface History {
  /** The manifest of the last archive that was unpacked whole. It is empty if none is known. */
  last: Manifest;
  /** The manifests of the updates since `last` that were interrupted. */
  interrupted: Manifest[];
  /** The digest of each archive that has been unpacked whole here. Returning to one of them is a rollback. */
  releases: string[];
  /** The fingerprints that builds have given to files of `last` by rewriting them. */
  edited?: Manifest;
  /** If `last` is not known since 0.1.0 unpacked the directory: a time, in milliseconds, by which it had finished. */
  unpackedBy?: number;
}

export function isDirectory(fingerprint: string | undefined): boolean {
  return fingerprint?.startsWith('directory ') ?? false;
}

export function manifestsOf({ last, interrupted }: History): Manifest[] {
  return [last, ...interrupted];
}

export function wasBrought(history: History, path: string, fingerprint: string): boolean {
  return manifestsOf(history).some((manifest) => manifest.get(path) === fingerprint);
}

/** An entry's kind, with a file's digest, a link's target or a directory's mode. Nothing if there is no such entry. */
export async function fingerprintOf(
  directory: Directory,
  name: string,
  context: RunContext,
): Promise<string | undefined> {
  const stats = directory.stat(name);
  if (!stats) return undefined;
  if (stats.isDirectory()) return `directory ${(stats.mode & 0o777).toString(8)}`;
  try {
    if (stats.isSymbolicLink()) return `link ${readlinkSync(directory.at(name))}`;
    if (stats.isFile()) return `file ${await digestOf(contentAt(directory, name, stats.size), 'sha256', context)}`;
  } catch (error) {
    if (isMissing(error)) return undefined;
    if (errnoOf(error) !== 'EACCES') throw error;
  }
  return 'other';
}

export async function manifestOf(top: Directory, context: RunContext): Promise<Manifest> {
  const manifest: Manifest = new Map();
  async function add(directory: Directory, prefix: string): Promise<void> {
    for (const name of directory.list()) {
      const fingerprint = await fingerprintOf(directory, name, context);
      if (fingerprint) manifest.set(prefix + name, fingerprint);
      if (isDirectory(fingerprint)) await directory.within(name, (inside) => add(inside, `${prefix}${name}/`));
    }
  }
  await add(top, '');
  return manifest;
}

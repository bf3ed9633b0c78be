// Saves what is at a path before billet replaces or removes it.
import { randomUUID } from 'node:crypto';
import { closeSync, fstatSync, mkdirSync, openSync, rmSync, type Stats } from 'node:fs';
import { fingerprintOf } from '../archive/manifest.ts';
import { contentAt, writeContent } from '../disk/content.ts';
import type { Directory } from '../disk/directory.ts';
import { explain } from '../disk/errors.ts';
import type { RunContext } from '../resource/run-context.ts';
import type { Inventory } from './inventory.ts';
import { ABSENT, type Access, DIRECTORY, NOT_SAVED, type Original } from './records.ts';

/** An archive's fingerprint as an inventory has it, which is without a directory's mode. */
export function withoutMode(fingerprint: string | undefined): string {
  return fingerprint?.startsWith(DIRECTORY) ? DIRECTORY : (fingerprint ?? ABSENT);
}

export async function fingerprintAt(directory: Directory, name: string, context: RunContext): Promise<string> {
  return withoutMode(await fingerprintOf(directory, name, context));
}

export function accessOf({ uid, gid, mode }: Stats): Access {
  return { uid, gid, mode: mode & 0o7777 };
}

/** Describes an entry, and copies it if it is a file. The copy is on disk once `context.fsyncs` has been flushed. */
export async function saveOriginal(
  directory: Directory,
  name: string,
  inventory: Inventory,
  context: RunContext,
): Promise<Original> {
  const stats = directory.stat(name);
  if (!stats) return { fingerprint: ABSENT };
  const fingerprint = await fingerprintAt(directory, name, context);
  if (fingerprint === 'other') return { fingerprint: NOT_SAVED };
  if (!stats.isFile()) return { fingerprint, access: accessOf(stats) };

  const copy = randomUUID();
  const path = inventory.copyPath(copy);
  try {
    mkdirSync(inventory.layout.originals, { recursive: true, mode: 0o700 });
    const fd = openSync(path, 'wx', 0o600);
    try {
      await writeContent(fd, contentAt(directory, name, stats.size), context);
      context.fsyncs.add(path, fstatSync(fd).dev);
    } finally {
      closeSync(fd);
    }
  } catch (error) {
    rmSync(path, { force: true });
    throw explain(error, `save a copy of ${directory.pathOf(name)} in ${inventory.layout.originals}`);
  }
  return { fingerprint, access: accessOf(stats), copy };
}

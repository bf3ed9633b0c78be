// 0.1.0 kept no manifest. The first update after it tells the unpacked files from the service's by their times.
import type { Stats } from 'node:fs';
import { dirname } from 'node:path';
import type { Directory } from '../disk/directory.ts';
import { isMissing } from '../disk/errors.ts';
import type { RunContext } from '../resource/run-context.ts';
import { walk } from './builds/listing.ts';
import { fingerprintOf, type Manifest } from './manifest.ts';
import { atPath } from './tree.ts';

/** Generous limits on how long unpacking takes. A file that took longer counts as the service's, which is safe. */
const MAX_UNPACK_MS = 120_000;
const MAX_FILE_WRITE_MS = 1000;
const MIN_BYTES_PER_MS = 5000;

/** Whether a file has not been written to again after it was created. */
export function isWrittenOnce({ birthtimeMs: created, mtimeMs: modified, size }: Stats): boolean {
  return modified <= created + MAX_FILE_WRITE_MS + size / MIN_BYTES_PER_MS;
}

/**
 * The entries that were created while the directory was unpacked, and never written to again. 0.1.0 made the directory
 * anew for each archive. An entry that is not among `paths`, the new archive's, will be deleted, so it must also bear a
 * time from before the unpacking, as an archive's files do. On a file system that keeps no creation times, no entry
 * qualifies.
 */
export async function inferManifest(
  live: Directory,
  paths: Iterable<string>,
  unpackedBy: number,
  context: RunContext,
): Promise<Manifest> {
  const start = (live.stat('.') as Stats).birthtimeMs;
  // 0.1.0 rewrote the record that `unpackedBy` comes from whenever it read the source again, so that can be too late.
  const end = Math.min(unpackedBy, start + MAX_UNPACK_MS);
  const isCreatedInTime = ({ birthtimeMs: created }: Stats): boolean => start <= created && created <= end;
  const isAsUnpacked = (stats: Stats): boolean =>
    isCreatedInTime(stats) && stats.mtimeMs <= end && isWrittenOnce(stats);

  const dated = new Set<string>();
  const visit = (path: string, stats: Stats): boolean => {
    if (!isCreatedInTime(stats)) return false;
    if (stats.isDirectory() || stats.mtimeMs >= start) return true;
    for (let each = path; each !== '.'; each = dirname(each)) dated.add(each);
    return true;
  };
  await walk(live, '.', visit, context);

  const manifest: Manifest = new Map();
  for (const path of new Set([...paths, ...[...dated].sort()])) {
    await context.yieldIfDue();
    try {
      await atPath(live, path, async (directory, name) => {
        const stats = directory.stat(name);
        const fingerprint =
          stats && (dated.has(path) || isAsUnpacked(stats)) && (await fingerprintOf(directory, name, context));
        if (fingerprint) manifest.set(path, fingerprint);
      });
    } catch (error) {
      if (!isMissing(error)) throw error;
    }
  }
  return manifest;
}

// 0.1.0 kept no manifest. The first update after it tells the unpacked files from the service's by their times.
import type { Stats } from 'node:fs';
import type { Directory } from '../disk/directory.ts';
import { isMissing } from '../disk/errors.ts';
import type { RunContext } from '../resource/run-context.ts';
import { fingerprintOf, type Manifest } from './manifest.ts';
import { atPath } from './tree.ts';

/** Generous limits on how long unpacking takes. A file that took longer counts as the service's, which is safe. */
const MAX_UNPACK_MS = 120_000;
const MAX_FILE_WRITE_MS = 1000;
const MIN_BYTES_PER_MS = 5000;

/**
 * The entries at `paths` that were created while the directory was unpacked, and never written to again. 0.1.0 made the
 * directory anew for each archive. On a file system that keeps no creation times, no entry qualifies.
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
  const isAsUnpacked = ({ birthtimeMs: created, mtimeMs: modified, size }: Stats): boolean =>
    start <= created &&
    created <= end &&
    modified <= Math.min(end, created + MAX_FILE_WRITE_MS + size / MIN_BYTES_PER_MS);

  const manifest: Manifest = new Map();
  for (const path of paths) {
    await context.yieldIfDue();
    try {
      await atPath(live, path, async (directory, name) => {
        const stats = directory.stat(name);
        const fingerprint = stats && isAsUnpacked(stats) && (await fingerprintOf(directory, name, context));
        if (fingerprint) manifest.set(path, fingerprint);
      });
    } catch (error) {
      if (!isMissing(error)) throw error;
    }
  }
  return manifest;
}

// Copies the files and directories that a blueprint names out of the blob cache, so that they can be read by path.
import { createHash } from 'node:crypto';
import { mkdir, readdir, rename, rm, symlink } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { isSource, type Source, type SourceDirectory } from '../../model/blueprint/source.ts';
import { BilletError } from '../../model/errors.ts';
import { canonical, replaceParts } from '../../model/value.ts';
import { bootId } from '../../system/processes/processes.ts';
import type { BlobCache } from '../blob-cache.ts';

/** Returns `value` with each source replaced by its path. Afterwards `directory` holds those sources and no others. */
export async function layOutSources<LaidOut>(value: unknown, directory: string, blobs: BlobCache): Promise<LaidOut> {
  const wanted = new Map<string, Source>();
  const laidOut = replaceParts(value, isSource, (source) => {
    // The key includes the boot id because the copies are not synced, and so cannot be trusted after a reboot.
    const key = createHash('sha256').update(bootId()).update(canonical(source)).digest('hex').slice(0, 16);
    wanted.set(key, source);
    return join(directory, key, nameOf(source));
  });

  const present = await readdir(directory).catch((): string[] => []);
  for (const key of present) if (!wanted.has(key)) await rm(join(directory, key), { recursive: true, force: true });
  for (const [key, source] of wanted) {
    if (present.includes(key)) continue;
    const partial = join(directory, `${key}.partial`);
    await mkdir(partial, { recursive: true });
    await layOut(source.$source, join(partial, nameOf(source)), blobs);
    await rename(partial, join(directory, key));
  }
  return laidOut as LaidOut;
}

/** The file name for a source's copy. It keeps the source's name, because an archive's extension gives its format. */
function nameOf({ name }: Source): string {
  return /^\.{0,2}$/.test(basename(name)) ? 'source' : basename(name);
}

async function layOut(entry: SourceDirectory['entries'][string], path: string, blobs: BlobCache): Promise<void> {
  if (entry.kind === 'file') return blobs.copyTo(entry.sha256, path, entry.executable ? 0o755 : 0o644);
  if (entry.kind === 'link') return symlink(entry.target, path);
  await mkdir(path);
  for (const [name, child] of Object.entries(entry.entries)) {
    if (/^\.{0,2}$|\//.test(name)) throw new BilletError('invalid', `"${name}" is not a file's name`);
    await layOut(child, join(path, name), blobs);
  }
}

import { closeSync, readlinkSync, type Stats } from 'node:fs';
import { contentAt } from '../../disk/content.ts';
import type { Folder } from '../../disk/folder.ts';

/** One member of an archive or of a folder. Its bytes must be read before the next entry is asked for. */
export type ArchiveEntry = { path: string; mode: number; modified?: Date } & (
  | { kind: 'file'; bytes: Iterable<Buffer> | AsyncIterable<Buffer> }
  | { kind: 'link' | 'hard link'; target: string }
  | { kind: 'folder' | 'special file' }
);

/** Everything below a folder, in a fixed order, following no link. */
export function* folderEntries(parent: Folder, name: string, prefix = ''): Generator<ArchiveEntry & { stats: Stats }> {
  const folder = parent.enter(name);
  try {
    for (const child of folder.list()) {
      const stats = folder.stat(child);
      if (!stats) continue;
      // The copy of a blueprint's folder that an agent holds is private, so only the right to run carries over.
      const entry = { path: prefix + child, mode: stats.isDirectory() || stats.mode & 0o100 ? 0o755 : 0o644, stats };
      if (stats.isFile()) yield { ...entry, kind: 'file', bytes: contentAt(folder, child, stats.size).chunks() };
      else if (stats.isSymbolicLink()) yield { ...entry, kind: 'link', target: readlinkSync(folder.at(child)) };
      else yield { ...entry, kind: stats.isDirectory() ? 'folder' : 'special file' };
      if (stats.isDirectory()) yield* folderEntries(folder, child, `${entry.path}/`);
    }
  } finally {
    folder.close();
  }
}

/** The members of a tar or zip archive, whose kind is told by its first bytes and not by its name. */
export async function* archiveEntries(folder: Folder, name: string): AsyncGenerator<ArchiveEntry> {
  const [start = Buffer.alloc(0)] = contentAt(folder, name, 0).chunks();
  const fd = folder.read(name);
  try {
    // Opened afresh through /proc, since each reader closes what it opens.
    const path = `/proc/self/fd/${fd}`;
    const magic = start.toString('hex', 0, 6);
    if (/^504b0(304|506)/.test(magic)) yield* (await import('./zip.ts')).zipEntries(path);
    else yield* (await import('./tar.ts')).tarEntries(path, magic);
  } finally {
    closeSync(fd);
  }
}

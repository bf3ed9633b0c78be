import { closeSync, readlinkSync, type Stats } from 'node:fs';
import { contentAt } from '../../disk/content.ts';
import type { Folder } from '../../disk/folder.ts';
import type { ArchiveEntry } from './archive-entry.ts';

/** Everything below a folder, in a fixed order, following no link. */
export function* folderEntries(parent: Folder, name: string, prefix = ''): Generator<ArchiveEntry & { stats: Stats }> {
  const folder = parent.enter(name);
  try {
    for (const child of folder.list()) {
      const stats = folder.stat(child);
      if (!stats) continue;
      // An agent's copy of a blueprint's folder is private, so only the execute bit of a mode is meaningful.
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

/** The members of a tar or zip archive. The format is recognised by the file's first bytes, not by its name. */
export async function* archiveEntries(folder: Folder, name: string): AsyncGenerator<ArchiveEntry> {
  const [start = Buffer.alloc(0)] = contentAt(folder, name, 0).chunks();
  const fd = folder.read(name);
  try {
    // The reader opens the file again through /proc, since it closes whatever it is given.
    const path = `/proc/self/fd/${fd}`;
    const magic = start.toString('hex', 0, 6);
    if (/^504b0(304|506)/.test(magic)) yield* (await import('./zip.ts')).zipEntries(path);
    else yield* (await import('./tar.ts')).tarEntries(path, magic);
  } finally {
    closeSync(fd);
  }
}

import { closeSync, readlinkSync, type Stats } from 'node:fs';
import { contentAt } from '../../disk/content.ts';
import type { Directory } from '../../disk/directory.ts';
import type { ArchiveEntry } from './archive-entry.ts';

/** Everything below a directory, in a fixed order, following no link. */
export function* directoryEntries(
  parent: Directory,
  name: string,
  prefix = '',
): Generator<ArchiveEntry & { stats: Stats }> {
  const directory = parent.enter(name);
  try {
    for (const child of directory.list()) {
      const stats = directory.stat(child);
      if (!stats) continue;
      // An agent's copy of a blueprint's directory is private, so only the execute bit of a mode is meaningful.
      const entry = { path: prefix + child, mode: stats.isDirectory() || stats.mode & 0o100 ? 0o755 : 0o644, stats };
      if (stats.isFile()) yield { ...entry, kind: 'file', bytes: contentAt(directory, child, stats.size).chunks() };
      else if (stats.isSymbolicLink()) yield { ...entry, kind: 'link', target: readlinkSync(directory.at(child)) };
      else yield { ...entry, kind: stats.isDirectory() ? 'directory' : 'special file' };
      if (stats.isDirectory()) yield* directoryEntries(directory, child, `${entry.path}/`);
    }
  } finally {
    directory.close();
  }
}

/** The members of a tar or zip archive. The format is recognised by the file's first bytes, not by its name. */
export async function* archiveEntries(directory: Directory, name: string): AsyncGenerator<ArchiveEntry> {
  const [start = Buffer.alloc(0)] = contentAt(directory, name, 0).chunks();
  const fd = directory.read(name);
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

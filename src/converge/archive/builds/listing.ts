// Lists and fingerprints what commands make in an archive's directory. It reads sizes and times, and never content.
import { createHash } from 'node:crypto';
import type { Stats } from 'node:fs';
import { errnoOf } from '../../../model/errors.ts';
import { Directory, openDirectory } from '../../disk/directory.ts';
import { isMissing } from '../../disk/errors.ts';
import type { RunContext } from '../../resource/run-context.ts';
import { atPath } from '../tree.ts';

/** Returns whether to go on into the entry, if it is a directory. `path` is relative to the archive's directory. */
type Visitor = (path: string, stats: Stats) => boolean;

/** Visits the entry at `start` and what is below it, following no link. It skips what vanishes or cannot be read. */
export async function walk(top: Directory, start: string, visit: Visitor, context: RunContext): Promise<void> {
  const unlessGone = (error: unknown): void => {
    if (!isMissing(error) && errnoOf(error) !== 'EACCES') throw error;
  };
  async function enter(parent: Directory, name: string, path: string): Promise<void> {
    await context.yieldIfDue();
    const stats = parent.stat(name);
    if (!stats || !visit(path, stats) || !stats.isDirectory()) return;
    await parent.within(name, async (directory) => {
      for (const entry of directory.list()) {
        await enter(directory, entry, path === '.' ? entry : `${path}/${entry}`).catch(unlessGone);
      }
    });
  }
  await atPath(top, start, (parent, name) => enter(parent, name, start)).catch(unlessGone);
}

/** The entries below `start`, with itself, apart from declared files and from names below it that match `ignored`. */
export async function entriesOf(
  top: Directory,
  start: string,
  ignored: RegExp,
  context: RunContext,
): Promise<Map<string, Stats>> {
  const entries = new Map<string, Stats>();
  const visit: Visitor = (path, stats) => {
    if (path !== start && (ignored.test(path) || context.declaredContent.has(top.pathOf(path)))) return false;
    entries.set(path, stats);
    return true;
  };
  await walk(top, start, visit, context);
  return entries;
}

/** A hash that changes when an entry is added, removed or written to. It is `undefined` if there are no entries. */
export function digestOfEntries(entries: Map<string, Stats>): string | undefined {
  if (entries.size === 0) return undefined;
  const hash = createHash('sha256');
  for (const [path, stats] of entries) {
    hash.update(stats.isDirectory() ? `${path}\0` : `${path}\0${stats.size} ${stats.mtimeMs}\0`);
  }
  return hash.digest('hex');
}

export async function inArchive<T>(
  archive: string,
  context: RunContext,
  use: (top: Directory) => Promise<T>,
): Promise<T> {
  const top = openDirectory(context, archive) ?? new Directory(archive);
  try {
    return await use(top);
  } finally {
    top.close();
  }
}

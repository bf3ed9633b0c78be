// Spares what `replace: false` seeded, once it is in use. A database is lost if its unchanged files are taken from it.
import type { Directory } from '../disk/directory.ts';
import { entryName } from '../disk/paths.ts';
import { ABSENT, type PathRecord } from '../inventory/records.ts';
import type { RunContext } from '../resource/run-context.ts';
import { holdsWrittenSince, isWrittenSince } from './new-content.ts';
import { openParent } from './paths.ts';
import type { Undoing } from './undoing.ts';

async function isInUse(since: number, directory: Directory, name: string, context: RunContext): Promise<boolean> {
  if (directory.stat(name)?.isDirectory()) return holdsWrittenSince(since, directory, name, context);
  // SQLite keeps the latest rows of `app.db` in `app.db-wal`, and other databases do likewise.
  const companions = directory.list().filter((each) => each.startsWith(`${name}-`) || each.startsWith(`${name}.`));
  for (const companion of companions) if (await isWrittenSince(since, directory, companion, context)) return true;
  return false;
}

function isMadeByBillet({ original, written }: PathRecord): boolean {
  return original?.fingerprint === ABSENT && written.at(-1) !== ABSENT;
}

/**
 * Takes the records that are to be undone of the resource at `path`, and returns those that may be. If the resource is
 * a seed that is in use, what it made is forgotten instead.
 */
export async function spareSeeds(path: string, records: PathRecord[], undoing: Undoing): Promise<PathRecord[]> {
  const { inventory, context } = undoing;
  const made = records.filter(isMadeByBillet);
  if (made.length === 0) return records;
  const seed = inventory.recordsOf(`file:${path}`).find((each) => each.kind === 'path' && each.isSeed);
  const parent = seed && openParent(path, context);
  if (!seed || !parent) return records;
  try {
    if (!(await isInUse(seed.since, parent, entryName(path), context))) return records;
  } finally {
    parent.close();
  }
  undoing.keep(context.shortPath(path), 'seedInUse');
  for (const { key } of made) inventory.forget(key);
  return records.filter((each) => !isMadeByBillet(each));
}

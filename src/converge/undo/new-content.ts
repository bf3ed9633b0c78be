// Tells whether something other than billet has written in a file or a directory since billet changed it.
import type { Directory } from '../disk/directory.ts';
import { fingerprintAt } from '../inventory/originals.ts';
import type { PathRecord } from '../inventory/records.ts';
import type { RunContext } from '../resource/run-context.ts';

/** Whether an entry, or one at any depth below it, was written after `since` and is not as billet left it. */
export async function isWrittenSince(
  since: number,
  directory: Directory,
  name: string,
  context: RunContext,
): Promise<boolean> {
  await context.yieldIfDue();
  const stats = directory.stat(name);
  if (!stats) return false;
  // A file that is moved or restored here keeps its old mtime, but not its ctime.
  if (Math.floor(Math.max(stats.mtimeMs, stats.ctimeMs)) > since) {
    const record = context.inventory?.path(directory.pathOf(name));
    if (!record) return true;
    const known = [...record.written, record.whenClosed];
    if (!stats.isDirectory()) return !known.includes(await fingerprintAt(directory, name, context));
  }
  return stats.isDirectory() && holdsWrittenSince(since, directory, name, context);
}

export function holdsWrittenSince(
  since: number,
  parent: Directory,
  name: string,
  context: RunContext,
): Promise<boolean> {
  return parent.within(name, async (directory) => {
    for (const entry of directory.list()) if (await isWrittenSince(since, directory, entry, context)) return true;
    return false;
  });
}

/** Whether a file or a directory holds something that it did not hold when billet set its mode. */
export async function hasNewContent(
  record: PathRecord,
  directory: Directory,
  name: string,
  context: RunContext,
): Promise<boolean> {
  if (directory.stat(name)?.isDirectory()) return holdsWrittenSince(record.since, directory, name, context);
  return (await fingerprintAt(directory, name, context)) !== (record.whenClosed ?? record.original?.fingerprint);
}

// Undoes a dropped resource's entry in a file or a crontab.
import type { Declaration, LinesRecord } from '../../inventory/records.ts';
import { type EntryChange, type EntryFormat, revertEntry } from '../../undo/lines.ts';
import { releaseHolders } from '../../undo/paths.ts';
import type { Undoing } from '../../undo/undoing.ts';
import { type Edit, editFile } from './edit.ts';

/** Calls `edit` with a function that plans the undoing. Returns whether the entry is as it was before billet. */
export async function undoEntry(
  dropped: Declaration,
  format: EntryFormat,
  undoing: Undoing,
  edit: (plan: Edit['plan'], record: LinesRecord) => Promise<unknown>,
): Promise<boolean> {
  const record = undoing.inventory.lines(dropped.key);
  if (undoing.handOver(dropped, record)) {
    undoing.keep('it', 'shared');
    return false;
  }
  if (!record) {
    undoing.evaluation.kept.push({ message: 'there is nothing to undo', isExpected: true });
    return true;
  }
  let isUndone = true;
  const plan = (lines: string[]): EntryChange | undefined => {
    const reverted = revertEntry(lines, format, record);
    if (typeof reverted === 'string') {
      isUndone = false;
      undoing.keep('it', reverted);
    }
    if (typeof reverted === 'string' || reverted === lines) return undefined;
    const summary = record.original?.length ? 'put back what was there' : 'remove';
    return { lines: reverted, summary, record: (write) => write() };
  };
  await edit(plan, record);
  undoing.inventory.forget(record.key);
  return isUndone;
}

/** Undoes an entry in a file, and then the file itself, if billet made it or closed it for the sake of such entries. */
export async function undoFileEntry(
  dropped: Declaration,
  format: EntryFormat,
  undoing: Undoing,
  fileOf: (record: LinesRecord) => Pick<Edit, 'path' | 'open'> = () => ({ path: dropped.path as string }),
): Promise<void> {
  const { inventory, context, evaluation } = undoing;
  let { path } = dropped;
  const isUndone = await undoEntry(dropped, format, undoing, async (plan, record) => {
    path = await editFile({ ...fileOf(record), plan, isUndo: true }, context, evaluation);
  });
  if (path === undefined) return;
  const holder = inventory.path(path);
  // The entry that stays may be the secret.
  if (!isUndone && holder) inventory.put({ ...holder, beforeSecret: undefined, access: undefined });
  const isLast = !inventory.dropped.some((other) => other !== dropped && other.path === dropped.path);
  if (isLast) await releaseHolders(path, undoing);
}

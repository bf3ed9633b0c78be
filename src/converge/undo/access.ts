// Puts back the permissions that a dropped resource set, without showing other users what has been written since.
import type { Directory } from '../disk/directory.ts';
import { accessOf, fingerprintAt } from '../inventory/originals.ts';
import { accessToRestore } from '../inventory/path-recorder.ts';
import type { PathRecord } from '../inventory/records.ts';
import type { Undoing } from './undoing.ts';

const GROUP_AND_OTHERS = 0o077;

/** Whether a file or a directory holds something that it did not hold when billet set its mode. */
async function hasNewContent(
  record: PathRecord,
  directory: Directory,
  name: string,
  undoing: Undoing,
): Promise<boolean> {
  const { inventory, context } = undoing;
  if (!directory.stat(name)?.isDirectory())
    return (await fingerprintAt(directory, name, context)) !== (record.whenClosed ?? record.original?.fingerprint);
  return directory.within(name, async (inside) =>
    inside
      .list()
      .some((entry) => !inventory.path(inside.pathOf(entry)) && (inside.stat(entry)?.mtimeMs ?? 0) > record.since),
  );
}

export async function restoreAccess(
  record: PathRecord,
  directory: Directory,
  name: string,
  undoing: Undoing,
): Promise<void> {
  const stats = directory.stat(name);
  if (!stats || undoing.context.privateFiles.has(record.key)) return;
  const what = undoing.nameOf(record.key);
  const current = accessOf(stats);
  const restored = accessToRestore(record, stats);
  const opened = (restored.mode ?? 0) & ~stats.mode & GROUP_AND_OTHERS;
  if (restored.mode && opened && (await hasNewContent(record, directory, name, undoing))) {
    restored.mode &= ~opened;
    undoing.evaluation.kept.push({
      message: `${what} stays closed to other users, since it has new content`,
      isExpected: false,
    });
  }
  const access = { ...record.beforeSecret, ...restored };
  if (JSON.stringify({ ...current, ...access }) === JSON.stringify(current)) return;
  await undoing.evaluation.change(`put back the permissions of ${what}`, () => directory.setPermissions(name, access));
}

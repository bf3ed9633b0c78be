// Puts back the permissions that a dropped resource set, without showing other users what has been written since.
import type { Stats } from 'node:fs';
import type { Directory } from '../disk/directory.ts';
import { accessOf } from '../inventory/originals.ts';
import { accessToRestore, withoutOpening } from '../inventory/path-recorder.ts';
import type { Access, PathRecord } from '../inventory/records.ts';
import type { Evaluation } from '../resource/evaluation.ts';
import type { RunContext } from '../resource/run-context.ts';
import { hasNewContent } from './new-content.ts';
import type { Undoing } from './undoing.ts';

/** The permissions that go back, out of those that `asked` leaves out. New content stays closed to other users. */
export async function safeAccessToRestore(
  record: PathRecord,
  { directory, name, stats }: { directory: Directory; name: string; stats: Stats },
  asked: Access,
  context: RunContext,
  evaluation: Evaluation,
): Promise<Access> {
  const restored = accessToRestore(record, stats, asked);
  if (restored.mode === undefined) return restored;
  const mode = withoutOpening(restored.mode, stats.mode);
  if (mode === restored.mode || !(await hasNewContent(record, directory, name, context))) return restored;
  const message = `${context.shortPath(record.key)} stays closed to other users, since it has new content`;
  evaluation.kept.push({ message, isExpected: false });
  return { ...restored, mode };
}

export async function restoreAccess(
  record: PathRecord,
  directory: Directory,
  name: string,
  undoing: Undoing,
): Promise<void> {
  const stats = directory.stat(name);
  if (!stats || undoing.context.privateFiles.has(record.key)) return;
  const what = undoing.context.shortPath(record.key);
  const current = accessOf(stats);
  const restored = await safeAccessToRestore(
    record,
    { directory, name, stats },
    {},
    undoing.context,
    undoing.evaluation,
  );
  const access = { ...record.beforeSecret, ...restored };
  if (JSON.stringify({ ...current, ...access }) === JSON.stringify(current)) return;
  await undoing.evaluation.change(`put back the permissions of ${what}`, () => directory.setPermissions(name, access));
}

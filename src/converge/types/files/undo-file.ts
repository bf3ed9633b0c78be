// Undoes a `file` or a `concat` that is dropped, and the parts that one which is still declared no longer asks for.
import { entryName, isWithin } from '../../disk/paths.ts';
import type { PathRecorder } from '../../inventory/path-recorder.ts';
import { ABSENT, type Declaration, DIRECTORY, EMPTY_FILE, type PathRecord } from '../../inventory/records.ts';
import type { Evaluation } from '../../resource/evaluation.ts';
import type { RunContext } from '../../resource/run-context.ts';
import { lacksDirectory, openParent, releaseHolders, undoPaths } from '../../undo/paths.ts';
import { spareSeeds } from '../../undo/seeds.ts';
import { Undoing } from '../../undo/undoing.ts';

/** Leaves out the records of paths that another resource of this unit now declares, and gives them to that resource. */
function undeclared(records: PathRecord[], { inventory }: Undoing): PathRecord[] {
  return records.filter((record) => {
    const owner = inventory.declaredAt(record.key).find(({ key }) => key === `file:${record.key}`);
    if (!owner || owner.key === record.claim) return true;
    inventory.put({ ...record, claim: owner.key });
    return false;
  });
}

/** Undoes some records of the resource at `path`. */
async function undoRecords(path: string, records: PathRecord[], undoing: Undoing): Promise<void> {
  await undoPaths(await spareSeeds(path, undeclared(records, undoing), undoing), undoing);
}

export async function undoFile(dropped: Declaration, undoing: Undoing): Promise<void> {
  const { inventory, context } = undoing;
  const path = dropped.path as string;
  const records = inventory.recordsOf(dropped.key) as PathRecord[];
  await undoRecords(path, records, undoing);
  if (records.length > 0) return;
  await releaseHolders(path, undoing);
  const parent = openParent(path, context);
  try {
    if (!parent?.stat(entryName(path)) || inventory.path(path) || inventory.declaresBelow(path)) return;
    undoing.keep(context.shortPath(path), undoing.handOver(dropped) ? 'shared' : 'foreign');
  } finally {
    parent?.close();
  }
}

/** Undoes those of a declared resource's records that pass a test. */
async function undoPart(
  { inventory, claim }: PathRecorder,
  test: (record: PathRecord) => boolean,
  context: RunContext,
  evaluation: Evaluation,
): Promise<void> {
  const records = (inventory.recordsOf(claim) as PathRecord[]).filter(test);
  if (records.length === 0 || evaluation.noop) return;
  await Undoing.run(context, evaluation, (undoing) => undoRecords(claim.slice('file:'.length), records, undoing));
}

/** Undoes the content that billet wrote at a path, or its removal, once the resource asks for no content there. */
export async function undoContent(
  recorder: PathRecorder,
  { key: path, written }: PathRecord,
  context: RunContext,
  evaluation: Evaluation,
): Promise<void> {
  const last = written.at(-1);
  if (last === undefined || last === EMPTY_FILE || last === DIRECTORY) return;
  await undoPart(recorder, ({ key }) => isWithin(path, key), context, evaluation);
}

/** Undoes what the resource wrote in a directory that is to go, and the directory if it made that. Neither needs `force`. */
export function undoDirectory(
  recorder: PathRecorder,
  path: string,
  context: RunContext,
  evaluation: Evaluation,
): Promise<void> {
  const isWritten = ({ key, written, removedWith }: PathRecord): boolean =>
    key === path ? written.at(-1) === DIRECTORY : isWithin(path, key) && removedWith === undefined;
  return undoPart(recorder, isWritten, context, evaluation);
}

/**
 * Undoes the entries that a resource has not asked for in this run, such as those that are gone from its source. What it
 * has removed stays away while it still `removes`.
 */
export function undoLeftOvers(
  recorder: PathRecorder,
  removes: boolean,
  context: RunContext,
  evaluation: Evaluation,
): Promise<void> {
  const isLeftOver = (record: PathRecord): boolean => {
    if (recorder.inventory.visited.has(record.key) || lacksDirectory(record)) return false;
    return !removes || record.written.at(-1) !== ABSENT || record.original?.fingerprint === ABSENT;
  };
  return undoPart(recorder, isLeftOver, context, evaluation);
}

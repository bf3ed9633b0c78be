// What an archive's directory has to do with the inventory: undoing the archive, and keeping the records in it true.
import { relative } from 'node:path';
import { applySteps } from '../archive/apply.ts';
import type { HistoryFile } from '../archive/history-file.ts';
import { planUpdate } from '../archive/plan.ts';
import { atPath } from '../archive/tree.ts';
import type { Update } from '../archive/update.ts';
import type { Directory } from '../disk/directory.ts';
import { entryName, isWithin } from '../disk/paths.ts';
import { saveOriginal, withoutMode } from '../inventory/originals.ts';
import { ABSENT } from '../inventory/records.ts';
import type { RunContext } from '../resource/run-context.ts';
import { openParent, releaseHolders } from './paths.ts';
import type { Undoing } from './undoing.ts';

/** Makes the new release's entries the originals of the paths that resources have changed in an archive's directory. */
export async function rebaseRecords(
  { live, staged, before, after, steps }: Update,
  context: RunContext,
): Promise<void> {
  const { inventory } = context;
  if (!inventory) return;
  for (const record of inventory.all()) {
    if (record.kind !== 'path' || record.key === live.path || !isWithin(live.path, record.key)) continue;
    const path = relative(live.path, record.key);
    const [was, is] = [withoutMode(before.get(path)), withoutMode(after.get(path))];
    if (was === is || record.original?.fingerprint !== was) continue;
    const original = after.has(path)
      ? await atPath(staged, path, (directory, name) => saveOriginal(directory, name, inventory, context))
      : { fingerprint: ABSENT };
    await context.fsyncs.flush();
    inventory.put({ ...record, original });
  }
  // The edits of a file that is replaced are made again, and recorded afresh.
  for (const { path, action } of steps) {
    if (action !== 'replace' && action !== 'install') continue;
    for (const { key, covers } of inventory.declaredAt(live.pathOf(path)))
      if (covers === 'lines') inventory.forget(key);
  }
}

/**
 * Removes what the archives in a directory brought, as an update to an empty release would. `beforeChange` must make
 * the archive count as not unpacked.
 */
export async function undoArchive(
  path: string,
  historyFile: HistoryFile,
  beforeChange: () => void,
  undoing: Undoing,
): Promise<void> {
  const { context, evaluation } = undoing;
  const history = historyFile.read();
  const name = context.shortPath(path);

  async function empty(live: Directory): Promise<void> {
    const nothing = { staged: live, manifest: new Map<string, string>() };
    const { steps, kept } = await planUpdate(live, {
      ...nothing,
      history,
      declaredBefore: [],
      isRollback: true,
      context,
    });
    for (const each of kept) undoing.keep(`${name}/${each}`, 'changed');
    if (steps.length === 0) return;
    await evaluation.change(`remove what it unpacked in ${name}`, async () => {
      beforeChange();
      evaluation.altered = true;
      await rebaseRecords({ live, staged: live, before: history.last, after: nothing.manifest, steps }, context);
      await applySteps(steps, live, live);
    });
  }

  const parent = openParent(path, context);
  try {
    const exists = (): boolean => parent?.stat(entryName(path))?.isDirectory() ?? false;
    if (exists()) await parent?.within(entryName(path), empty);
    beforeChange();
    // The releases stay on record, so that a return to one of them is still a rollback.
    if (history.releases.length > 0)
      historyFile.write({ last: new Map(), interrupted: [], releases: history.releases });
    await releaseHolders(path, undoing);
    const holdsFiles = exists() && (await parent?.within(entryName(path), async (live) => live.list().length > 0));
    if (holdsFiles && !undoing.inventory.declaresBelow(path)) undoing.keep(name, 'notEmpty');
  } finally {
    parent?.close();
  }
}

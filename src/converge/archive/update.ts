// Updates an archive's folder to a new release. The history is written before the first change and again after the
// last, so the run after a crash knows the files of both releases, whichever release it is asked for.

import { renameSync, type Stats, unlinkSync } from 'node:fs';
import type { Folder, Ownership } from '../disk/folder.ts';
import { FsyncBatch } from '../disk/fsync-batch.ts';
import type { RunContext } from '../resource/run-context.ts';
import { applySteps } from './apply.ts';
import type { HistoryFile } from './history-file.ts';
import type { Manifest } from './manifest.ts';
import { planUpdate } from './plan.ts';
import { nameForSaved, pruneSaved } from './saved.ts';

/** An archive that is unpacked, but not yet in its place. */
export interface Release {
  /** The folder that holds the archive's folder. */
  parent: Folder;
  /**
   * A folder in `parent` that only the agent can enter. It holds the release, under the name of the archive's folder.
   */
  staging: Folder;
  manifest: Manifest;
}

interface UpdateOptions {
  historyFile: HistoryFile;
  ownership: Ownership;
  context: RunContext;
  beforeChange(): void;
  warn(message: string): void;
}

function abbreviate(paths: string[]): string {
  const shown = paths.slice(0, 5).join(', ');
  return paths.length > 5 ? `${shown} and ${paths.length - 5} more` : shown;
}

export async function updateFolder(name: string, release: Release, options: UpdateOptions): Promise<void> {
  const { parent, staging, manifest } = release;
  const { historyFile, ownership, context, warn } = options;
  const before = historyFile.read();
  const savedIn = nameForSaved(parent, name);
  const during = { ...before, interrupted: [...before.interrupted, { manifest, savedIn }] };
  const begin = (): void => {
    options.beforeChange();
    historyFile.write(during);
  };

  async function create(): Promise<void> {
    begin();
    if (parent.stat(name)?.isSymbolicLink()) {
      unlinkSync(parent.at(name));
      warn(`replaced the link ${parent.pathOf(name)} with a folder; what it led to is untouched`);
    }
    renameSync(staging.at(name), parent.at(name));
    const fsyncs = new FsyncBatch();
    fsyncs.add(parent.pathOf(name), (staging.stat('.') as Stats).dev);
    await fsyncs.flush();
  }

  async function merge(live: Folder, staged: Folder): Promise<void> {
    const { steps, kept } = await planUpdate(live, { staged, manifest, history: before, context });
    if (before.last.size === 0 && before.interrupted.length === 0 && live.list().length > 0) {
      warn(`no list says what an archive brought to ${live.path}, so nothing was removed; look for old files there`);
    }
    begin();
    parent.makeFolder(savedIn, { mode: 0o700 });
    live.setPermissions('.', ownership);
    await parent.within(savedIn, (saved) => applySteps(steps, { live, staged, saved }));
    if (kept.length > 0) warn(`kept what has changed since it was unpacked in ${live.path}: ${abbreviate(kept)}`);
  }

  if (!parent.stat(name)?.isDirectory()) await create();
  else await parent.within(name, (live) => staging.within(name, (staged) => merge(live, staged)));

  for (const update of during.interrupted) {
    const left = await pruneSaved(parent, update.savedIn, during, context);
    if (left) warn(`moved what was in the archive's way to ${parent.pathOf(update.savedIn)}: ${abbreviate(left)}`);
  }
  historyFile.write({ last: manifest, interrupted: [] });
}

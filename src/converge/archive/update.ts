// Updates an archive's directory to a new release. The history is written before the first change and again after the
// last, so the run after a crash knows the files of both releases, whichever release it is asked for.

import { renameSync, type Stats, unlinkSync } from 'node:fs';
import type { Directory, Ownership } from '../disk/directory.ts';
import { FsyncBatch } from '../disk/fsync-batch.ts';
import { DIRECTORY } from '../inventory/records.ts';
import type { RunContext } from '../resource/run-context.ts';
import { applySteps } from './apply.ts';
import type { HistoryFile } from './history-file.ts';
import type { History, Manifest } from './manifest.ts';
import { planUpdate, type Step } from './plan.ts';
import { inferManifest } from './unlisted.ts';

/** An archive that is unpacked, but not yet in its place. */
export interface Release {
  /** The directory that holds the archive's directory. */
  parent: Directory;
  /**
   * A directory in `parent` that only the agent can enter. It holds the release, under the name of the archive's
   * directory.
   */
  staging: Directory;
  manifest: Manifest;
}

export interface Update {
  live: Directory;
  staged: Directory;
  before: Manifest;
  after: Manifest;
  steps: Step[];
}

interface UpdateOptions {
  /** Identifies the new release. */
  digest: string;
  history: History;
  historyFile: HistoryFile;
  /** The absolute paths whose content the previous run's catalog set. */
  declaredBefore: string[];
  ownership: Ownership;
  context: RunContext;
  beforeChange(): void;
  /** Called before an existing directory is updated. */
  beforeSteps(update: Update): Promise<void>;
  warn(message: string): void;
}

function abbreviate(paths: string[]): string {
  const shown = paths.slice(0, 5).join(', ');
  return paths.length > 5 ? `${shown} and ${paths.length - 5} more` : shown;
}

function conflictError(paths: string[], { unpackedBy }: History): Error {
  const advice = 'leave data out of the archive, and move away or delete a file that the archive should replace';
  const unlisted =
    unpackedBy === undefined
      ? ''
      : '. billet had no list of what the last archive brought, and makes one at a rollback or repair, so first try again';
  return new Error(`it would replace what the service or a person wrote: ${abbreviate(paths)}; ${advice}${unlisted}`);
}

/**
 * Never moves or overwrites what no archive brought. If the new release would, it throws before the first change. A
 * rollback must always be possible, so it leaves such paths as they are and changes the rest.
 */
export async function updateDirectory(name: string, release: Release, options: UpdateOptions): Promise<void> {
  const { parent, staging, manifest } = release;
  const { digest, historyFile, declaredBefore, ownership, context, warn } = options;
  const { releases } = options.history;
  const isRollback = releases.includes(digest);
  const begin = (history: History): void => {
    options.beforeChange();
    historyFile.write({ ...history, interrupted: [...history.interrupted, manifest] });
  };

  async function create(): Promise<void> {
    begin(options.history);
    context.inventory?.putHolder(parent.pathOf(name), DIRECTORY);
    if (parent.stat(name)?.isSymbolicLink()) {
      unlinkSync(parent.at(name));
      warn(`replaced the link ${parent.pathOf(name)} with a directory; what it led to is untouched`);
    }
    renameSync(staging.at(name), parent.at(name));
    const fsyncs = new FsyncBatch();
    fsyncs.add(parent.pathOf(name), (staging.stat('.') as Stats).dev);
    await fsyncs.flush();
  }

  async function merge(live: Directory, staged: Directory): Promise<void> {
    let { history } = options;
    const isUnlisted = history.unpackedBy !== undefined || history.releases.length + history.interrupted.length === 0;
    if (history.unpackedBy !== undefined) {
      const inferred = await inferManifest(live, manifest.keys(), history.unpackedBy, context);
      history = { ...history, last: new Map([...history.last, ...inferred]) };
    }
    const plan = await planUpdate(live, { staged, manifest, history, declaredBefore, isRollback, context });
    if (plan.conflicts.length > 0 && !isRollback) throw conflictError(plan.conflicts, history);
    if (isUnlisted && live.list().length > 0) {
      warn(
        `no list says which files an archive brought to ${live.path}, so some may have stayed; look for old files there`,
      );
    }
    begin(history);
    await options.beforeSteps({ live, staged, before: history.last, after: manifest, steps: plan.steps });
    live.setPermissions('.', ownership);
    const lateConflicts = await applySteps(plan.steps, live, staged);
    if (lateConflicts.length > 0 && !isRollback) throw conflictError(lateConflicts, history);
    const kept = [...plan.conflicts, ...lateConflicts, ...plan.kept];
    if (kept.length > 0) warn(`kept what has changed since it was unpacked in ${live.path}: ${abbreviate(kept)}`);
  }

  if (!parent.stat(name)?.isDirectory()) await create();
  else await parent.within(name, (live) => staging.within(name, (staged) => merge(live, staged)));
  const edited = new Map([...(options.history.edited ?? [])].filter(([path]) => manifest.has(path)));
  historyFile.write({
    last: manifest,
    edited,
    interrupted: [],
    releases: isRollback ? releases : [...releases, digest],
  });
}

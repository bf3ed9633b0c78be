// Applies an update plan to the live folder, one entry at a time. The folder itself is never replaced, so the service
// keeps its own files, its working directory and its mounts.
import { linkSync, lutimesSync, renameSync, type Stats } from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import { errnoOf } from '../../model/errors.ts';
import { isMissing } from '../disk/errors.ts';
import type { Folder } from '../disk/folder.ts';
import { FsyncBatch } from '../disk/fsync-batch.ts';
import type { Step } from './plan.ts';
import { unusedName } from './saved.ts';
import { atPath, removeIfEmpty } from './tree.ts';

export interface Folders {
  live: Folder;
  /** The new archive, unpacked. */
  staged: Folder;
  /** Receives whatever a step displaces, under the same relative path. */
  saved: Folder;
}

/** How many times to try a step whose path the service keeps filling again. */
const ATTEMPTS = 20;
const STEPS_BETWEEN_PAUSES = 200;

/** Makes a hard link, and returns false on a file system that has none. */
function tryLink(from: string, to: string): boolean {
  try {
    linkSync(from, to);
    return true;
  } catch (error) {
    if (['EPERM', 'ENOTSUP', 'ENOSYS'].includes(errnoOf(error) ?? '')) return false;
    throw error;
  }
}

/**
 * Touches a new file that has the same time as the old one. Python's bytecode and HTTP caches recognise a file by its
 * size and time, and many builds give every file the same time.
 */
function markAsNewer(path: string, fresh: Stats, old: Stats | undefined): void {
  if (!old || Math.floor(old.mtimeMs / 1000) !== Math.floor(fresh.mtimeMs / 1000)) return;
  lutimesSync(path, new Date(), new Date());
}

async function applyStep({ path, action }: Step, folder: Folder, name: string, folders: Folders): Promise<void> {
  const target = folder.at(name);
  const save = <T>(move: (from: string, to: string) => T): Promise<T> =>
    atPath(folders.saved, path, (into) => move(target, into.at(unusedName(into, name))), { make: true });

  async function put(source: Folder): Promise<void> {
    const fresh = source.stat(name) as Stats;
    const old = folder.stat(name);
    if (fresh.isDirectory()) {
      const ownership = { uid: fresh.uid, gid: fresh.gid };
      const permissions = { ...ownership, mode: fresh.mode & 0o7777 };
      if (old?.isDirectory()) return folder.setPermissions(name, action === 'chmod' ? permissions : ownership);
      if (old) await save(renameSync);
      // The folder is made in staging and renamed, so that a crash cannot leave it in place with the wrong mode.
      const empty = unusedName(source, '.billet-folder');
      source.makeFolder(empty, permissions);
      return renameSync(source.at(empty), target);
    }
    markAsNewer(source.at(name), fresh, old);
    // A rename over the old file means that a reader never finds the path empty.
    if (old && action === 'replace' && (await save(tryLink))) return renameSync(source.at(name), target);
    if (old) await save(renameSync);
    // Unlike a rename, a link fails if the service has just made a file there.
    if (!tryLink(source.at(name), target)) renameSync(source.at(name), target);
  }

  if (action === 'remove-folder') removeIfEmpty(folder, name);
  else if (action !== 'remove') await atPath(folders.staged, path, put);
  else if (folder.stat(name)) await save(renameSync);
}

/** Applies the steps. It cannot be aborted, since stopping halfway would leave a mixture of two releases. */
export async function applySteps(steps: Step[], folders: Folders): Promise<void> {
  const fsyncs = new FsyncBatch();
  const { dev } = folders.live.stat('.') as Stats;
  for (const [index, step] of steps.entries()) {
    if (index % STEPS_BETWEEN_PAUSES === 0) await setImmediate();
    for (let attempt = 1; ; attempt++) {
      try {
        await atPath(folders.live, step.path, (folder, name) => applyStep(step, folder, name, folders));
        break;
      } catch (error) {
        const lostRace = ['EEXIST', 'ENOTEMPTY'].includes(errnoOf(error) ?? '') || isMissing(error);
        if (!lostRace || attempt === ATTEMPTS) throw error;
      }
    }
    fsyncs.add(folders.live.pathOf(step.path), dev);
  }
  fsyncs.add(folders.saved.path, dev);
  await fsyncs.flush();
}

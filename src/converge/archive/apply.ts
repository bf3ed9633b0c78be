// Carries out a plan in the live folder, one entry at a time. The folder itself stays, and so do the service's files in
// it, its working directory and its mounts.
import { linkSync, lutimesSync, renameSync, type Stats } from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import { errnoOf } from '../../model/errors.ts';
import { isMissing } from '../disk/errors.ts';
import type { Folder } from '../disk/folder.ts';
import { Unsynced } from '../disk/fsync-batch.ts';
import type { Step } from './plan.ts';
import { unusedName } from './saved.ts';
import { atPath, removeIfEmpty } from './tree.ts';

export interface Folders {
  live: Folder;
  /** The new archive, unpacked. */
  staged: Folder;
  /** Takes whatever a step displaces, under the same path. */
  saved: Folder;
}

/** How often to clear a path that the service keeps filling again. */
const ATTEMPTS = 20;
const STEPS_BETWEEN_PAUSES = 200;

/** Says whether the link was made. Some file systems have no hard links. */
function tryLink(from: string, to: string): boolean {
  try {
    linkSync(from, to);
    return true;
  } catch (error) {
    if (['EPERM', 'ENOTSUP', 'ENOSYS'].includes(errnoOf(error) ?? '')) return false;
    throw error;
  }
}

/** Python's bytecode and HTTP caches know a file by its size and time, and many builds give every file one time. */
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
      // Made apart, so that a crash cannot leave it in place with the wrong mode.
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

/** Takes no abort signal: stopping halfway would leave a mixture of two releases. */
export async function applySteps(steps: Step[], folders: Folders): Promise<void> {
  const unsynced = new Unsynced();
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
    unsynced.add(folders.live.pathOf(step.path), dev);
  }
  unsynced.add(folders.saved.path, dev);
  await unsynced.flush();
}

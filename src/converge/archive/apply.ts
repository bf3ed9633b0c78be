// Applies an update plan to the live directory, one entry at a time. The directory itself is never replaced, so the
// service keeps its own files, its working directory and its mounts.
import { randomUUID } from 'node:crypto';
import { linkSync, lutimesSync, renameSync, type Stats, unlinkSync } from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import { errnoOf } from '../../model/errors.ts';
import type { Directory } from '../disk/directory.ts';
import { isMissing } from '../disk/errors.ts';
import { FsyncBatch } from '../disk/fsync-batch.ts';
import { isWithin } from '../disk/paths.ts';
import type { Step } from './plan.ts';
import { atPath, findOpenForWriting, removeIfEmpty } from './tree.ts';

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
function markAsNewer(path: string, fresh: Stats, old: Stats): void {
  if (Math.floor(old.mtimeMs / 1000) !== Math.floor(fresh.mtimeMs / 1000)) return;
  lutimesSync(path, new Date(), new Date());
}

/** Moves a staged entry to a path where there is none. Returns false if the service has just put something there. */
function install(source: Directory, directory: Directory, name: string): boolean {
  const fresh = source.stat(name) as Stats;
  const old = directory.stat(name);
  if (old) return old.isDirectory() && fresh.isDirectory();
  if (fresh.isDirectory()) {
    // The directory is made in staging and renamed, so that a crash cannot leave it in place with the wrong mode.
    const empty = `.billet-${randomUUID()}`;
    source.makeDirectory(empty, { uid: fresh.uid, gid: fresh.gid, mode: fresh.mode & 0o7777 });
    renameSync(source.at(empty), directory.at(name));
  } else if (!tryLink(source.at(name), directory.at(name))) {
    // A link is tried first because, unlike a rename, it never overwrites.
    renameSync(source.at(name), directory.at(name));
  }
  return true;
}

/**
 * Applies the steps, and returns the paths that it left because the service has changed them since the plan was made.
 * It cannot be aborted, since stopping halfway would leave a mixture of two releases.
 */
export async function applySteps(steps: Step[], live: Directory, staged: Directory): Promise<string[]> {
  const isOpenForWriting = findOpenForWriting(live);

  function isAsChecked(old: Stats, { checked }: Step): boolean {
    const isSame = old.ino === checked?.ino && old.size === checked.size && old.mtimeMs === checked.mtimeMs;
    return isSame && !isOpenForWriting(old);
  }

  function put(step: Step, source: Directory, directory: Directory, name: string): boolean {
    const fresh = source.stat(name) as Stats;
    const old = directory.stat(name);
    if (!old || step.action === 'install') return install(source, directory, name);
    if (step.action === 'replace') {
      if (!isAsChecked(old, step)) return false;
      markAsNewer(source.at(name), fresh, old);
      // A rename over the old file means that a reader never finds the path empty.
      renameSync(source.at(name), directory.at(name));
      return true;
    }
    if (!old.isDirectory()) return false;
    const mode = step.action === 'chmod' ? fresh.mode & 0o7777 : undefined;
    directory.setPermissions(name, { uid: fresh.uid, gid: fresh.gid, mode });
    return true;
  }

  /** An entry that cannot be removed is in nobody's way, unless a later step installs something in its place. */
  async function apply(step: Step, directory: Directory, name: string): Promise<boolean> {
    if (step.action === 'remove-directory') removeIfEmpty(directory, name);
    else if (step.action === 'remove') {
      const old = directory.stat(name);
      if (old && isAsChecked(old, step)) unlinkSync(directory.at(name));
    } else return atPath(staged, step.path, (source) => put(step, source, directory, name));
    return true;
  }

  const fsyncs = new FsyncBatch();
  const { dev } = live.stat('.') as Stats;
  const left: string[] = [];
  for (const [index, step] of steps.entries()) {
    if (index % STEPS_BETWEEN_PAUSES === 0) await setImmediate();
    if (left.some((path) => isWithin(path, step.path))) continue;
    try {
      if (!(await atPath(live, step.path, (directory, name) => apply(step, directory, name)))) left.push(step.path);
    } catch (error) {
      const lostRace = ['EEXIST', 'ENOTEMPTY'].includes(errnoOf(error) ?? '') || isMissing(error);
      if (!lostRace) throw error;
      left.push(step.path);
    }
    fsyncs.add(live.pathOf(step.path), dev);
  }
  await fsyncs.flush();
  return left;
}

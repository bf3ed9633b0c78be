import { readdirSync, readlinkSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { errnoOf } from '../../model/errors.ts';
import { isAlive, type ProcessIdentity, readProcess } from '../processes/processes.ts';

// A lock on a directory, held by a process. Node has no flock, so a lock is a numbered symlink that names its holder,
// and the highest number wins. A dead holder's link is outnumbered, not replaced, since two processes could both
// replace it.

/** How long a holder has to exit after SIGTERM. */
const STOP_TIMEOUT_MS = 5000;

function generations(directory: string): number[] {
  return readdirSync(directory)
    .filter((name) => /^lock\.\d+$/.test(name))
    .map((name) => Number(name.slice('lock.'.length)))
    .sort((a, b) => b - a);
}

function liveHolder(directory: string, generation: number): ProcessIdentity | undefined {
  try {
    const [pid, started, boot = ''] = readlinkSync(join(directory, `lock.${generation}`)).split(':');
    const holder = { pid: Number(pid), started: Number(started), boot };
    return isAlive(holder) ? holder : undefined;
  } catch (error) {
    if (errnoOf(error) === 'ENOENT') return undefined;
    throw error;
  }
}

/** The live process that holds the directory's lock, if any. */
export function lockHolder(directory: string): ProcessIdentity | undefined {
  try {
    return liveHolder(directory, generations(directory)[0] ?? 0);
  } catch (error) {
    if (errnoOf(error) === 'ENOENT' || errnoOf(error) === 'ENOTDIR') return undefined;
    throw error;
  }
}

/** Takes the directory's lock until this process ends. Returns false if a live process holds it. */
export function tryLock(directory: string): boolean {
  const self = readProcess(process.pid);
  for (;;) {
    const [latest = 0] = generations(directory);
    if (liveHolder(directory, latest)) return false;
    try {
      symlinkSync(`${self?.pid}:${self?.started}:${self?.boot}`, join(directory, `lock.${latest + 1}`));
    } catch (error) {
      if (errnoOf(error) === 'EEXIST') continue;
      throw error;
    }
    const [highest, ...older] = generations(directory);
    if (highest !== latest + 1) continue;
    for (const generation of older) rmSync(join(directory, `lock.${generation}`), { force: true });
    return true;
  }
}

/** Ends the process that holds the directory's lock, with SIGTERM and then SIGKILL, and resolves once it is gone. */
export async function endLockHolder(directory: string, signal?: AbortSignal): Promise<void> {
  const holder = lockHolder(directory);
  const deadline = Date.now() + STOP_TIMEOUT_MS;
  for (let first = true; holder && isAlive(holder); first = false) {
    try {
      if (first || Date.now() > deadline) process.kill(holder.pid, first ? 'SIGTERM' : 'SIGKILL');
    } catch (error) {
      if (errnoOf(error) !== 'ESRCH') throw error;
    }
    await sleep(5, undefined, { signal });
  }
}

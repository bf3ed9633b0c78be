// Helpers for a directory that a running service, perhaps of another user, is changing at the same time.
import { lstatSync, readdirSync, readlinkSync, realpathSync, rmdirSync, type Stats, statSync } from 'node:fs';
import { errnoOf } from '../../model/errors.ts';
import type { Directory } from '../disk/directory.ts';
import { isMissing } from '../disk/errors.ts';
import { isWithin } from '../disk/paths.ts';

/**
 * Calls `act` with the directory that holds a relative path, and the path's last component. It follows no link, and
 * fails if a component is not a directory.
 */
export async function atPath<T>(
  top: Directory,
  path: string,
  act: (directory: Directory, name: string) => T | Promise<T>,
): Promise<T> {
  const slash = path.indexOf('/');
  if (slash === -1) return act(top, path);
  return top.within(path.slice(0, slash), (directory) => atPath(directory, path.slice(slash + 1), act));
}

/**
 * Removes an empty directory, and returns whether it is gone. The kernel does the check, so a file that has just
 * arrived is safe.
 */
export function removeIfEmpty(parent: Directory, name: string): boolean {
  try {
    rmdirSync(parent.at(name));
    return true;
  } catch (error) {
    if (errnoOf(error) === 'ENOTEMPTY') return false;
    if (isMissing(error)) return true;
    throw error;
  }
}

/** Gives a test for the files below a directory that some process now has open for writing. */
export function findOpenForWriting(directory: Directory): (stats: Stats | undefined) => boolean {
  const real = realpathSync.native(directory.at('.'));
  const inodes = new Set<string>();
  for (const pid of readdirSync('/proc').filter((name) => /^\d+$/.test(name))) {
    for (const fd of unlessHidden(() => readdirSync(`/proc/${pid}/fd`)) ?? []) {
      const link = `/proc/${pid}/fd/${fd}`;
      unlessHidden(() => {
        // The link's own mode says how the file was opened.
        if (!isWithin(real, readlinkSync(link)) || !(lstatSync(link).mode & 0o200)) return;
        const { dev, ino } = statSync(link);
        inodes.add(`${dev}:${ino}`);
      });
    }
  }
  return (stats) => stats !== undefined && inodes.has(`${stats.dev}:${stats.ino}`);
}

/**
 * Returns `undefined` if `look` fails. A process may end or close a file meanwhile, and only root sees another user's.
 */
function unlessHidden<T>(look: () => T): T | undefined {
  try {
    return look();
  } catch {
    return undefined;
  }
}

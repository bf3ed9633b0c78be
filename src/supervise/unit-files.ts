// Safe reading of files that a service writes. The agent may be root, and the service's user may plant links.
import { closeSync, constants, fstatSync, lstatSync, openSync, readlinkSync, readSync, type Stats } from 'node:fs';
import { isAbsolute, resolve } from 'node:path';
import { BilletError, errnoOf } from '../model/errors.ts';

const O_PATH = 0o10000000;
const MAX_LINKS = 40;

export interface UnitFile {
  stats: Stats;
  /** A path through /proc that names this file's directory until `use` returns, whatever is renamed meanwhile. */
  path: string;
  read(offset: number, length: number): Buffer;
}

/**
 * Calls `use` with the regular file at `path`, if there is one. Each path component is opened from the descriptor of
 * the directory before it, so nothing can be swapped between check and use. A link is followed only if root or the
 * agent's user owns it.
 */
export function withUnitFile<T>(dir: string, path: string, use: (file: UnitFile) => T): T | undefined {
  const opened: number[] = [];
  const open = (target: string, flags: number): number => {
    const fd = openSync(target, flags | constants.O_NOFOLLOW);
    opened.push(fd);
    return fd;
  };
  try {
    const steps = resolve(dir, path).split('/').filter(Boolean);
    let directory = open('/', O_PATH);
    for (let links = 0; steps.length > 0 && links < MAX_LINKS; ) {
      const here = `/proc/self/fd/${directory}/${steps.shift()}`;
      const entry = lstatSync(here);
      if (entry.isSymbolicLink()) {
        const target = readlinkSync(here);
        if (!isTrusted(entry, lstatSync(here))) {
          throw new BilletError('failed', `cannot read ${path}: a link of another user's is on the way to it`);
        }
        steps.unshift(...target.split('/').filter(Boolean));
        if (isAbsolute(target)) directory = open('/', O_PATH);
        links++;
      } else if (steps.length > 0) {
        directory = open(here, O_PATH | constants.O_DIRECTORY);
      } else if (entry.isFile()) {
        // Open without blocking, in case a pipe has replaced the file since the check.
        const fd = open(here, constants.O_RDONLY | constants.O_NONBLOCK);
        const stats = fstatSync(fd);
        return stats.isFile() ? use({ stats, path: here, read: (at, length) => readAt(fd, at, length) }) : undefined;
      }
    }
    return undefined;
  } catch (error) {
    if (errnoOf(error) === undefined) throw error;
    return undefined;
  } finally {
    for (const fd of opened) closeSync(fd);
  }
}

/** Whether a link may be followed. `after` is a second stat, which proves that the link read is the link checked. */
function isTrusted(link: Stats, after: Stats): boolean {
  return (
    (link.uid === 0 || link.uid === process.getuid?.()) && link.ino === after.ino && link.ctimeMs === after.ctimeMs
  );
}

export function readAt(fd: number, offset: number, length: number): Buffer {
  const buffer = Buffer.allocUnsafe(length);
  return buffer.subarray(0, readSync(fd, buffer, 0, length, offset));
}

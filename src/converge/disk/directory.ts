import {
  chmodSync,
  chownSync,
  closeSync,
  constants,
  fstatSync,
  lstatSync,
  mkdirSync,
  openSync,
  readdirSync,
  rmdirSync,
  type Stats,
  unlinkSync,
} from 'node:fs';
import { dirname } from 'node:path';
import { BilletError, errnoOf } from '../../model/errors.ts';
import { readProcess } from '../../system/processes/processes.ts';
import { DIRECTORY } from '../inventory/records.ts';
import type { RunContext } from '../resource/run-context.ts';
import { isMissing } from './errors.ts';

/** Opens a handle to a file without permission to read it. Node has no constant for this flag. */
const O_PATH = 0o10000000;
const TEMPORARY = /^\.billet-(\d+)-[a-z0-9]+$/;

/** The directories that this run has cleared of the temporary files of killed runs. */
class SweptDirectories extends Set<string> {}

export interface Ownership {
  uid?: number;
  gid?: number;
}

export interface Permissions extends Ownership {
  mode?: number;
}

/** Sets the owner and then the mode, since a change of owner clears the set-id bits. */
export function setPermissions(fd: number, { uid = -1, gid = -1, mode }: Permissions): void {
  if (uid !== -1 || gid !== -1) chownSync(`/proc/self/fd/${fd}`, uid, gid);
  if (mode !== undefined) chmodSync(`/proc/self/fd/${fd}`, mode);
}

/**
 * A directory to work in. A directory that was entered from another is held open and addressed through /proc, so that a
 * user who can write to its parent cannot swap it for a link meanwhile.
 */
export class Directory {
  readonly path: string;
  readonly #fd: number | undefined;

  constructor(path: string, fd?: number) {
    this.path = path;
    this.#fd = fd;
  }

  /** The path of an entry, for messages. */
  pathOf(name: string): string {
    if (name === '.') return this.path;
    if (name === '..') return dirname(this.path);
    return this.path === '/' ? `/${name}` : `${this.path}/${name}`;
  }

  /** The path of an entry, for system calls that do not follow a last link. */
  at(name: string): string {
    return this.#fd === undefined ? `${this.path}/${name}` : `/proc/self/fd/${this.#fd}/${name}`;
  }

  stat(name: string): Stats | undefined {
    try {
      return lstatSync(this.at(name), { throwIfNoEntry: false });
    } catch (error) {
      if (isMissing(error)) return undefined;
      throw error;
    }
  }

  list(): string[] {
    return readdirSync(this.at('.')).sort();
  }

  enter(name: string): Directory {
    return new Directory(this.pathOf(name), this.#hold(name, constants.O_DIRECTORY));
  }

  /** Enters a subdirectory, calls `act`, and closes the subdirectory again. */
  async within<T>(name: string, act: (directory: Directory) => Promise<T>): Promise<T> {
    const directory = this.enter(name);
    try {
      return await act(directory);
    } finally {
      directory.close();
    }
  }

  /** Opens a file for reading. It follows no link, and does not block if a pipe has taken the file's place. */
  read(name: string): number {
    return openSync(this.at(name), constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  }

  setPermissions(name: string, permissions: Permissions): void {
    const fd = this.#hold(name, 0);
    try {
      setPermissions(fd, fstatSync(fd).isSymbolicLink() ? { ...permissions, mode: undefined } : permissions);
    } finally {
      closeSync(fd);
    }
  }

  makeDirectory(name: string, permissions: Permissions): void {
    mkdirSync(this.at(name), 0o700);
    try {
      // A directory takes the set-gid bit of its parent.
      const inherited = (this.stat(name)?.mode ?? 0) & 0o2000;
      this.setPermissions(name, { ...permissions, mode: permissions.mode ?? 0o755 | inherited });
    } catch (error) {
      rmdirSync(this.at(name));
      throw error;
    }
  }

  /** Removes an entry and all that it holds. */
  async remove(name: string, context: Pick<RunContext, 'yieldIfDue'> = { yieldIfDue: async () => {} }): Promise<void> {
    const stats = this.stat(name);
    if (!stats) return;
    if (!stats.isDirectory()) return unlinkSync(this.at(name));
    await this.within(name, async (directory) => {
      for (const entry of directory.list()) {
        await context.yieldIfDue();
        await directory.remove(entry, context);
      }
    });
    rmdirSync(this.at(name));
  }

  /** A name under which to build an entry before renaming it into place. First removes what killed runs left here. */
  async temporaryName(context: RunContext): Promise<string> {
    const swept = context.shared(SweptDirectories);
    if (!swept.has(this.path)) {
      swept.add(this.path);
      // A failure to clean up must not fail the resource.
      await this.#sweep(context).catch(() => {});
    }
    return `.billet-${process.pid}-${Math.random().toString(36).slice(2)}`;
  }

  async #sweep(context: RunContext): Promise<void> {
    for (const name of readdirSync(this.at('.'))) {
      const pid = TEMPORARY.exec(name)?.[1];
      if (pid && (readProcess(Number(pid))?.state ?? 'Z') === 'Z') await this.remove(name, context);
    }
  }

  close(): void {
    if (this.#fd !== undefined) closeSync(this.#fd);
  }

  #hold(name: string, flags: number): number {
    return openSync(this.at(name), O_PATH | constants.O_NOFOLLOW | flags);
  }
}

/**
 * Opens a directory, which the caller closes. Inside a unit's directory no link is followed, and a missing directory on
 * the way gives `undefined`, or is created if `make` is set.
 */
export function openDirectory(context: RunContext, path: string, make = false): Directory | undefined {
  const { unit } = context;
  if (!unit || !context.isInUnit(path)) return new Directory(path);
  const beforeMake = (made: string): void => context.inventory?.putHolder(made, DIRECTORY);
  return openBelow(unit.dir, path, make ? (unit.owner ?? {}) : undefined, beforeMake);
}

/**
 * Walks from `top` down to `path`, following no link. Missing directories are created with the permissions in `make`,
 * if given.
 */
export function openBelow(
  top: string,
  path: string,
  make?: Permissions,
  beforeMake?: (path: string) => void,
): Directory | undefined {
  let directory = new Directory(top);
  for (const name of path.slice(top.length).split('/').filter(Boolean)) {
    const above = directory;
    try {
      if (make && !above.stat(name)) {
        beforeMake?.(above.pathOf(name));
        above.makeDirectory(name, make);
      }
      directory = above.enter(name);
    } catch (error) {
      if (errnoOf(error) === 'ENOTDIR' && above.stat(name)?.isSymbolicLink()) throw linkRefusal(above.pathOf(name));
      if (isMissing(error) && !make) return undefined;
      throw error;
    } finally {
      above.close();
    }
  }
  return directory;
}

export function linkRefusal(path: string): BilletError {
  const message = `cannot go through ${path}: it is a link, and none is followed inside a unit's directory or a user's home; name the real path, or remove the link`;
  return new BilletError('failed', message);
}

export function missingDirectory(directory: Directory, name: string): BilletError {
  const why = `the directory ${directory.path} does not exist; declare it as well`;
  return new BilletError('failed', `cannot create ${directory.pathOf(name)}: ${why}`);
}

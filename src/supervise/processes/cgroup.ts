// Version 2 control groups. A process stays in its cgroup however it forks. billet uses them only to list processes.

import { accessSync, constants, existsSync, mkdirSync, readdirSync, readFileSync, rmdirSync } from 'node:fs';
import { join, relative } from 'node:path';
import { decodeMountPath } from '../../system/files/mounts.ts';

/** The directory of the agent's own cgroup, if it may make cgroups there. */
export function findCgroupHome(): string | undefined {
  try {
    const own = /^0::(.*)$/m.exec(readFileSync('/proc/self/cgroup', 'utf8'))?.[1];
    const mounts = readFileSync('/proc/self/mountinfo', 'utf8');
    const [, root, mountPoint] = /^\S+ \S+ \S+ (\S+) (\S+) .* - cgroup2 /m.exec(mounts)?.map(decodeMountPath) ?? [];
    if (!own || !root || !mountPoint || relative(root, own).startsWith('..')) return undefined;
    const home = join(mountPoint, relative(root, own));
    for (const path of [home, join(home, 'cgroup.procs')]) accessSync(path, constants.W_OK);
    return home;
  } catch {
    return undefined;
  }
}

export class Cgroup {
  readonly #path: string;

  constructor(path: string) {
    this.#path = path;
  }

  /** Creates the cgroup if needed, and returns the file to which a process writes its pid to join. */
  procsFile(): string | undefined {
    try {
      mkdirSync(this.#path, { recursive: true });
      return join(this.#path, 'cgroup.procs');
    } catch {
      return undefined;
    }
  }

  pids(): number[] {
    if (!existsSync(this.#path)) return [];
    try {
      return withChildren(this.#path)
        .flatMap((path) => readFileSync(join(path, 'cgroup.procs'), 'latin1').split('\n'))
        .map(Number)
        .filter(Boolean);
    } catch {
      return [];
    }
  }

  remove(): void {
    try {
      for (const path of withChildren(this.#path)) rmdirSync(path);
    } catch {
      // The cgroup was never created, or holds a process that cannot be killed.
    }
  }
}

/** A cgroup and its descendants, deepest first. A service may create cgroups of its own. */
function withChildren(path: string): string[] {
  const children = readdirSync(path, { withFileTypes: true }).filter((entry) => entry.isDirectory());
  return [...children.flatMap(({ name }) => withChildren(join(path, name))), path];
}

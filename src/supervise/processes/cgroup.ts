// Version 2 control groups, which keep a process however it forks. They serve only to list processes.

import { accessSync, constants, existsSync, mkdirSync, readdirSync, readFileSync, rmdirSync } from 'node:fs';
import { join, relative } from 'node:path';
import { decodeMountPath } from '../../system/files/mounts.ts';

/** The folder of the agent's own cgroup, if it may make cgroups there. */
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

  /** Makes it if need be, and gives the file that a process writes its pid to in order to join. */
  entrance(): string | undefined {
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
      // It was never made, or holds a process that cannot be ended.
    }
  }
}

/** Deepest first. A service may make cgroups of its own. */
function withChildren(path: string): string[] {
  const children = readdirSync(path, { withFileTypes: true }).filter((entry) => entry.isDirectory());
  return [...children.flatMap(({ name }) => withChildren(join(path, name))), path];
}

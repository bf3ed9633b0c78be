import { readFileSync } from 'node:fs';
import type { Shape } from '../files/json-shape.ts';

/** Identifies one process for good. A pid alone does not, since pids are reused. */
export interface ProcessIdentity {
  pid: number;
  /** Clock ticks from boot. */
  started: number;
  boot: string;
}

export const PROCESS_SHAPE: Shape = { pid: 'number', started: 'number', boot: 'string' };

export interface ProcessStat extends ProcessIdentity {
  name: string;
  /** The kernel's state letter. `Z` is a process that has exited and awaits its parent. */
  state: string;
  parent: number;
  group: number;
  session: number;
}

let currentBoot: string | undefined;

export function bootId(): string {
  currentBoot ??= readFileSync('/proc/sys/kernel/random/boot_id', 'latin1').trim();
  return currentBoot;
}

export function readProcess(pid: number): ProcessStat | undefined {
  let text: string;
  try {
    text = readFileSync(`/proc/${pid}/stat`, 'utf8');
  } catch {
    return undefined;
  }
  // The name may hold spaces and brackets of its own.
  const nameEnd = text.lastIndexOf(')');
  const fields = text.slice(nameEnd + 2).split(' ');
  return {
    pid,
    started: Number(fields[19]),
    boot: bootId(),
    name: text.slice(text.indexOf('(') + 1, nameEnd),
    state: fields[0] ?? 'X',
    parent: Number(fields[1]),
    group: Number(fields[2]),
    session: Number(fields[3]),
  };
}

export function isAlive({ pid, started, boot }: ProcessIdentity): boolean {
  const now = readProcess(pid);
  return now?.started === started && now.boot === boot && now.state !== 'Z' && now.state !== 'X';
}

export function identityOf({ pid, started, boot }: ProcessIdentity): ProcessIdentity {
  return { pid, started, boot };
}

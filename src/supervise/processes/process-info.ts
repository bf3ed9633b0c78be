// What kind of process this is, as far as /proc tells.
import { type ProcessStat, readProcess } from '../../system/processes/processes.ts';
import { textOf } from './proc-files.ts';

const WRAPPERS = new Set(['sh', 'dash', 'ash', 'bash', 'su', 'runuser', 'sudo', 'setpriv', 'sleep', 'tail']);
const FORKED_WITHOUT_EXEC = 0x40;

export function argumentsOf({ pid }: ProcessStat): string[] {
  return textOf(pid, 'cmdline').split('\0').filter(Boolean);
}

/** As it is now; 0 once the process has gone. */
export function parentOf({ pid }: ProcessStat): number {
  return readProcess(pid)?.parent ?? 0;
}

export function uidOf({ pid }: ProcessStat): number {
  return Number(/^Uid:\s+(\d+)/m.exec(textOf(pid, 'status'))?.[1]);
}

/** One of the programs that start scripts are made of. A script's own name hides its shell's, so both count. */
export function isWrapper(stat: ProcessStat): boolean {
  return WRAPPERS.has(stat.name) || WRAPPERS.has(argumentsOf(stat)[0]?.replace(/^.*\/|^-/, '') ?? '');
}

/** Still runs its parent's program, as a pre-forked worker does. */
export function isForkedCopy({ pid }: ProcessStat): boolean {
  const stat = textOf(pid, 'stat');
  return (Number(stat.slice(stat.lastIndexOf(')') + 2).split(' ')[6]) & FORKED_WITHOUT_EXEC) !== 0;
}

export function describeProcess({ name, pid }: { name: string; pid: number }): string {
  return `${name} (pid ${pid})`;
}

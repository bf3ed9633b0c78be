// Facts about one process, read from /proc.
import { type ProcessStat, readProcess } from '../../system/processes/processes.ts';
import { textOf } from './proc-files.ts';

const WRAPPERS = new Set(['sh', 'dash', 'ash', 'bash', 'su', 'runuser', 'sudo', 'setpriv', 'sleep', 'tail']);
const FORKED_WITHOUT_EXEC = 0x40;

export function argumentsOf({ pid }: ProcessStat): string[] {
  return textOf(pid, 'cmdline').split('\0').filter(Boolean);
}

/** The process's current parent, or 0 if the process has ended. */
export function parentOf({ pid }: ProcessStat): number {
  return readProcess(pid)?.parent ?? 0;
}

export function uidOf({ pid }: ProcessStat): number {
  return Number(/^Uid:\s+(\d+)/m.exec(textOf(pid, 'status'))?.[1]);
}

/**
 * Whether the process is a shell or another program that start scripts are made of. A script runs under its own name
 * and not its shell's, so the first argument is checked too.
 */
export function isWrapper(stat: ProcessStat): boolean {
  return WRAPPERS.has(stat.name) || WRAPPERS.has(argumentsOf(stat)[0]?.replace(/^.*\/|^-/, '') ?? '');
}

/** Whether the process has forked without exec, as a pre-forked worker does. */
export function isForkedCopy({ pid }: ProcessStat): boolean {
  const stat = textOf(pid, 'stat');
  return (Number(stat.slice(stat.lastIndexOf(')') + 2).split(' ')[6]) & FORKED_WITHOUT_EXEC) !== 0;
}

export function describeProcess({ name, pid }: { name: string; pid: number }): string {
  return `${name} (pid ${pid})`;
}

import { unlinkSync } from 'node:fs';
import type { ProcessIdentity } from '../../system/processes/processes.ts';
import { lookUp, type ProcessEntry } from '../processes/process-table.ts';
import { type UnitFile, withUnitFile } from '../unit-files.ts';
import type { Launch } from './launch.ts';

const MS_PER_TICK = 10;
/** File times and start times come from different clocks. */
const CLOCK_SLACK_MS = 1000;

/** A process whose start time is known both in ticks and by the wall clock, for converting between the two. */
interface Reference {
  process: ProcessIdentity;
  at: number;
}

function pidIn(file: UnitFile): string | undefined {
  return /^\s*(\d+)(\s|$)/.exec(file.read(0, 64).toString())?.[1];
}

function namedProcess(file: UnitFile): ProcessEntry | undefined {
  const pid = pidIn(file);
  return pid ? lookUp(Number(pid)) : undefined;
}

/** False for a process that started after the file was written, and so has only reused the pid in it. */
function couldHaveWritten(named: ProcessEntry, file: UnitFile, { process, at }: Reference): boolean {
  return at + (named.started - process.started) * MS_PER_TICK <= file.stats.mtimeMs + CLOCK_SLACK_MS;
}

/**
 * The running process that a pid file names, the uid of the file's owner, and whether that process could have written
 * the file. Undefined if the file is missing or empty, or the process has ended.
 */
export function readPidfile(
  dir: string,
  path: string,
  reference: Reference,
): { process: ProcessEntry; author: number; current: boolean } | undefined {
  return withUnitFile(dir, path, (file) => {
    const process = namedProcess(file);
    return process && { process, author: file.stats.uid, current: couldHaveWritten(process, file, reference) };
  });
}

/**
 * Whether the pid file names an ended process. A stale file is deleted before each start, so during a start this means
 * that the service has started and died.
 */
export function namesDeadProcess({ service: { locator }, dir }: Launch): boolean {
  const isDead = (file: UnitFile): boolean => pidIn(file) !== undefined && !namedProcess(file);
  return locator.kind === 'pidfile' && withUnitFile(dir, locator.path, isDead) === true;
}

/**
 * Deletes a stale pid file, because many daemons refuse to start while one exists. `ended` is the pid of a service that
 * is known to have ended.
 */
export function removeStalePidfile({ service: { locator }, dir }: Launch, ended?: number): void {
  if (locator.kind !== 'pidfile') return;
  const agent = { process: lookUp(process.pid) as ProcessEntry, at: Date.now() - process.uptime() * 1000 };
  withUnitFile(dir, locator.path, (file) => {
    // The locator may name another file by mistake, so delete only what looks like a pid file.
    if (!/^\s*(\d+\s*(\n|$)|$)/.test(file.read(0, 64).toString())) return;
    const named = namedProcess(file);
    if (!named || named.pid === ended || !couldHaveWritten(named, file, agent)) unlinkSync(file.path);
  });
}

import { unlinkSync } from 'node:fs';
import type { ProcessIdentity } from '../../system/processes/processes.ts';
import { lookUp, type Sighting } from '../processes/process-table.ts';
import { type UnitFile, withUnitFile } from '../unit-files.ts';
import type { Launch } from './launch.ts';

const MS_PER_TICK = 10;
/** File times and start times come from different clocks. */
const CLOCK_SLACK = 1000;

/** A process whose start is known by the wall clock too. */
interface Reference {
  process: ProcessIdentity;
  at: number;
}

function pidIn(file: UnitFile): string | undefined {
  return /^\s*(\d+)(\s|$)/.exec(file.read(0, 64).toString())?.[1];
}

function namedProcess(file: UnitFile): Sighting | undefined {
  const pid = pidIn(file);
  return pid ? lookUp(Number(pid)) : undefined;
}

/** A process that began after the file was written has only inherited the number in it. */
function couldHaveWritten(named: Sighting, file: UnitFile, { process, at }: Reference): boolean {
  return at + (named.started - process.started) * MS_PER_TICK <= file.stats.mtimeMs + CLOCK_SLACK;
}

/** The live process that the file names, and who wrote that. A missing or empty file names none. */
export function readPidfile(
  dir: string,
  path: string,
  reference: Reference,
): { process: Sighting; author: number; current: boolean } | undefined {
  return withUnitFile(dir, path, (file) => {
    const process = namedProcess(file);
    return process && { process, author: file.stats.uid, current: couldHaveWritten(process, file, reference) };
  });
}

/** A stale file is deleted before a start, so during one this means that the service has come and gone. */
export function namesTheDead({ service: { locator }, dir }: Launch): boolean {
  const isDead = (file: UnitFile): boolean => pidIn(file) !== undefined && !namedProcess(file);
  return locator.kind === 'pidfile' && withUnitFile(dir, locator.path, isDead) === true;
}

/** Many daemons refuse to start while their pid file is there. `ended` is a pid whose owner is known to be dead. */
export function removeStalePidfile({ service: { locator }, dir }: Launch, ended?: number): void {
  if (locator.kind !== 'pidfile') return;
  const agent = { process: lookUp(process.pid) as Sighting, at: Date.now() - process.uptime() * 1000 };
  withUnitFile(dir, locator.path, (file) => {
    // Whatever else the locator may point to by mistake is not billet's to delete.
    if (!/^\s*(\d+\s*(\n|$)|$)/.test(file.read(0, 64).toString())) return;
    const named = namedProcess(file);
    if (!named || named.pid === ended || !couldHaveWritten(named, file, agent)) unlinkSync(file.path);
  });
}

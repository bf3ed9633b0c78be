// The host's processes. Every service in the agent shares this one table, so each process is examined once.
import { readdirSync } from 'node:fs';
import { type ProcessIdentity, type ProcessStat, readProcess } from '../../system/processes/processes.ts';
import { linkOf, listOf, textOf } from './proc-files.ts';

/** The variable that says whose a process is. */
export const MARKER = 'BILLET_TRACK';

/** What a process inherited that may tell where it came from. */
interface Marks {
  marker: string | undefined;
  /** Where its standard output and standard error lead. */
  outputs: string[];
}

/** A process as it was when first seen. */
export interface Sighting extends ProcessStat {
  /** Higher for each later sighting. */
  serial: number;
  /** By `performance.now()`. */
  seenAt: number;
  /** The marker of the family that has taken it. */
  owner?: string;
  marks?: Marks;
}

const table = new Map<number, Sighting>();
let serial = 0;
let changes = 0;
let takenAt = -Infinity;
let arrivals = { after: 0, until: 0, list: [] as Sighting[] };

function add(stat: ProcessStat): Sighting {
  const sighting = { ...stat, serial: ++serial, seenAt: performance.now() };
  table.set(stat.pid, sighting);
  changes++;
  return sighting;
}

/** Notes the processes that have come and gone, unless that was done within the last `maxAge` milliseconds. */
export function takeCensus(maxAge = 0): void {
  if (performance.now() - takenAt < maxAge) return;
  const present = new Set<number>();
  for (const name of readdirSync('/proc')) {
    const pid = Number(name);
    if (!pid) continue;
    present.add(pid);
    const stat = table.has(pid) ? undefined : readProcess(pid);
    if (stat) add(stat);
  }
  for (const pid of table.keys()) {
    if (present.has(pid)) continue;
    table.delete(pid);
    changes++;
  }
  takenAt = performance.now();
}

/** Those seen after this serial, eldest first. In a round every family asks the same, so the last answer is kept. */
export function arrivalsAfter(after: number): Sighting[] {
  if (arrivals.after !== after || arrivals.until !== serial) {
    const list = after === serial ? [] : [...table.values()].filter((sighting) => sighting.serial > after);
    arrivals = { after, until: serial, list: list.sort(byAge) };
  }
  return arrivals.list;
}

/** The table, with a number that changes whenever the table does, and the latest serial. */
export function census(): { table: ReadonlyMap<number, Sighting>; changes: number; serial: number } {
  return { table, changes, serial };
}

/** The process that runs under this pid right now, with its name and session brought up to date. */
export function lookUp(pid: number): Sighting | undefined {
  const stat = readProcess(pid);
  if (!stat || hasExited(stat)) return undefined;
  const known = table.get(pid);
  if (known?.started !== stat.started) return add(stat);
  return Object.assign(known, { name: stat.name, session: stat.session, state: stat.state });
}

export function findAgain({ pid, started, boot }: ProcessIdentity): Sighting | undefined {
  const now = lookUp(pid);
  return now?.started === started && now.boot === boot ? now : undefined;
}

/** Start times are coarse, so pids settle a tie. */
export function byAge(a: ProcessIdentity, b: ProcessIdentity): number {
  return a.started - b.started || a.pid - b.pid;
}

/** A process shows as a zombie once its first thread has ended, while the others may still hold its port. */
function hasExited({ pid, state }: ProcessStat): boolean {
  return state === 'X' || (state === 'Z' && listOf(pid, 'task').length < 2);
}

export function marksOf(sighting: Sighting): Marks {
  if (sighting.marks) return sighting.marks;
  const { pid } = sighting;
  // In the middle of an exec the environment reads as empty.
  const environment = textOf(pid, 'environ') || textOf(pid, 'environ');
  const marker = new RegExp(`(?:^|\0)${MARKER}=([^\0]+)`).exec(environment)?.[1];
  // The copy keeps the whole environment from staying in memory behind the match.
  sighting.marks = {
    marker: marker && Buffer.from(marker).toString(),
    outputs: [linkOf(pid, 'fd/1'), linkOf(pid, 'fd/2')],
  };
  return sighting.marks;
}

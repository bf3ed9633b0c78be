// A table of the host's processes. Every service in the agent shares the table, so each process is read only once.
import { readdirSync } from 'node:fs';
import { type ProcessIdentity, type ProcessStat, readProcess } from '../../system/processes/processes.ts';
import { linkOf, listOf, textOf } from './proc-files.ts';

/** The environment variable that names the process tree to which a process belongs. */
export const MARKER = 'BILLET_TRACK';

/** What a process inherited from its parent that can show which tree it belongs to. */
interface Marks {
  marker: string | undefined;
  /** The targets of the process's standard output and standard error. */
  outputs: string[];
}

/** A process as it was when a scan first saw it. */
export interface ProcessEntry extends ProcessStat {
  /** Counts up as entries are added. */
  serial: number;
  /** When the entry was added, by `performance.now()`. */
  seenAt: number;
  /** The marker of the process tree that has claimed this process. */
  owner?: string;
  marks?: Marks;
}

const table = new Map<number, ProcessEntry>();
let serial = 0;
let changes = 0;
let scannedAt = -Infinity;
let lastQuery = { after: 0, until: 0, list: [] as ProcessEntry[] };

function add(stat: ProcessStat): ProcessEntry {
  const entry = { ...stat, serial: ++serial, seenAt: performance.now() };
  table.set(stat.pid, entry);
  changes++;
  return entry;
}

/** Adds new processes to the table and drops ended ones, unless the last scan is less than `maxAge` ms old. */
export function scanProcesses(maxAge = 0): void {
  if (performance.now() - scannedAt < maxAge) return;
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
  scannedAt = performance.now();
}

/**
 * The entries added after this serial, oldest first. Every tree asks the same in one poll, so the last result is
 * cached.
 */
export function entriesAfter(after: number): ProcessEntry[] {
  if (lastQuery.after !== after || lastQuery.until !== serial) {
    const list = after === serial ? [] : [...table.values()].filter((entry) => entry.serial > after);
    lastQuery = { after, until: serial, list: list.sort(byAge) };
  }
  return lastQuery.list;
}

/** The table, with a number that changes whenever the table does, and the latest serial. */
export function processTable(): { table: ReadonlyMap<number, ProcessEntry>; changes: number; serial: number } {
  return { table, changes, serial };
}

/** The process that runs under this pid right now, with its name and session brought up to date. */
export function lookUp(pid: number): ProcessEntry | undefined {
  const stat = readProcess(pid);
  if (!stat || hasExited(stat)) return undefined;
  const known = table.get(pid);
  if (known?.started !== stat.started) return add(stat);
  return Object.assign(known, { name: stat.name, session: stat.session, state: stat.state });
}

/** The entry for this exact process, or undefined if it has ended. A process that reuses the pid does not count. */
export function findRunning({ pid, started, boot }: ProcessIdentity): ProcessEntry | undefined {
  const now = lookUp(pid);
  return now?.started === started && now.boot === boot ? now : undefined;
}

/** Sorts processes oldest first. Start times are coarse, so the pid breaks a tie. */
export function byAge(a: ProcessIdentity, b: ProcessIdentity): number {
  return a.started - b.started || a.pid - b.pid;
}

/** A process shows as a zombie once its first thread has ended, while the others may still hold its port. */
function hasExited({ pid, state }: ProcessStat): boolean {
  return state === 'X' || (state === 'Z' && listOf(pid, 'task').length < 2);
}

/** Reads a process's marks on first use, and caches them in its entry. */
export function marksOf(entry: ProcessEntry): Marks {
  if (entry.marks) return entry.marks;
  const { pid } = entry;
  // In the middle of an exec the environment reads as empty.
  const environment = textOf(pid, 'environ') || textOf(pid, 'environ');
  const marker = new RegExp(`(?:^|\0)${MARKER}=([^\0]+)`).exec(environment)?.[1];
  // Copy the marker: a substring would keep the whole environment in memory.
  entry.marks = {
    marker: marker && Buffer.from(marker).toString(),
    outputs: [linkOf(pid, 'fd/1'), linkOf(pid, 'fd/2')],
  };
  return entry.marks;
}

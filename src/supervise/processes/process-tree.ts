import { setImmediate } from 'node:timers/promises';
import type { Command } from '../../model/blueprint/workload.ts';
import { BilletError } from '../../model/errors.ts';
import type { ProcessIdentity } from '../../system/processes/processes.ts';
import { identityOf } from '../../system/processes/processes.ts';
import { argvOf } from '../../system/processes/run.ts';
import { batched, pollUntil } from '../waiting.ts';
import type { Cgroup } from './cgroup.ts';
import { describeProcess } from './process-info.ts';
import {
  byAge,
  entriesAfter,
  findRunning,
  lookUp,
  MARKER,
  marksOf,
  type ProcessEntry,
  processTable,
  scanProcesses,
} from './process-table.ts';

const KILL_TIMEOUT_MS = 10_000;
/** Many services scan at once when they start or stop, so they share any scan that is at most this old. */
const SCAN_MAX_AGE_MS = 4;

const nextScan = batched<void, void>(() => setImmediate().then(() => scanProcesses()));

/**
 * The changing set of processes that descend from some commands. A process is a member if its cgroup, parent, session,
 * environment marker or output says so. No single sign is enough: `su` may leave the cgroup and clear the environment,
 * and a daemon drops its parent, its session and its output.
 */
export class ProcessTree {
  readonly marker: string;
  readonly #cgroup: Cgroup | undefined;
  readonly #output: string | undefined;
  readonly #members = new Map<number, ProcessEntry>();
  /** Sessions that a member leads, or led. */
  readonly #sessions = new Set<number>();
  #examined = { changes: -1, serial: 0 };

  /** `output` is the path of a pipe that only this tree writes to. */
  constructor(marker: string, cgroup: Cgroup | undefined, output?: string) {
    this.marker = marker;
    this.#cgroup = cgroup;
    this.#output = output;
  }

  /** Wraps a command so that its processes join this tree. Returns the command to run and the variables to add. */
  track(command: Command): { command: Command; env: Record<string, string> } {
    const env = { [MARKER]: this.marker };
    const procsFile = this.#cgroup?.procsFile();
    if (!procsFile) return { command, env };
    const join = '{ echo $$ >"$1"; } 2>/dev/null; shift; exec "$@"';
    return { command: ['/bin/sh', '-c', join, 'billet', procsFile, ...argvOf(command)], env };
  }

  has(entry: ProcessEntry): boolean {
    return this.#members.get(entry.pid) === entry;
  }

  /** Adds a process that is known by other means to belong. The next `follow` adds its descendants. */
  claim(identity: ProcessIdentity): void {
    const entry = findRunning(identity);
    if (!entry || this.has(entry)) return;
    this.#admit(entry);
    this.#examined = { changes: -1, serial: 0 };
  }

  /**
   * Updates the members from the last scan, at almost no cost if the scan found nothing new. True if the tree has
   * grown.
   */
  follow(): boolean {
    const { table, changes, serial } = processTable();
    if (changes === this.#examined.changes) return false;
    let grown = false;
    for (const entry of entriesAfter(this.#examined.serial)) {
      if (entry.owner || !this.#belongs(entry)) continue;
      this.#admit(entry);
      grown = true;
    }
    this.#examined = { changes, serial };
    // Drop ended members last, because the loop above recognises children by their parents.
    const { size } = this.#members;
    for (const member of this.#members.values()) if (table.get(member.pid) !== member) this.#members.delete(member.pid);
    if (this.#members.size < size) {
      const inUse = new Set([...this.#members.values()].flatMap(({ pid, session }) => [pid, session]));
      for (const session of this.#sessions) if (!inUse.has(session)) this.#sessions.delete(session);
    }
    return grown;
  }

  /** The members as of the last scan. Some may have ended since. */
  known(): ProcessIdentity[] {
    return [...this.#members.values()].map(identityOf);
  }

  /** The members that are running now, oldest first. */
  running(): ProcessEntry[] {
    let found = this.#search(SCAN_MAX_AGE_MS);
    // A member that forked and exited since the last scan has left a child that only another scan can find.
    for (let more = 2; more > 0 && found.length === 0 && this.#members.size > 0; more--) found = this.#search(0);
    return found;
  }

  /** Sends TERM to every member, `first` before the rest, and KILL to the members still running after `gracePeriod`. */
  async end(gracePeriod: number, first?: ProcessIdentity): Promise<void> {
    let signalled: ProcessEntry[] = [];
    const terminate = (): boolean => {
      const running = this.running();
      // Processes that members start while shutting down get no signal until those members have ended.
      if (running.some((member) => signalled.includes(member))) return false;
      signalled = running.sort((a, b) => Number(b.pid === first?.pid) - Number(a.pid === first?.pid));
      for (const member of signalled) send(member, 'SIGTERM');
      for (const member of signalled) if (member.state === 'T') send(member, 'SIGCONT');
      return signalled.length === 0;
    };
    const kill = (): boolean => {
      signalled = this.running();
      for (const member of signalled) send(member, 'SIGKILL');
      return signalled.length === 0;
    };
    await nextScan();
    if ((await pollUntil(terminate, gracePeriod)) || (await pollUntil(kill, KILL_TIMEOUT_MS))) return;
    const names = signalled.map(describeProcess).join(', ');
    throw new BilletError('failed', `cannot stop ${names}: SIGKILL had no effect; end it by hand, as root`);
  }

  /** Deletes the cgroup, if it is empty. */
  release(): void {
    this.#cgroup?.remove();
  }

  #search(maxAge: number): ProcessEntry[] {
    scanProcesses(maxAge);
    for (const pid of this.#cgroup?.pids() ?? []) {
      const entry = lookUp(pid);
      if (entry) this.claim(entry);
    }
    this.follow();
    return [...this.#members.values()].filter(findRunning).sort(byAge);
  }

  #admit(entry: ProcessEntry): void {
    entry.owner = this.marker;
    this.#members.set(entry.pid, entry);
    this.#sessions.add(entry.pid);
  }

  #belongs(entry: ProcessEntry): boolean {
    // A pid or session id that an unrelated process has reused proves nothing.
    const { table } = processTable();
    const wasOurs = (pid: number): boolean => !table.has(pid) || table.get(pid)?.owner === this.marker;
    const parent = this.#members.get(entry.parent);
    if (parent && parent.started <= entry.started && wasOurs(parent.pid)) return true;
    if (this.#sessions.has(entry.session) && wasOurs(entry.session)) return true;
    const { marker, outputs } = marksOf(entry);
    return marker === this.marker || (this.#output !== undefined && outputs.includes(this.#output));
  }
}

function send(member: ProcessEntry, signal: NodeJS.Signals): void {
  try {
    if (findRunning(member)) process.kill(member.pid, signal);
  } catch {
    // The process has just ended, or belongs to another user. The caller's wait shows which.
  }
}

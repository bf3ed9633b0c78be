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
  arrivalsAfter,
  byAge,
  census,
  findAgain,
  lookUp,
  MARKER,
  marksOf,
  type Sighting,
  takeCensus,
} from './process-table.ts';

const KILL_TIMEOUT = 10_000;
/** Many services look at once when they start or stop, and a census this young serves them all. */
const RECENT = 4;

const nextCensus = batched<void, void>(() => setImmediate().then(() => takeCensus()));

/**
 * The changing set of processes that some commands have given rise to. No one sign is enough: `su` may leave the
 * cgroup and clear the environment, and a daemon sheds its parent, its session and its output. So any of them counts.
 */
export class Family {
  readonly marker: string;
  readonly #cgroup: Cgroup | undefined;
  readonly #output: string | undefined;
  readonly #members = new Map<number, Sighting>();
  /** Sessions that a member leads, or led. */
  readonly #sessions = new Set<number>();
  #examined = { changes: -1, serial: 0 };

  /** `output` is the path of a pipe that only this family writes to. */
  constructor(marker: string, cgroup: Cgroup | undefined, output?: string) {
    this.marker = marker;
    this.#cgroup = cgroup;
    this.#output = output;
  }

  /** The command to run instead, and the variables to add, for it to be of this family. */
  enlist(command: Command): { command: Command; env: Record<string, string> } {
    const env = { [MARKER]: this.marker };
    const entrance = this.#cgroup?.entrance();
    if (!entrance) return { command, env };
    const join = '{ echo $$ >"$1"; } 2>/dev/null; shift; exec "$@"';
    return { command: ['/bin/sh', '-c', join, 'billet', entrance, ...argvOf(command)], env };
  }

  has(sighting: Sighting): boolean {
    return this.#members.get(sighting.pid) === sighting;
  }

  /** Takes in a process that is known by other means to belong, and so its descendants. */
  claim(identity: ProcessIdentity): void {
    const sighting = findAgain(identity);
    if (!sighting || this.has(sighting)) return;
    this.#admit(sighting);
    this.#examined = { changes: -1, serial: 0 };
  }

  /** Catches up with the last census, at almost no cost if that found nothing new. True if the family has grown. */
  follow(): boolean {
    const { table, changes, serial } = census();
    if (changes === this.#examined.changes) return false;
    let grown = false;
    for (const sighting of arrivalsAfter(this.#examined.serial)) {
      if (sighting.owner || !this.#belongs(sighting)) continue;
      this.#admit(sighting);
      grown = true;
    }
    this.#examined = { changes, serial };
    // Only now are the dead forgotten, since their children were known by them.
    const { size } = this.#members;
    for (const member of this.#members.values()) if (table.get(member.pid) !== member) this.#members.delete(member.pid);
    if (this.#members.size < size) {
      const inUse = new Set([...this.#members.values()].flatMap(({ pid, session }) => [pid, session]));
      for (const session of this.#sessions) if (!inUse.has(session)) this.#sessions.delete(session);
    }
    return grown;
  }

  /** The members as last seen. */
  known(): ProcessIdentity[] {
    return [...this.#members.values()].map(identityOf);
  }

  /** The members that run, eldest first. */
  living(): Sighting[] {
    let found = this.#search(RECENT);
    // One that has forked and exited since the census has left a child that only another census can show.
    for (let more = 2; more > 0 && found.length === 0 && this.#members.size > 0; more--) found = this.#search(0);
    return found;
  }

  /** Sends TERM to every member, `first` before the rest, and KILL to those that outlast `patience`. */
  async end(patience: number, first?: ProcessIdentity): Promise<void> {
    let asked: Sighting[] = [];
    const ask = (): boolean => {
      const living = this.living();
      // What they start while they shut down is left alone for as long as they last.
      if (living.some((member) => asked.includes(member))) return false;
      asked = living.sort((a, b) => Number(b.pid === first?.pid) - Number(a.pid === first?.pid));
      for (const member of asked) send(member, 'SIGTERM');
      for (const member of asked) if (member.state === 'T') send(member, 'SIGCONT');
      return asked.length === 0;
    };
    const kill = (): boolean => {
      asked = this.living();
      for (const member of asked) send(member, 'SIGKILL');
      return asked.length === 0;
    };
    await nextCensus();
    if ((await pollUntil(ask, patience)) || (await pollUntil(kill, KILL_TIMEOUT))) return;
    const names = asked.map(describeProcess).join(', ');
    throw new BilletError('failed', `cannot stop ${names}: SIGKILL had no effect; end it by hand, as root`);
  }

  /** Gives back the cgroup, if it is empty. */
  release(): void {
    this.#cgroup?.remove();
  }

  #search(maxAge: number): Sighting[] {
    takeCensus(maxAge);
    for (const pid of this.#cgroup?.pids() ?? []) {
      const sighting = lookUp(pid);
      if (sighting) this.claim(sighting);
    }
    this.follow();
    return [...this.#members.values()].filter(findAgain).sort(byAge);
  }

  #admit(sighting: Sighting): void {
    sighting.owner = this.marker;
    this.#members.set(sighting.pid, sighting);
    this.#sessions.add(sighting.pid);
  }

  #belongs(sighting: Sighting): boolean {
    // A number that now names a stranger says nothing of the member that had it before.
    const { table } = census();
    const wasOurs = (pid: number): boolean => !table.has(pid) || table.get(pid)?.owner === this.marker;
    const parent = this.#members.get(sighting.parent);
    if (parent && parent.started <= sighting.started && wasOurs(parent.pid)) return true;
    if (this.#sessions.has(sighting.session) && wasOurs(sighting.session)) return true;
    const { marker, outputs } = marksOf(sighting);
    return marker === this.marker || (this.#output !== undefined && outputs.includes(this.#output));
  }
}

function send(member: Sighting, signal: NodeJS.Signals): void {
  try {
    if (findAgain(member)) process.kill(member.pid, signal);
  } catch {
    // It has just ended, or is another user's. Whoever waits for it finds out which.
  }
}

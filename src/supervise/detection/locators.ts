// Which of a unit's processes is the service.

import { runInUnit } from '../commands.ts';
import { allHolders, describeStranger, findListeners, holdersAmong, isWildcard } from '../processes/listeners.ts';
import { linkOf } from '../processes/proc-files.ts';
import { argumentsOf, describeProcess, isWrapper, parentOf, uidOf } from '../processes/process-info.ts';
import { byAge, census, findAgain, lookUp, marksOf, type Sighting } from '../processes/process-table.ts';
import { type Launch, portNumber } from '../run/launch.ts';
import { readPidfile } from '../run/pidfile.ts';
import type { Run } from '../run/service-run.ts';

const COMMAND_TIMEOUT = 10_000;
/** A daemon's last fork comes within this long of the end of its last traceable ancestor. */
const STRAY_WINDOW = 250;

type Finding =
  /** Members of the family, eldest first. */
  { kind: 'found'; candidates: Sighting[] } | { kind: 'missing' | 'stranger'; why: string };

interface Search {
  /** A process that shows no descent from the start command may be taken for the service. */
  mayClaim: boolean;
  signal?: AbortSignal;
}

/** The port whose listener is the service, if that is how it is found. */
function locatorPort(launch: Launch): number | undefined {
  const { locator } = launch.service;
  if (locator.kind === 'port') return portNumber(launch, locator.port);
  return locator.kind === 'auto' ? launch.ports[0]?.port : undefined;
}

export function hasLocator({ service: { locator }, ports }: Launch): boolean {
  return locator.kind === 'auto' ? ports.length > 0 : locator.kind !== 'none';
}

export async function locate(run: Run, search: Search): Promise<Finding> {
  const { locator } = run.launch.service;
  const port = locatorPort(run.launch);
  if (port !== undefined) return byPort(run, port, search);
  if (locator.kind === 'pidfile') return byPidfile(run, locator.path, search);
  if (locator.kind === 'match') return byMatch(run, locator.pattern, search);
  if (locator.kind !== 'command') return { kind: 'missing', why: 'the start command left no process running' };

  const { signal, mayClaim } = search;
  const { stdout } = await runInUnit(locator.command, run.context(), { timeout: COMMAND_TIMEOUT, signal });
  const named = stdout.split(/\s+/).flatMap((word) => (/^\d+$/.test(word) && lookUp(Number(word))) || []);
  const fits = (process: Sighting): boolean => mayClaim && mayName(run.launch.user?.uid ?? 0, process);
  return choose(run, named, fits) ?? { kind: 'missing', why: "the locator's command names no process of this unit" };
}

/** The member to show as the service where no locator picks one. */
export function spokesman(members: Sighting[]): Sighting | undefined {
  // A chain of wrappers leads to its last link, unless that is only a script's pause.
  const lasting = members.filter(({ name }) => name !== 'sleep');
  return members.find((member) => !isWrapper(member)) ?? lasting.at(-1) ?? members[0];
}

/** Processes that nobody accounts for, seen between the start command's beginning and `until`. */
export function unexplained(run: Run, until: number): Sighting[] {
  // On `local`, the agents of other machines start at about the same time.
  const isAgent = (other: Sighting): boolean => argumentsOf(other).includes(process.argv[1] ?? '');
  const inTime = [...census().table.values()].filter((other) => other.seenAt <= until);
  return inTime.filter((other) => isUnclaimed(run, other) && findAgain(other) && !isAgent(other));
}

/** The orphans among them, when the last trace of the start command was lost at `lostAt`: its daemon may be one. */
export function strays(run: Run, lostAt: number): Sighting[] {
  // An orphan goes to process 1, or to an ancestor of the agent that has asked for orphans.
  const reapers = new Set([1]);
  for (let pid = process.ppid; pid > 1 && !reapers.has(pid); pid = census().table.get(pid)?.parent ?? 1)
    reapers.add(pid);
  return unexplained(run, lostAt + STRAY_WINDOW).filter((other) => reapers.has(parentOf(other)));
}

function isUnclaimed(run: Run, process: Sighting): boolean {
  return !process.owner && byAge(process, run.record.launcher) > 0 && !marksOf(process).marker;
}

/** Whoever says which process is the service decides what is signalled, so may name only a process of their own. */
function mayName(author: number, process: Sighting): boolean {
  return author === 0 || uidOf(process) === author;
}

/** The members among the processes, or else those that may be claimed. */
function choose(run: Run, processes: Sighting[], fits: (process: Sighting) => boolean): Finding | undefined {
  const { family } = run.tools;
  family.living();
  let candidates = processes.filter((process) => family.has(process));
  if (candidates.length === 0) {
    candidates = processes.filter((process) => isUnclaimed(run, process) && fits(process));
    for (const process of candidates) family.claim(process);
    if (candidates.length > 0) run.save({ untraceable: true });
  }
  return candidates.length > 0 ? { kind: 'found', candidates: candidates.sort(byAge) } : undefined;
}

async function byPort(run: Run, port: number, { mayClaim }: Search): Promise<Finding> {
  const { address, sharesHost } = run.launch;
  const missing: Finding = { kind: 'missing', why: `nothing listens on ${address}:${port}` };
  const listeners = await findListeners(address, port);
  if (listeners.length === 0) return missing;
  const found = (candidates: Sighting[]): Finding => {
    run.record.sockets = listeners.map(({ socket }) => socket);
    return { kind: 'found', candidates };
  };
  const members = run.tools.family.living();
  const own = holdersAmong(members, listeners);
  if (own.length > 0) return found(own);

  const holders = allHolders(listeners);
  // The port was free before the start command. On a shared host, though, a wildcard could be any machine's.
  const inherited = listeners.some(({ socket }) => run.record.sockets.includes(socket));
  const fits = inherited || (mayClaim && !(sharesHost && listeners.some(isWildcard)));
  const chosen = choose(run, holders, (holder) => fits && isUnclaimed(run, holders[0] ?? holder));
  if (chosen?.kind === 'found') return found(chosen.candidates);
  if (holders.length > 0) return { kind: 'stranger', why: describeStranger(listeners, holders) };

  // A member that has changed its user or gained a capability hides its descriptors from an agent that is not root.
  const opaque = members.filter((member) => !linkOf(member.pid, 'cwd') && !isWrapper(member) && lookUp(member.pid));
  if (opaque.length > 0) return found(opaque);
  const stillThere = (await findListeners(address, port)).some(({ socket }) => socket === listeners[0]?.socket);
  const hidden = stillThere && allHolders(listeners).length === 0;
  return hidden ? { kind: 'stranger', why: describeStranger(listeners, []) } : missing;
}

function byPidfile(run: Run, path: string, { mayClaim }: Search): Finding {
  const { launcher, launchedAt, main } = run.record;
  const named = readPidfile(run.launch.dir, path, { process: launcher, at: launchedAt });
  if (!named) return { kind: 'missing', why: `${path} names no running process` };
  const { process, author, current } = named;
  const fits = (): boolean => mayClaim && current && process.pid !== main?.pid && mayName(author, process);
  const why = `${path} names ${describeProcess(process)}, which is not part of this unit`;
  return choose(run, [process], fits) ?? { kind: 'missing', why };
}

/** A name alone proves nothing, so only members are considered, and while it starts, what it may have left behind. */
function byMatch(run: Run, pattern: string, { mayClaim }: Search): Finding {
  const regex = new RegExp(pattern);
  const matches = (process: Sighting): boolean => {
    const args = argumentsOf(process);
    // `sh -c` has the whole start command for an argument.
    return regex.test(args.join(' ')) && !(isWrapper(process) && args.includes('-c'));
  };
  const pool = run.tools.family.living();
  if (mayClaim && run.record.phase === 'starting' && run.exit) pool.push(...strays(run, run.exit.at));
  const chosen = choose(run, pool.filter(matches), (process) => mayName(run.launch.user?.uid ?? 0, process));
  return chosen ?? { kind: 'missing', why: `no process of this unit matches /${pattern}/` };
}

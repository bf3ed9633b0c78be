// Finds which of a unit's processes is the service's main process.

import { runInUnit } from '../commands.ts';
import { allHolders, describePortConflict, findListeners, holdersAmong, isWildcard } from '../processes/listeners.ts';
import { linkOf } from '../processes/proc-files.ts';
import { argumentsOf, describeProcess, isWrapper, parentOf, uidOf } from '../processes/process-info.ts';
import { byAge, findRunning, lookUp, marksOf, type ProcessEntry, processTable } from '../processes/process-table.ts';
import { type Launch, portNumber } from '../run/launch.ts';
import { readPidfile } from '../run/pidfile.ts';
import type { ServiceRun } from '../run/service-run.ts';

const COMMAND_TIMEOUT_MS = 10_000;
/** A daemon's last fork comes at most this long after its last traceable ancestor has ended. */
const ORPHAN_WINDOW_MS = 250;

type LocateResult =
  /** `candidates` are members of the service's tree, oldest first. */
  { kind: 'found'; candidates: ProcessEntry[] } | { kind: 'missing' | 'conflict'; why: string };

interface Search {
  /** A process that shows no descent from the start command may be taken for the service. */
  mayClaim: boolean;
  signal?: AbortSignal;
}

/** The port whose listener is the main process, if the locator works by port. */
function locatorPort(launch: Launch): number | undefined {
  const { locator } = launch.service;
  if (locator.kind === 'port') return portNumber(launch, locator.port);
  return locator.kind === 'auto' ? launch.ports[0]?.port : undefined;
}

export function hasLocator({ service: { locator }, ports }: Launch): boolean {
  return locator.kind === 'auto' ? ports.length > 0 : locator.kind !== 'none';
}

export async function locate(run: ServiceRun, search: Search): Promise<LocateResult> {
  const { locator } = run.launch.service;
  const port = locatorPort(run.launch);
  if (port !== undefined) return byPort(run, port, search);
  if (locator.kind === 'pidfile') return byPidfile(run, locator.path, search);
  if (locator.kind === 'match') return byMatch(run, locator.pattern, search);
  if (locator.kind !== 'command') return { kind: 'missing', why: 'the start command left no process running' };

  const { signal, mayClaim } = search;
  const { stdout } = await runInUnit(locator.command, run.context(), { timeout: COMMAND_TIMEOUT_MS, signal });
  const pids = stdout.split(/\s+/).filter((word) => /^\d+$/.test(word));
  const named = pids.map((pid) => lookUp(Number(pid))).filter((process) => process !== undefined);
  const fits = (process: ProcessEntry): boolean => mayClaim && mayName(run.launch.user?.uid ?? 0, process);
  return choose(run, named, fits) ?? { kind: 'missing', why: "the locator's command names no process of this unit" };
}

/** The member to treat as the main process when no locator picks one. */
export function representative(members: ProcessEntry[]): ProcessEntry | undefined {
  // If all members are wrappers, take the newest that is not a `sleep`.
  const lasting = members.filter(({ name }) => name !== 'sleep');
  return members.find((member) => !isWrapper(member)) ?? lasting.at(-1) ?? members[0];
}

/** Running processes that no tree has claimed, first seen between the start command's beginning and `until`. */
export function unclaimedProcesses(run: ServiceRun, until: number): ProcessEntry[] {
  // On `local`, the agents of other machines start at about the same time.
  const isAgent = (other: ProcessEntry): boolean => argumentsOf(other).includes(process.argv[1] ?? '');
  const inTime = [...processTable().table.values()].filter((other) => other.seenAt <= until);
  return inTime.filter((other) => isUnclaimed(run, other) && findRunning(other) && !isAgent(other));
}

/** The unclaimed orphans that may be the service's daemon. `lostAt` is when the tree's last known member ended. */
export function unclaimedOrphans(run: ServiceRun, lostAt: number): ProcessEntry[] {
  // An orphan goes to process 1, or to an ancestor of the agent that has asked for orphans.
  const reapers = new Set([1]);
  for (let pid = process.ppid; pid > 1 && !reapers.has(pid); pid = processTable().table.get(pid)?.parent ?? 1)
    reapers.add(pid);
  return unclaimedProcesses(run, lostAt + ORPHAN_WINDOW_MS).filter((other) => reapers.has(parentOf(other)));
}

function isUnclaimed(run: ServiceRun, process: ProcessEntry): boolean {
  return !process.owner && byAge(process, run.record.launcher) > 0 && !marksOf(process).marker;
}

/**
 * Whether the user `author` may name this process as the service. The agent signals the process that is named, so a
 * user other than root may name only its own.
 */
function mayName(author: number, process: ProcessEntry): boolean {
  return author === 0 || uidOf(process) === author;
}

/**
 * Picks the processes that are in the service's tree. If none is, claims the unclaimed processes that `fits` accepts.
 */
function choose(
  run: ServiceRun,
  processes: ProcessEntry[],
  fits: (process: ProcessEntry) => boolean,
): LocateResult | undefined {
  const { tree } = run.tools;
  tree.running();
  let candidates = processes.filter((process) => tree.has(process));
  if (candidates.length === 0) {
    candidates = processes.filter((process) => isUnclaimed(run, process) && fits(process));
    for (const process of candidates) tree.claim(process);
    if (candidates.length > 0) run.save({ untraceable: true });
  }
  return candidates.length > 0 ? { kind: 'found', candidates: candidates.sort(byAge) } : undefined;
}

async function byPort(run: ServiceRun, port: number, { mayClaim }: Search): Promise<LocateResult> {
  const { address, sharesHost } = run.launch;
  const missing: LocateResult = { kind: 'missing', why: `nothing listens on ${address}:${port}` };
  const listeners = await findListeners(address, port);
  if (listeners.length === 0) return missing;
  const found = (candidates: ProcessEntry[]): LocateResult => {
    run.record.sockets = listeners.map(({ socket }) => socket);
    return { kind: 'found', candidates };
  };
  const members = run.tools.tree.running();
  const own = holdersAmong(members, listeners);
  if (own.length > 0) return found(own);

  const holders = allHolders(listeners);
  // The port was free before the start command, so its holder may be claimed. But on a shared host a wildcard listener
  // could belong to any machine.
  const inherited = listeners.some(({ socket }) => run.record.sockets.includes(socket));
  const fits = inherited || (mayClaim && !(sharesHost && listeners.some(isWildcard)));
  const chosen = choose(run, holders, (holder) => fits && isUnclaimed(run, holders[0] ?? holder));
  if (chosen?.kind === 'found') return found(chosen.candidates);
  if (holders.length > 0) return { kind: 'conflict', why: describePortConflict(listeners, holders) };

  // A member that has changed its user or gained a capability hides its descriptors from an agent that is not root.
  const opaque = members.filter((member) => !linkOf(member.pid, 'cwd') && !isWrapper(member) && lookUp(member.pid));
  if (opaque.length > 0) return found(opaque);
  const stillThere = (await findListeners(address, port)).some(({ socket }) => socket === listeners[0]?.socket);
  const hidden = stillThere && allHolders(listeners).length === 0;
  return hidden ? { kind: 'conflict', why: describePortConflict(listeners, []) } : missing;
}

function byPidfile(run: ServiceRun, path: string, { mayClaim }: Search): LocateResult {
  const { launcher, launchedAt, main } = run.record;
  const named = readPidfile(run.launch.dir, path, { process: launcher, at: launchedAt });
  if (!named) return { kind: 'missing', why: `${path} names no running process` };
  const { process, author, current } = named;
  const fits = (): boolean => mayClaim && current && process.pid !== main?.pid && mayName(author, process);
  const why = `${path} names ${describeProcess(process)}, which is not part of this unit`;
  return choose(run, [process], fits) ?? { kind: 'missing', why };
}

/**
 * Matches command lines. A match alone proves nothing, so only members count, and during a start the orphans that the
 * start command may have left.
 */
function byMatch(run: ServiceRun, pattern: string, { mayClaim }: Search): LocateResult {
  const regex = new RegExp(pattern);
  const matches = (process: ProcessEntry): boolean => {
    const args = argumentsOf(process);
    // `sh -c` has the whole start command for an argument.
    return regex.test(args.join(' ')) && !(isWrapper(process) && args.includes('-c'));
  };
  const pool = run.tools.tree.running();
  if (mayClaim && run.record.phase === 'starting' && run.exit) pool.push(...unclaimedOrphans(run, run.exit.at));
  const chosen = choose(run, pool.filter(matches), (process) => mayName(run.launch.user?.uid ?? 0, process));
  return chosen ?? { kind: 'missing', why: `no process of this unit matches /${pattern}/` };
}

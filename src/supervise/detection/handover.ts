// When the main process ends, another may have taken its place: a new master, or a process that a watchdog respawned.

import { describeProcess, isForkedCopy, isWrapper, parentOf } from '../processes/process-info.ts';
import { findRunning, lookUp, type ProcessEntry } from '../processes/process-table.ts';
import { describeExit, type Exit, signalOf } from '../run/launcher.ts';
import type { MainProcess, ServiceRun } from '../run/service-run.ts';
import { pollInterval, sleep } from '../waiting.ts';
import { locate, representative } from './locators.ts';
import { SETTLING_MS } from './readiness.ts';

/**
 * How long the surviving processes have to produce a successor. With one poll's delay, a death is still reported within
 * a second.
 */
const GRACE_PERIOD_MS = 400;
/** The grace period while a newly started process may be on its way to becoming the successor. */
const LONG_GRACE_PERIOD_MS = 10_000;
/** A successor may have been started this long before its predecessor was last seen. */
const HEAD_START_MS = 1000;
/** The signals with which a new master may end the old one. They do not indicate a crash. */
const SHUTDOWN_SIGNALS = ['SIGTERM', 'SIGINT', 'SIGQUIT', 'SIGHUP'];

/**
 * The start command's exit, if the command ended together with the main process and so tells how that process ended.
 */
function sharedExit({ exit, mainSeen }: ServiceRun): Exit | undefined {
  return exit && mainSeen && exit.at >= mainSeen.to ? exit : undefined;
}

/**
 * Whether the main process has certainly crashed. If it was never located, a bad exit status may be only a helper's.
 */
function hasCrashed(run: ServiceRun, main: MainProcess): boolean {
  const exit = sharedExit(run);
  if (!exit) return false;
  const signal = signalOf(exit);
  return signal ? !SHUTDOWN_SIGNALS.includes(signal) : exit.code !== 0 && main.located;
}

/** Leaves out the dead master's forked workers, which keep its socket open but are not successors. */
function withoutWorkers(processes: ProcessEntry[], run: ServiceRun, main: MainProcess): ProcessEntry[] {
  if (sharedExit(run)?.code === 0) return processes;
  const isOrphan = (each: ProcessEntry): boolean => lookUp(parentOf(each))?.owner !== run.tools.tree.marker;
  const copies = processes.filter((each) => each.session === main.session && isForkedCopy(each) && isOrphan(each));
  const servedBeside = copies.some(({ seenAt }) => seenAt + SETTLING_MS / 2 <= (run.mainSeen?.to ?? Infinity));
  return servedBeside ? processes.filter((each) => !copies.includes(each)) : processes;
}

async function locateSuccessor(
  run: ServiceRun,
  main: MainProcess,
  signal: AbortSignal,
): Promise<ProcessEntry | undefined> {
  // A pid file names the successor outright. Otherwise claim only while this agent has been watching, because a foreign
  // process may have taken the port while no agent ran.
  const named = run.launch.service.locator.kind === 'pidfile';
  const mayClaim = named || (run.record.untraceable && run.mainSeen !== undefined);
  const result = await locate(run, { mayClaim, signal });
  if (result.kind !== 'found') return undefined;
  return (named ? result.candidates : withoutWorkers(result.candidates, run, main))[0];
}

/** How long to wait for a successor, given the processes that survive. */
function gracePeriodFor(survivors: ProcessEntry[], run: ServiceRun, main: MainProcess): number {
  const since = run.mainSeen ? Math.max(run.mainSeen.from, run.mainSeen.to - HEAD_START_MS) : Infinity;
  const newcomers = withoutWorkers(survivors, run, main).filter((each) => each.seenAt > since && !isWrapper(each));
  if (newcomers.length > 0) return LONG_GRACE_PERIOD_MS;
  // The agent hears of its own child's end a moment after the process is gone.
  const exitIsDue = !run.adopted && !run.exit;
  return survivors.length > 0 || run.record.untraceable || exitIsDue ? GRACE_PERIOD_MS : 0;
}

/**
 * Records the main process's successor, or returns the cause of death. `onDelay` is called while the service is down
 * and a successor may still come.
 */
export async function findSuccessor(
  run: ServiceRun,
  main: MainProcess,
  onDelay: () => void,
  signal: AbortSignal,
): Promise<string | undefined> {
  const start = performance.now();
  while (!hasCrashed(run, main)) {
    const waited = performance.now() - start;
    const located = await locateSuccessor(run, main, signal);
    const survivors = run.tools.tree.running();
    const successor = located ?? (main.located ? undefined : representative(survivors));
    if (successor) {
      // Wait briefly: a wrapper may be about to report a crash, and the successor's own workers must be seen beside it.
      await sleep(SETTLING_MS, signal);
      if (hasCrashed(run, main) || !findRunning(successor)) continue;
      run.setMain(successor, successor === located);
      return undefined;
    }
    if (waited >= gracePeriodFor(survivors, run, main)) break;
    if (waited >= GRACE_PERIOD_MS) onDelay();
    await run.wakeup.wait(pollInterval(waited), signal);
  }
  return describeDeath(run, main);
}

function describeDeath(run: ServiceRun, main: MainProcess): string {
  const name = describeProcess(main);
  const exit = sharedExit(run);
  if (!exit) return run.mainSeen ? `${name} ended` : `${name} ended while no agent ran`;
  // A pipeline or a script may exit with 0 although the service in it crashed.
  if (exit.code === 0 && main.pid !== run.record.launcher.pid)
    return `${name} ended, and the start command ${describeExit(exit)}`;
  return `${name} ${describeExit(exit)}`;
}

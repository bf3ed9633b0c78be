// When the service's process ends, another may have taken its place: a new master, or what a watchdog respawned.

import { describeProcess, isForkedCopy, isWrapper, parentOf } from '../processes/process-info.ts';
import { findAgain, lookUp, type Sighting } from '../processes/process-table.ts';
import { describeExit, type Exit, signalOf } from '../run/launcher.ts';
import type { Main, Run } from '../run/service-run.ts';
import { pollInterval, sleep } from '../waiting.ts';
import { locate, spokesman } from './locators.ts';
import { SETTLING_TIME } from './readiness.ts';

/** How long survivors have to show a successor. With a round's delay, a death is still told within a second. */
const GRACE = 400;
/** The same, while a newly started process may be on its way to becoming one. */
const LONG_GRACE = 10_000;
/** A successor may have been started this long before its predecessor was last seen. */
const HEAD_START = 1000;
/** A new master may dismiss the old one with any of these. */
const POLITE_SIGNALS = ['SIGTERM', 'SIGINT', 'SIGQUIT', 'SIGHUP'];

/** The start command's end, if it came with the service's own and so tells how that ended. */
function sharedExit({ exit, tenure }: Run): Exit | undefined {
  return exit && tenure && exit.at >= tenure.to ? exit : undefined;
}

/** Where nothing was located, a bad status may be a mere helper's. */
function hasCrashed(run: Run, main: Main): boolean {
  const exit = sharedExit(run);
  if (!exit) return false;
  const signal = signalOf(exit);
  return signal ? !POLITE_SIGNALS.includes(signal) : exit.code !== 0 && main.located;
}

/** Workers keep their master's socket open after its death. They are survivors, not heirs. */
function withoutWorkers(processes: Sighting[], run: Run, main: Main): Sighting[] {
  if (sharedExit(run)?.code === 0) return processes;
  const isOrphan = (each: Sighting): boolean => lookUp(parentOf(each))?.owner !== run.tools.family.marker;
  const copies = processes.filter((each) => each.session === main.session && isForkedCopy(each) && isOrphan(each));
  const servedBeside = copies.some(({ seenAt }) => seenAt + SETTLING_TIME / 2 <= (run.tenure?.to ?? Infinity));
  return servedBeside ? processes.filter((each) => !copies.includes(each)) : processes;
}

async function locateHeir(run: Run, main: Main, signal: AbortSignal): Promise<Sighting | undefined> {
  // A pid file speaks for itself. Otherwise, what happened while no agent watched may be a stranger's work.
  const named = run.launch.service.locator.kind === 'pidfile';
  const mayClaim = named || (run.record.untraceable && run.tenure !== undefined);
  const finding = await locate(run, { mayClaim, signal });
  if (finding.kind !== 'found') return undefined;
  return (named ? finding.candidates : withoutWorkers(finding.candidates, run, main))[0];
}

function patienceFor(survivors: Sighting[], run: Run, main: Main): number {
  const since = run.tenure ? Math.max(run.tenure.from, run.tenure.to - HEAD_START) : Infinity;
  const newcomers = withoutWorkers(survivors, run, main).filter((each) => each.seenAt > since && !isWrapper(each));
  if (newcomers.length > 0) return LONG_GRACE;
  // The agent hears of its own child's end a moment after the process is gone.
  const exitIsDue = !run.adopted && !run.exit;
  return survivors.length > 0 || run.record.untraceable || exitIsDue ? GRACE : 0;
}

/** Records the successor, or gives the cause of death. `onDelay` says that it does not serve, though it yet may. */
export async function findSuccessor(
  run: Run,
  main: Main,
  onDelay: () => void,
  signal: AbortSignal,
): Promise<string | undefined> {
  const start = performance.now();
  while (!hasCrashed(run, main)) {
    const waited = performance.now() - start;
    const located = await locateHeir(run, main, signal);
    const survivors = run.tools.family.living();
    const heir = located ?? (main.located ? undefined : spokesman(survivors));
    if (heir) {
      // A wrapper may be about to tell of a crash, and the heir's own workers must be seen beside it.
      await sleep(SETTLING_TIME, signal);
      if (hasCrashed(run, main) || !findAgain(heir)) continue;
      run.setMain(heir, heir === located);
      return undefined;
    }
    if (waited >= patienceFor(survivors, run, main)) break;
    if (waited >= GRACE) onDelay();
    await run.bell.wait(pollInterval(waited), signal);
  }
  const exit = sharedExit(run);
  // A pipeline or a script may well succeed though the service in it crashed.
  if (exit?.code === 0 && main.pid !== run.record.launcher.pid)
    return `${describeProcess(main)} ended, and the start command ${describeExit(exit)}`;
  return `${describeProcess(main)} ${exit ? describeExit(exit) : run.tenure ? 'ended' : 'ended while no agent ran'}`;
}

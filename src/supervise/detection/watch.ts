// Detects when a ready service has died, from its processes and its `alive` probe.

import type { ServiceSettings } from '../../model/blueprint/workload.ts';
import { messageOf } from '../../model/errors.ts';
import { bookmarkFor } from '../log/search.ts';
import { LivenessCheck, onEachPoll } from '../processes/liveness.ts';
import { describeProcess, isWrapper } from '../processes/process-info.ts';
import { findRunning } from '../processes/process-table.ts';
import { describeExit } from '../run/launcher.ts';
import type { MainProcess, ServiceRun } from '../run/service-run.ts';
import { sleep } from '../waiting.ts';
import { findSuccessor } from './handover.ts';
import { idlesForever } from './idle-wrapper.ts';
import { hasLocator, locate, representative } from './locators.ts';
import { checkFor } from './probes.ts';

const MIN_PROBE_TIMEOUT_MS = 2000;
const FIRST_RETRY_MS = 200;

type Alive = NonNullable<ServiceSettings['alive']>;

export interface WatchEvents {
  /** The service is up, perhaps with a new main process. */
  onServing(): void;
  /** The main process has ended, and a successor seems to be starting. */
  onAwaitingSuccessor(message: string): void;
  onWarning(message: string): void;
}

/** Resolves with the cause when the service has died. */
export async function untilDeath(run: ServiceRun, events: WatchEvents, signal: AbortSignal): Promise<string> {
  signal.throwIfAborted();
  const over = new AbortController();
  const abort = (): void => over.abort(signal.reason);
  signal.addEventListener('abort', abort);
  const watches = [watchProcesses(run, events, over.signal)];
  if (run.launch.service.alive) watches.push(watchProbe(run, run.launch.service.alive, over.signal));
  try {
    return await Promise.race(watches);
  } finally {
    signal.removeEventListener('abort', abort);
    over.abort(signal.reason ?? 'over');
    await Promise.allSettled(watches);
  }
}

async function watchProbe(run: ServiceRun, alive: Alive, signal: AbortSignal): Promise<string> {
  const check = checkFor(alive.probe, run, bookmarkFor(alive.probe, run.launch.dir, run.tools.log));
  for (let failures = 0; ; ) {
    await sleep(alive.every, signal);
    const why = await check(Math.max(alive.every, MIN_PROBE_TIMEOUT_MS), signal).catch(messageOf);
    signal.throwIfAborted();
    run.probeResults.alive = { at: Date.now(), why };
    failures = why === undefined ? 0 : failures + 1;
    if (failures >= alive.failures)
      return `the alive probe failed ${failures === 1 ? 'once' : `${failures} times`}: ${why}`;
  }
}

async function watchProcesses(run: ServiceRun, events: WatchEvents, signal: AbortSignal): Promise<string> {
  for (;;) {
    const { main } = run.record;
    if (!main || findRunning(main) || run.launch.service.locator.kind === 'none') events.onServing();
    await followMain(run, events, signal);
    if (main && main === run.record.main) {
      const onDelay = (): void =>
        events.onAwaitingSuccessor(`${describeProcess(main)} ended; waiting for its successor`);
      const lastSeen = run.mainSeen?.to;
      const death = await findSuccessor(run, main, onDelay, signal);
      if (death) return death;
      if (!run.record.main?.located && !main.located && onlyIdleWrapperIsLeft(run, main, lastSeen)) {
        return `${describeProcess(main)} ended, and left only a sleeping wrapper`;
      }
    }
  }
}

/** Whether all that is left is a script that will sleep for ever. */
function onlyIdleWrapperIsLeft(run: ServiceRun, former: MainProcess, lastSeen: number | undefined): boolean {
  const members = run.tools.tree.running();
  return former.works && members.every(isWrapper) && idlesForever(members, lastSeen);
}

/** Follows the process tree until the main process ends or a better candidate replaces it. */
async function followMain(run: ServiceRun, events: WatchEvents, signal: AbortSignal): Promise<void> {
  const { main } = run.record;
  const { tree } = run.tools;
  const watched = run.launch.service.locator.kind !== 'none';
  const liveness = main && new LivenessCheck(main);
  let grown = false;
  const isRunning = (): boolean => {
    if (!liveness?.isRunning()) return false;
    run.sawMain();
    return true;
  };
  const stopPolling = onEachPoll(() => {
    if (tree.follow()) grown = true;
    if (grown || (watched && !isRunning())) run.wakeup.wake();
  });
  try {
    // If the port was not yet open when the service became ready, look for its listener again, with back-off.
    let retry = main?.located || !hasLocator(run.launch) ? Infinity : FIRST_RETRY_MS;
    let warned = false;
    while (!watched || isRunning()) {
      if (grown) {
        grown = false;
        run.save();
      }
      if (main && !main.located && (await promote(run, main, retry < Infinity, signal))) break;
      if (run.exit && run.exit.code !== 0 && !warned) {
        warned = true;
        events.onWarning(`the start command ${describeExit(run.exit)}, but the service still runs`);
      }
      await run.wakeup.wait(retry, signal);
      retry *= 2;
    }
  } finally {
    stopPolling();
    liveness?.close();
  }
}

/**
 * Replaces a main process that was never located: with the locator's result, or, for a wrapper, with the program that
 * it has since started. True if the main process changed.
 */
async function promote(run: ServiceRun, main: MainProcess, byLocator: boolean, signal: AbortSignal): Promise<boolean> {
  const result = byLocator ? await locate(run, { mayClaim: false, signal }) : undefined;
  const listener = result?.kind === 'found' ? result.candidates[0] : undefined;
  if (listener) run.setMain(listener, true);
  if (listener || main.works) return listener !== undefined;
  const members = run.tools.tree.running();
  const program = representative(members);
  // A script that runs one job after another is itself the service, unless it now sleeps for ever.
  if (!program || isWrapper(program) || !idlesForever(members)) return false;
  run.setMain(program, false);
  return true;
}

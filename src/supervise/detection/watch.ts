// Stop detection.

import type { ServiceSettings } from '../../model/blueprint/workload.ts';
import { messageOf } from '../../model/errors.ts';
import { bookmarkFor } from '../log/search.ts';
import { joinRounds, Pulse } from '../processes/liveness.ts';
import { describeProcess, isWrapper } from '../processes/process-info.ts';
import { findAgain } from '../processes/process-table.ts';
import { describeExit } from '../run/launcher.ts';
import type { Main, Run } from '../run/service-run.ts';
import { sleep } from '../waiting.ts';
import { findSuccessor } from './handover.ts';
import { idlesForGood } from './idle-wrapper.ts';
import { hasLocator, locate, spokesman } from './locators.ts';
import { checkFor } from './probes.ts';

const LEAST_PROBE_TIMEOUT = 2000;
const FIRST_RETRY = 200;

type Alive = NonNullable<ServiceSettings['alive']>;

export interface WatchEvents {
  /** It serves, perhaps as another process than before. */
  onServing(): void;
  /** Its process is gone, and a successor seems to be starting. */
  onVacant(message: string): void;
  onWarning(message: string): void;
}

/** Resolves with the cause when the service has died. */
export async function untilDeath(run: Run, events: WatchEvents, signal: AbortSignal): Promise<string> {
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

async function watchProbe(run: Run, alive: Alive, signal: AbortSignal): Promise<string> {
  const check = checkFor(alive.probe, run, bookmarkFor(alive.probe, run.launch.dir, run.tools.log));
  for (let failures = 0; ; ) {
    await sleep(alive.every, signal);
    const why = await check(Math.max(alive.every, LEAST_PROBE_TIMEOUT), signal).catch(messageOf);
    signal.throwIfAborted();
    run.verdicts.alive = { at: Date.now(), why };
    failures = why === undefined ? 0 : failures + 1;
    if (failures >= alive.failures)
      return `the alive probe failed ${failures === 1 ? 'once' : `${failures} times`}: ${why}`;
  }
}

async function watchProcesses(run: Run, events: WatchEvents, signal: AbortSignal): Promise<string> {
  for (;;) {
    const { main } = run.record;
    if (!main || findAgain(main) || run.launch.service.locator.kind === 'none') events.onServing();
    await holdOffice(run, events, signal);
    if (main && main === run.record.main) {
      const onDelay = (): void => events.onVacant(`${describeProcess(main)} ended; waiting for its successor`);
      const lastSeen = run.tenure?.to;
      const death = await findSuccessor(run, main, onDelay, signal);
      if (death) return death;
      if (!run.record.main?.located && !main.located && isHollow(run, main, lastSeen)) {
        return `${describeProcess(main)} ended, and left only a sleeping wrapper`;
      }
    }
  }
}

/** Whether all that is left is a script that will sleep for ever. */
function isHollow(run: Run, former: Main, lastSeen: number | undefined): boolean {
  const members = run.tools.family.living();
  return former.works && members.every(isWrapper) && idlesForGood(members, lastSeen);
}

/** Follows the family until its main process ends or a better one is found. */
async function holdOffice(run: Run, events: WatchEvents, signal: AbortSignal): Promise<void> {
  const { main } = run.record;
  const { family } = run.tools;
  const watched = run.launch.service.locator.kind !== 'none';
  const pulse = main && new Pulse(main);
  let grown = false;
  const beats = (): boolean => {
    if (!pulse?.beats()) return false;
    run.sawMain();
    return true;
  };
  const leave = joinRounds(() => {
    if (family.follow()) grown = true;
    if (grown || (watched && !beats())) run.bell.ring();
  });
  try {
    // A port that was not yet open when it became ready is looked for again, ever more rarely.
    let retry = main?.located || !hasLocator(run.launch) ? Infinity : FIRST_RETRY;
    let warned = false;
    while (!watched || beats()) {
      if (grown) {
        grown = false;
        run.save();
      }
      if (main && !main.located && (await promote(run, main, retry < Infinity, signal))) break;
      if (run.exit && run.exit.code !== 0 && !warned) {
        warned = true;
        events.onWarning(`the start command ${describeExit(run.exit)}, but the service still runs`);
      }
      await run.bell.wait(retry, signal);
      retry *= 2;
    }
  } finally {
    leave();
    pulse?.close();
  }
}

/** Replaces a stopgap with the port's listener, or a wrapper with the program that it has since started. */
async function promote(run: Run, main: Main, byLocator: boolean, signal: AbortSignal): Promise<boolean> {
  const finding = byLocator ? await locate(run, { mayClaim: false, signal }) : undefined;
  const listener = finding?.kind === 'found' ? finding.candidates[0] : undefined;
  if (listener) run.setMain(listener, true);
  if (listener || main.works) return listener !== undefined;
  const members = run.tools.family.living();
  const program = spokesman(members);
  // A script that runs one job after another is itself the service, unless it has gone to sleep for good.
  if (!program || isWrapper(program) || !idlesForGood(members)) return false;
  run.setMain(program, false);
  return true;
}

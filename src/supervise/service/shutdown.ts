import { messageOf } from '../../model/errors.ts';
import { runStep } from '../commands.ts';
import { locate } from '../detection/locators.ts';
import { findRunning } from '../processes/process-table.ts';
import { removeStalePidfile } from '../run/pidfile.ts';
import type { ServiceRun } from '../run/service-run.ts';
import { pollUntil } from '../waiting.ts';

/** The least time between TERM and KILL for processes that the stop command leaves running. */
const MIN_GRACE_PERIOD_MS = 1000;

/** Ends every process of a run, with the stop hooks before and after. A shutdown cannot be interrupted. */
export async function shutDown(run: ServiceRun): Promise<void> {
  const { tree, helperTree } = run.tools;
  const { stop, stopTimeout, locator } = run.launch.service;
  const { main, phase } = run.record;
  const isRunning = (): boolean => (main?.located ? findRunning(main) !== undefined : tree.running().length > 0);
  // With the locator `none`, the service may be running without any process in its tree.
  const mayBeRunning = (): boolean => locator.kind === 'none' || isRunning();

  // An untraceable daemon may hold the port although it never became ready. Locating it adds it to the tree.
  if (!main) await succeeds(run, () => locate(run, { mayClaim: true }));
  if (phase === 'stopping' && mayBeRunning()) await succeeds(run, () => run.hook('pre-stop'));
  let gracePeriod = stopTimeout;
  if (stop && mayBeRunning()) {
    const deadline = performance.now() + stopTimeout;
    const step = (): Promise<void> => runStep('the stop command', { run: stop, timeout: stopTimeout }, run.context());
    if (await succeeds(run, step)) await pollUntil(() => !isRunning(), deadline - performance.now());
    gracePeriod = Math.max(deadline - performance.now(), Math.min(stopTimeout, MIN_GRACE_PERIOD_MS));
  }
  await tree.end(gracePeriod, main);
  if (main) await succeeds(run, () => removeStalePidfile(run.launch, main.pid));
  await succeeds(run, () => run.hook('post-stop'));
  await helperTree.end(stopTimeout);
}

/** Runs a step of the shutdown. A failure is only logged, because nothing may keep the service from stopping. */
async function succeeds(run: ServiceRun, step: () => unknown): Promise<boolean> {
  try {
    await step();
    return true;
  } catch (error) {
    run.tools.log.note(messageOf(error));
    return false;
  }
}

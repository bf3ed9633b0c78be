import { messageOf } from '../../model/errors.ts';
import { runStep } from '../commands.ts';
import { locate } from '../detection/locators.ts';
import { findAgain } from '../processes/process-table.ts';
import { removeStalePidfile } from '../run/pidfile.ts';
import type { Run } from '../run/service-run.ts';
import { pollUntil } from '../waiting.ts';

/** What the stop command leaves behind gets at least this long to heed TERM. */
const LEAST_PATIENCE = 1000;

/** Ends every process of a run, with the hooks around it. Once begun it is not interrupted. */
export async function shutDown(run: Run): Promise<void> {
  const { family, helpers } = run.tools;
  const { stop, stopTimeout, locator } = run.launch.service;
  const { main, phase } = run.record;
  const isRunning = (): boolean => (main?.located ? findAgain(main) !== undefined : family.living().length > 0);
  // With no locator, what is to be stopped may be no process of ours at all.
  const mayBeRunning = (): boolean => locator.kind === 'none' || isRunning();

  // A daemon that left no trace may hold the port, though it never became ready.
  if (!main) await succeeds(run, () => locate(run, { mayClaim: true }));
  if (phase === 'stopping' && mayBeRunning()) await succeeds(run, () => run.hook('pre-stop'));
  let patience = stopTimeout;
  if (stop && mayBeRunning()) {
    const deadline = performance.now() + stopTimeout;
    const step = (): Promise<void> => runStep('the stop command', { run: stop, timeout: stopTimeout }, run.context());
    if (await succeeds(run, step)) await pollUntil(() => !isRunning(), deadline - performance.now());
    patience = Math.max(deadline - performance.now(), Math.min(stopTimeout, LEAST_PATIENCE));
  }
  await family.end(patience, main);
  if (main) await succeeds(run, () => removeStalePidfile(run.launch, main.pid));
  await succeeds(run, () => run.hook('post-stop'));
  await helpers.end(stopTimeout);
}

/** No failure of a step may keep the service from stopping, so it is only noted. */
async function succeeds(run: Run, step: () => unknown): Promise<boolean> {
  try {
    await step();
    return true;
  } catch (error) {
    run.tools.log.note(messageOf(error));
    return false;
  }
}

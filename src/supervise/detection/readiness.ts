// Detects when a starting service is ready, or has failed to start.

import type { Probe } from '../../model/blueprint/workload.ts';
import { BilletError } from '../../model/errors.ts';
import { formatDuration } from '../../model/util/duration.ts';
import { findListenersAnywhere, holdersAmong, isWildcard } from '../processes/listeners.ts';
import { findRunning } from '../processes/process-table.ts';
import type { Launch } from '../run/launch.ts';
import { describeExit } from '../run/launcher.ts';
import { namesDeadProcess } from '../run/pidfile.ts';
import type { ServiceRun } from '../run/service-run.ts';
import { pollInterval, sleep } from '../waiting.ts';
import { hasLocator, locate, representative, unclaimedOrphans, unclaimedProcesses } from './locators.ts';
import { checkFor } from './probes.ts';

/** With nothing to probe, a service is ready once it has stayed up this long. */
const MIN_UPTIME_MS = 500;
/** A start that takes longer than this reports what it is waiting for. */
const SLOW_START_MS = 3000;
const PROBE_TIMEOUT_MS = 30_000;
/** How long to wait, once no process is left, for another server such as systemd to start one for the unit. */
const EXTERNAL_START_TIMEOUT_MS = 2000;
/** A process that shares its socket and lasts this long is a master, and not an intermediate fork of a daemon. */
export const SETTLING_MS = 60;
/** The least interval between runs of a probe or locator command, which costs far more than trying a port. */
const MIN_COMMAND_INTERVAL_MS = 50;

export function readyProbe({ service, ports: [first] }: Launch): Probe | undefined {
  return service.ready.probe ?? (first && { kind: 'port', port: first.name });
}

/** Resolves once the probe has passed and the service is located. Throws if that can no longer happen. */
export async function untilReady(run: ServiceRun, onDelay: (why: string) => void, signal: AbortSignal): Promise<void> {
  const { ready, locator, detaches } = run.launch.service;
  const probe = readyProbe(run.launch);
  const check = probe && checkFor(probe, run, run.record.bookmark);
  const minInterval = probe?.kind === 'command' || locator.kind === 'command' ? MIN_COMMAND_INTERVAL_MS : 0;
  const start = performance.now();
  const failure = (why: string): BilletError => new BilletError('failed', why, run.output());
  const isNothingLeft = followStart(run, signal);
  let passed = false;
  let why: string | undefined;

  await run.wakeup.wait(pollInterval(0), signal);
  for (;;) {
    const waited = performance.now() - start;
    const nothingIsLeft = await isNothingLeft();
    if (detaches && !run.exit && !run.adopted) why = 'the start command has not returned';
    else if (!passed) {
      const timeout = Math.round(Math.min(PROBE_TIMEOUT_MS, Math.max(ready.timeout - waited, 1000)));
      why = check ? await check(timeout, signal) : undefined;
      run.probeResults.ready = { at: Date.now(), why };
      passed = check ? why === undefined : waited >= Math.min(MIN_UPTIME_MS, ready.timeout);
    }
    if (passed && !run.exit?.code) why = await findMain(run, probe, signal);
    if (run.exit && run.exit.code !== 0) throw failure(`the start command ${describeExit(run.exit)}`);
    if (passed && why === undefined) return;
    if (nothingIsLeft) throw failure(`the start command left no process running${why && check ? ` (${why})` : ''}`);
    if (waited >= ready.timeout) {
      throw failure(`it was not ready within ${formatDuration(ready.timeout)}: ${why}${await addressHint(run)}`);
    }
    if (why && waited >= SLOW_START_MS) onDelay(why);
    await run.wakeup.wait(Math.max(pollInterval(waited), minInterval), signal);
  }
}

/**
 * Follows the process tree during a start. Returns a function that says whether nothing is left that could become
 * ready.
 */
function followStart(run: ServiceRun, signal: AbortSignal): () => Promise<boolean> {
  const { tree } = run.tools;
  let lostAt: number | undefined;
  let overAt: number | undefined;
  let leftDaemon = false;
  return async () => {
    const running = tree.running();
    if (running.length === 0 && (await locate(run, { mayClaim: true, signal })).kind === 'found') return false;
    const recorded = new Set(run.record.members.map(({ pid }) => pid));
    if (running.some(({ pid }) => !recorded.has(pid))) run.save();
    leftDaemon ||= run.exit !== undefined && running.length > 0;
    lostAt = running.length > 0 ? undefined : (lostAt ?? performance.now());
    const { detaches, locator } = run.launch.service;
    // The service is dead, and not just slow, if a detaching start command has returned or the pid file names a dead
    // process.
    const isOver =
      run.exit && lostAt !== undefined && (detaches ? locator.kind !== 'none' : namesDeadProcess(run.launch));
    overAt = isOver ? (overAt ?? performance.now()) : undefined;
    if (overAt !== undefined && performance.now() - overAt > EXTERNAL_START_TIMEOUT_MS) return true;
    // With an explicit locator, the service may appear without descending from the start command, so keep waiting.
    if (lostAt === undefined || (locator.kind !== 'auto' && !run.adopted)) return false;
    if (!hasLocator(run.launch)) return run.exit !== undefined || run.adopted;
    if (performance.now() - lostAt <= EXTERNAL_START_TIMEOUT_MS) return false;
    // Keep waiting while any process might be the daemon: after a failed start it would take the port as a foreign
    // process.
    return (
      (leftDaemon || run.adopted
        ? unclaimedOrphans(run, lostAt)
        : unclaimedProcesses(run, lostAt + EXTERNAL_START_TIMEOUT_MS)
      ).length === 0
    );
  };
}

/** Records the main process, or returns the reason why there is none yet. */
async function findMain(run: ServiceRun, probe: Probe | undefined, signal: AbortSignal): Promise<string | undefined> {
  const { kind } = run.launch.service.locator;
  const result = await locate(run, { mayClaim: true, signal });
  if (result.kind === 'conflict') throw new BilletError('conflict', result.why, run.output());
  if (result.kind === 'found') {
    const [oldest, ...others] = result.candidates;
    if (others.length > 0) await sleep(SETTLING_MS, signal);
    const main = oldest && findRunning(oldest);
    if (main) run.setMain(main, true);
    return main ? undefined : 'its process has just ended';
  }
  if (kind !== 'auto' && kind !== 'none') return result.why;
  if (probe?.kind === 'port' || probe?.kind === 'http') {
    // The process that answered the probe may have died since, and a wrapper must not be taken for it.
    const gone = await checkFor({ kind: 'port', port: probe.port }, run, null)(PROBE_TIMEOUT_MS, signal);
    if (gone) return gone;
  }
  // No locator found a process, but the service's port may be UDP or may open later.
  const main = representative(run.tools.tree.running());
  if (main) run.setMain(main, false);
  return main || kind === 'none' ? undefined : result.why;
}

/** A hint for a service that listens on the wrong address, the commonest reason why one runs and never answers. */
async function addressHint(run: ServiceRun): Promise<string> {
  const { address, ports } = run.launch;
  const members = run.tools.tree.running();
  for (const { port } of ports) {
    const listeners = await findListenersAnywhere(port);
    const own = listeners.filter((listener) => holdersAmong(members, [listener]).length > 0);
    if (own[0] && !own.some((listener) => listener.address === address || isWildcard(listener))) {
      return `; it listens on ${own[0].address}, so make it bind $BILLET_ADDRESS`;
    }
  }
  return '';
}

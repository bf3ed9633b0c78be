// Start detection.

import type { Probe } from '../../model/blueprint/workload.ts';
import { BilletError } from '../../model/errors.ts';
import { findListenersAnywhere, holdersAmong, isWildcard } from '../processes/listeners.ts';
import { findAgain } from '../processes/process-table.ts';
import type { Launch } from '../run/launch.ts';
import { describeExit } from '../run/launcher.ts';
import { namesTheDead } from '../run/pidfile.ts';
import type { Run } from '../run/service-run.ts';
import { formatDuration, pollInterval, sleep } from '../waiting.ts';
import { hasLocator, locate, spokesman, strays, unexplained } from './locators.ts';
import { checkFor } from './probes.ts';

/** With nothing to probe, a service is ready once it has stayed up this long. */
const MOMENT = 500;
/** A start that takes longer says what it is waiting for. */
const SLOW = 3000;
const PROBE_TIMEOUT = 30_000;
/** With no process left to follow, how long another server may take to begin one on the unit's behalf. */
const HANDOVER_TIME = 2000;
/** A process that shares its socket and lasts this long is a master, not a step in becoming a daemon. */
export const SETTLING_TIME = 60;
/** Commands cost too much to be run as often as a port is tried. */
const COMMAND_INTERVAL = 50;

export function readyProbe({ service, ports: [first] }: Launch): Probe | undefined {
  return service.ready.probe ?? (first && { kind: 'port', port: first.name });
}

/** Resolves once the probe has passed and the service is located. Throws if that can no longer happen. */
export async function untilReady(run: Run, onDelay: (why: string) => void, signal: AbortSignal): Promise<void> {
  const { ready, locator, detaches } = run.launch.service;
  const probe = readyProbe(run.launch);
  const check = probe && checkFor(probe, run, run.record.bookmark);
  const leastInterval = probe?.kind === 'command' || locator.kind === 'command' ? COMMAND_INTERVAL : 0;
  const start = performance.now();
  const failure = (why: string): BilletError => new BilletError('failed', why, run.output());
  const isAbandoned = watchForAbandonment(run, signal);
  let passed = false;
  let why: string | undefined;

  await run.bell.wait(pollInterval(0), signal);
  for (;;) {
    const waited = performance.now() - start;
    const abandoned = await isAbandoned();
    if (detaches && !run.exit && !run.adopted) why = 'the start command has not returned';
    else if (!passed) {
      const timeout = Math.round(Math.min(PROBE_TIMEOUT, Math.max(ready.timeout - waited, 1000)));
      why = check ? await check(timeout, signal) : undefined;
      run.verdicts.ready = { at: Date.now(), why };
      passed = check ? why === undefined : waited >= Math.min(MOMENT, ready.timeout);
    }
    if (passed && !run.exit?.code) why = await findMain(run, probe, signal);
    if (run.exit && run.exit.code !== 0) throw failure(`the start command ${describeExit(run.exit)}`);
    if (passed && why === undefined) return;
    if (abandoned) throw failure(`the start command left no process running${why && check ? ` (${why})` : ''}`);
    if (waited >= ready.timeout) {
      throw failure(`it was not ready within ${formatDuration(ready.timeout)}: ${why}${await addressHint(run)}`);
    }
    if (why && waited >= SLOW) onDelay(why);
    await run.bell.wait(Math.max(pollInterval(waited), leastInterval), signal);
  }
}

/** Follows the family while it starts. Gives a function that says whether nothing is left that could become ready. */
function watchForAbandonment(run: Run, signal: AbortSignal): () => Promise<boolean> {
  const { family } = run.tools;
  let lostAt: number | undefined;
  let overAt: number | undefined;
  let leftDaemon = false;
  return async () => {
    const living = family.living();
    if (living.length === 0 && (await locate(run, { mayClaim: true, signal })).kind === 'found') return false;
    const recorded = new Set(run.record.members.map(({ pid }) => pid));
    if (living.some(({ pid }) => !recorded.has(pid))) run.save();
    leftDaemon ||= run.exit !== undefined && living.length > 0;
    lostAt = living.length > 0 ? undefined : (lostAt ?? performance.now());
    const { detaches, locator } = run.launch.service;
    // The service is dead, not late, if its launcher has done all that it will, or if its pid file says so.
    const isOver = run.exit && lostAt !== undefined && (detaches ? locator.kind !== 'none' : namesTheDead(run.launch));
    overAt = isOver ? (overAt ?? performance.now()) : undefined;
    if (overAt !== undefined && performance.now() - overAt > HANDOVER_TIME) return true;
    // Whoever names a locator expects the service to turn up by other ways.
    if (lostAt === undefined || (locator.kind !== 'auto' && !run.adopted)) return false;
    if (!hasLocator(run.launch)) return run.exit !== undefined || run.adopted;
    if (performance.now() - lostAt <= HANDOVER_TIME) return false;
    // To give up on a daemon that is only slow would leave it to take the port as a stranger.
    return (leftDaemon || run.adopted ? strays(run, lostAt) : unexplained(run, lostAt + HANDOVER_TIME)).length === 0;
  };
}

/** Records which process is the service, or gives the reason why none is yet. */
async function findMain(run: Run, probe: Probe | undefined, signal: AbortSignal): Promise<string | undefined> {
  const { kind } = run.launch.service.locator;
  const finding = await locate(run, { mayClaim: true, signal });
  if (finding.kind === 'stranger') throw new BilletError('conflict', finding.why, run.output());
  if (finding.kind === 'found') {
    const [eldest, ...others] = finding.candidates;
    if (others.length > 0) await sleep(SETTLING_TIME, signal);
    const main = eldest && findAgain(eldest);
    if (main) run.setMain(main, true);
    return main ? undefined : 'its process has just ended';
  }
  if (kind !== 'auto' && kind !== 'none') return finding.why;
  if (probe?.kind === 'port' || probe?.kind === 'http') {
    // What answered the probe may have died since, and a wrapper must not be taken for it.
    const gone = await checkFor({ kind: 'port', port: probe.port }, run, null)(PROBE_TIMEOUT, signal);
    if (gone) return gone;
  }
  // Its port may be for UDP, or be opened later.
  const main = spokesman(run.tools.family.living());
  if (main) run.setMain(main, false);
  return main || kind === 'none' ? undefined : finding.why;
}

/** The commonest reason for a service that runs and never answers. */
async function addressHint(run: Run): Promise<string> {
  const { address, ports } = run.launch;
  const members = run.tools.family.living();
  for (const { port } of ports) {
    const listeners = await findListenersAnywhere(port);
    const own = listeners.filter((listener) => holdersAmong(members, [listener]).length > 0);
    if (own[0] && !own.some((listener) => listener.address === address || isWildcard(listener))) {
      return `; it listens on ${own[0].address}, so make it bind $BILLET_ADDRESS`;
    }
  }
  return '';
}

// Takes on a service that runs although the record of its run is lost.
import { identityOf } from '../../system/processes/processes.ts';
import { locate, spokesman } from '../detection/locators.ts';
import { readyProbe } from '../detection/readiness.ts';
import type { Launch } from '../run/launch.ts';
import { Run, type RunTools } from '../run/service-run.ts';

/** Nothing, if no process bears the service's marks. */
export async function rediscover(launch: Launch, tools: RunTools): Promise<Run | undefined> {
  const { family, log } = tools;
  const [eldest] = family.living();
  if (!eldest) return undefined;
  log.note('the service runs, but the record of its start is lost; it is taken on as it is');
  const known = { launcher: identityOf(eldest), members: family.known(), sockets: [], untraceable: false };
  const start = { launchedAt: Date.now(), output: log.end(), bookmark: null };
  const run = Run.adopt({ launch, phase: 'starting', ...start, ...known }, tools);

  const finding = await locate(run, { mayClaim: false }).catch(() => undefined);
  const located = finding?.kind === 'found' ? finding.candidates[0] : undefined;
  const probe = readyProbe(launch);
  // A line that was logged at its start will not come again. Any other probe can still tell.
  const canProbe = probe !== undefined && probe.kind !== 'log';
  const main = located ?? (canProbe ? undefined : spokesman(family.living()));
  if (main) run.setMain(main, located !== undefined);
  run.save({ phase: main ? 'ready' : 'starting' });
  return run;
}

// Adopts a service that is running although the record of its run is lost.
import { identityOf } from '../../system/processes/processes.ts';
import { locate, representative } from '../detection/locators.ts';
import { readyProbe } from '../detection/readiness.ts';
import type { Launch } from '../run/launch.ts';
import { type RunTools, ServiceRun } from '../run/service-run.ts';

/** Rebuilds a run from the processes that carry the service's marks. Undefined if there are none. */
export async function rediscover(launch: Launch, tools: RunTools): Promise<ServiceRun | undefined> {
  const { tree, log } = tools;
  const [oldest] = tree.running();
  if (!oldest) return undefined;
  log.note('the service runs, but the record of its start is lost; it is adopted as it is');
  const known = { launcher: identityOf(oldest), members: tree.known(), sockets: [], untraceable: false };
  const start = { launchedAt: Date.now(), output: log.end(), bookmark: null };
  const run = ServiceRun.adopt({ launch, phase: 'starting', ...start, ...known }, tools);

  const result = await locate(run, { mayClaim: false }).catch(() => undefined);
  const located = result?.kind === 'found' ? result.candidates[0] : undefined;
  const probe = readyProbe(launch);
  // A `log` probe cannot pass again, because its line was printed at the start. Any other probe can be repeated.
  const canProbe = probe !== undefined && probe.kind !== 'log';
  const main = located ?? (canProbe ? undefined : representative(tree.running()));
  if (main) run.setMain(main, located !== undefined);
  run.save({ phase: main ? 'ready' : 'starting' });
  return run;
}

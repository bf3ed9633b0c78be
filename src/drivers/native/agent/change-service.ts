// Starts, restarts, reloads or stops a unit's service, once its files are in place.
import type { Workload } from '../../../model/blueprint/workload.ts';
import type { UnitSpec } from '../../../model/unit.ts';
import { planService } from './decisions.ts';
import type { RunParts } from './run-parts.ts';
import { RESTART_STEP, START_STEP } from './status.ts';

/** What `changeService` would do now. */
export function serviceActionOf({ workspace, store, assignment, isRepair }: RunParts): ReturnType<typeof planService> {
  const { owed, restart } = store.progress;
  const { state } = workspace.service.status;
  return planService({ state, pending: owed, restartRequested: assignment.restart > restart, isRepair });
}

export async function stopService({ workspace: { service }, steps }: RunParts): Promise<void> {
  if (service.status.state !== 'stopped') await steps.run('stop service', () => service.stop());
}

/** Returns whether the service was started, restarted or reloaded. */
export async function changeService(run: RunParts, spec: UnitSpec, workload: Workload): Promise<boolean> {
  if (!workload.service) {
    await stopService(run);
    return false;
  }
  const { workspace, store, steps, interruption } = run;
  const { service } = workspace;
  const { signal } = interruption;
  const { restart } = run.assignment;
  const { address, ports, sharesHost } = spec;
  const { dir, env, user } = workspace.context(spec);
  const launch = { service: workload.service, hooks: workload.hooks, dir, env, user, address, ports, sharesHost };
  const { state } = service.status;
  const action = serviceActionOf(run);
  if (action === 'none') return false;
  interruption.throwIfOutdated();

  // The count is stored before the change, so that an agent's death cannot hide a restart from the controller.
  const starts = (store.progress.starts ?? 0) + 1;
  let started = false;
  const start = async (): Promise<void> => {
    started = await interruption.waitFor(() => service.start(launch, signal));
  };
  if (action === 'start' || action === 'restart') {
    await steps.run(action === 'start' ? START_STEP : RESTART_STEP, async () => {
      await service.stop();
      // The restart counts as done once the old processes are gone, since any agent would now start new ones.
      store.update({ owed: undefined, refreshDropped: undefined, restart, starts });
      await start();
    });
    return true;
  }
  // The supervisor decides whether these settings need new processes, and its status shows that at once.
  const starting = start();
  if (action === 'reload' || service.status.state !== 'ready') store.tryUpdate({ starts });
  if (service.status.state === 'ready') await starting;
  else await steps.run(state === 'ready' ? RESTART_STEP : START_STEP, () => starting);
  if (action === 'reload' && !started) await steps.run('reload service', () => service.reload(signal));
  store.update({ owed: undefined });
  return started || action === 'reload';
}

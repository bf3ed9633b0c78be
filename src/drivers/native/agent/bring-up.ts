// What follows a unit's resources: the `install` hook, the check, the migration and the service, in that order.
import type { Workload } from '../../../model/blueprint/workload.ts';
import type { UnitSpec } from '../../../model/unit.ts';
import { changeService, serviceActionOf } from './change-service.ts';
import { CHECK_STEP, isChecked, recordChecked, recordReturn, runCheck } from './check.ts';
import { addRefresh, planMigration } from './decisions.ts';
import { runHook } from './hooks.ts';
import { installHookOf, isInstallDue } from './install-hook.ts';
import { MIGRATE_STEP } from './migration.ts';
import type { RunParts } from './run-parts.ts';

export const INSTALL_STEP = 'install hook';

/** Returns whether the service was started, restarted or reloaded. */
export async function bringUp(run: RunParts, spec: UnitSpec, workload: Workload): Promise<boolean> {
  await settleFiles(run, spec, workload);
  await check(run, spec, workload);
  await migrate(run, spec, workload);
  run.store.update({ unmigratedCode: undefined, failedMigration: undefined });
  return changeService(run, spec, workload);
}

/** Runs the `install` hook, which is the last change to the files, and notes if they are the checked ones again. */
export async function settleFiles(run: RunParts, spec: UnitSpec, workload: Workload): Promise<void> {
  await install(run, spec, workload);
  if (isChecked(run.store, spec)) recordReturn(run.store, run.workspace.service.status);
}

/** The hook may have replaced what a running service runs, so the service is owed a restart. */
export function recordInstalled({ workspace, store }: RunParts): void {
  const { state } = workspace.service.status;
  const owed = addRefresh('restart', { state, pending: store.progress.owed, canReload: false });
  store.update({ installed: true, installing: undefined, owed });
}

async function install(run: RunParts, spec: UnitSpec, { hooks: { install: hook } }: Workload): Promise<void> {
  const { workspace, store, steps, interruption } = run;
  if (!hook) return store.update({ installed: true });
  const isDue = isInstallDue(spec, store.progress);
  store.update({ installHook: installHookOf(spec), installing: isDue || undefined });
  if (!isDue) return;
  const onSuccess = (): void => recordInstalled(run);
  const options = { name: INSTALL_STEP, subject: 'it', signal: interruption.signal, onSuccess };
  await steps.run(INSTALL_STEP, () => runHook(workspace, spec, hook, options));
}

/** Runs the service's check if the spec is new, or if the service is about to be started, restarted or reloaded. */
async function check(run: RunParts, spec: UnitSpec, { service }: Workload): Promise<void> {
  const { workspace, store, steps, interruption } = run;
  const command = service?.check;
  const isDue = store.progress.unchecked || !['none', 'update'].includes(serviceActionOf(run));
  if (command && isDue) await steps.run(CHECK_STEP, () => runCheck(workspace, spec, command, interruption.signal));
  recordChecked(store, spec);
}

async function migrate(run: RunParts, spec: UnitSpec, { hooks: { migrate: hook } }: Workload): Promise<void> {
  const { workspace, store, steps, interruption, migration, assignment } = run;
  if (!hook || planMigration(assignment, store.progress) === 'none') return;
  await steps.run(MIGRATE_STEP, async () => {
    migration.refuseRepeat(assignment);
    if (await interruption.waitFor(() => migration.awaitPermission(spec.revision, interruption.signal)))
      await migration.run(spec.revision, hook, workspace.context(spec));
  });
}

// `service.check`: the command that new files must pass, and what is kept so that a service need not notice a failure.
import { readlinkSync } from 'node:fs';
import type { Workspace } from '../../../agent/workspace/workspace.ts';
import { type TimedCommand, UNIT_TYPE } from '../../../model/blueprint/workload.ts';
import { notifiersOf, type Resource } from '../../../model/catalog/catalog.ts';
import type { UnitSpec } from '../../../model/unit.ts';
import { same } from '../../../model/value.ts';
import { workingDirectory } from '../../../supervise/run/launch.ts';
import type { ServiceStatus } from '../../../supervise/service/status-reporter.ts';
import { argvOf } from '../../../system/processes/run.ts';
import { addRefresh } from './decisions.ts';
import { runHook } from './hooks.ts';
import { differOnlyInMarks } from './spec-hash.ts';
import type { NativeProgress, NativeStore, Refresh } from './store.ts';

export const CHECK_STEP = 'check service';

/** Runs the check as the start command would run. Throws if it fails. */
export function runCheck(
  workspace: Workspace,
  spec: UnitSpec,
  check: TimedCommand,
  signal: AbortSignal,
): Promise<void> {
  const cwd = workingDirectory(workspace.identity.dir, spec.workload?.service?.cwd);
  // The shell enters the directory as the service's user, because root must not follow that user's links.
  const run = ['/bin/sh', '-c', 'cd "$1" && shift && exec "$@"', 'billet', cwd, ...argvOf(check.run)];
  // The previous agent's check is repeated, since its output is lost and the files may have changed.
  workspace.step.forget();
  return runHook(workspace, spec, { ...check, run }, { name: CHECK_STEP, subject: 'it', signal, onSuccess() {} });
}

/** Whether this is the spec whose files the service has been given. */
export function isChecked({ checked }: NativeStore, spec: UnitSpec): boolean {
  return checked !== undefined && differOnlyInMarks(checked, spec);
}

/** Records, before the first change, that the files are leaving the checked spec for this one. */
export function beginChange(store: NativeStore, spec: UnitSpec, state: ServiceStatus['state']): void {
  if (isChecked(store, spec)) return;
  const { checked, progress } = store;
  const service = spec.workload?.service;
  if (service?.check && !progress.unchecked) {
    // A service that is starting may read the new files whatever the check says.
    const owed = state === 'starting' ? 'restart' : progress.owed;
    store.update({ converged: undefined, unchecked: { owed, unmigratedCode: progress.unmigratedCode } });
  }
  const refresh = checked && progress.refreshDropped ? refreshBetween(checked, spec) : undefined;
  if (refresh) {
    const canReload = service?.reload !== undefined;
    store.update({ owed: addRefresh(refresh, { state, pending: progress.owed, canReload }) });
  }
  if (!service?.check) {
    store.update(forgetReturn(progress));
    store.setChecked(undefined);
  }
}

/**
 * The refresh that the declarations of two specs call for. What does not go back, such as a package, is in place at
 * the second attempt and notifies nothing then.
 */
function refreshBetween(before: UnitSpec, after: UnitSpec): Refresh | undefined {
  if (before.restartKey !== after.restartKey) return 'restart';
  const reloaders = ({ workload }: UnitSpec): Resource[] =>
    notifiersOf(workload?.resources ?? [], [{ type: UNIT_TYPE, title: 'reload' }]);
  return same(reloaders(before), reloaders(after)) ? undefined : 'reload';
}

/** Whether the service's working directory has been deleted. Making another at the same path does not bring it back. */
export function hasLostDirectory({ pid }: ServiceStatus): boolean {
  try {
    return pid !== undefined && readlinkSync(`/proc/${pid}/cwd`).endsWith(' (deleted)');
  } catch {
    // The process has ended, or is another user's.
    return false;
  }
}

/**
 * Records that the files are those of the checked spec again. The service is owed nothing new, unless the change
 * deleted its working directory.
 */
export function recordReturn(store: NativeStore, service: ServiceStatus): void {
  const { unchecked, owed, refreshDropped } = store.progress;
  if (!unchecked) return;
  store.update({
    unchecked: undefined,
    owed: hasLostDirectory(service) ? 'restart' : unchecked.owed,
    unmigratedCode: unchecked.unmigratedCode,
    refreshDropped: refreshDropped || owed !== unchecked.owed,
  });
}

/** Records that the service may be given the files of this spec. */
export function recordChecked(store: NativeStore, spec: UnitSpec): void {
  // In the other order, a crash in between would look like a return to this spec, and its refresh would be dropped.
  store.update({ unchecked: undefined, ...forgetReturn(store.progress) });
  if (spec.workload?.service?.check) store.setChecked(spec);
}

/** The failure goes with the flag, or a unit that has been serving all along would stop for a moment. */
function forgetReturn({ wentBack }: NativeProgress): Partial<NativeProgress> {
  return wentBack ? { wentBack: undefined, failure: undefined } : {};
}

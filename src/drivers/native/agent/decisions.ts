// What a native unit does about an assignment, as pure functions.
import type { Workload } from '../../../model/blueprint/workload.ts';
import type { Assignment, UnitSpec } from '../../../model/unit.ts';
import type { ServiceStatus } from '../../../supervise/service/status-reporter.ts';
import { hashOf } from './spec-hash.ts';
import type { NativeProgress, Refresh } from './store.ts';

/**
 * How a new assignment differs from the last.
 * - `flags`: at most in its flags, so no converge run is needed.
 * - `endpoints`: only in what the same revision renders to, or in a retry. A command under way may finish.
 * - `disruptive`: in its revision, or by a stop or restart. A converge run under way is aborted.
 */
export function classifyChange(
  before: Assignment | undefined,
  after: Assignment,
): 'flags' | 'endpoints' | 'disruptive' {
  if (before?.digest === after.digest) return 'flags';
  if (!before || after.stopped || before.restart !== after.restart) return 'disruptive';
  return !after.spec || after.spec.revision === before.spec?.revision ? 'endpoints' : 'disruptive';
}

export type RunPlan =
  /** Stop the service, and touch nothing else. */
  | { kind: 'stop' }
  /** Create the directory of a unit that has nothing to run. */
  | { kind: 'prepare'; spec: UnitSpec }
  /** The resources have converged already, as for `billet start` and `billet restart`, so only the service is due. */
  | { kind: 'service'; spec: UnitSpec; workload: Workload }
  | { kind: 'converge'; spec: UnitSpec; workload: Workload };

/** How much a converge run has to do. `converged` is the hash of the spec that the resources match. */
export function planRun({ spec, stopped }: Assignment, converged: string | undefined, isRepair: boolean): RunPlan {
  if (stopped || !spec) return { kind: 'stop' };
  const { workload } = spec;
  if (!workload) return { kind: 'prepare', spec };
  if (hashOf(spec) === converged && !isRepair) return { kind: 'service', spec, workload };
  return { kind: 'converge', spec, workload };
}

type MigrationProgress = Pick<NativeProgress, 'migrated' | 'failedMigration' | 'unmigratedCode'>;

/**
 * What a converge run does about the `migrate` hook. A hook that has failed may have done half its work, so it is
 * refused until the controller raises `attempt`.
 */
export function planMigration(
  assignment: Assignment | undefined,
  { migrated, failedMigration: failed }: MigrationProgress,
): 'none' | 'run' | 'refuse' {
  const spec = assignment?.spec;
  if (!assignment?.migrate || !spec?.workload?.hooks.migrate) return 'none';
  if (assignment.migrationDone || migrated === spec.revision) return 'none';
  return failed?.revision === spec.revision && failed.attempt === assignment.attempt ? 'refuse' : 'run';
}

/**
 * Why the supervisor may not start the service: it would start on files that have not been checked, or start the new
 * code on data that has not been migrated.
 */
export function whyServiceHeld(
  assignment: Assignment | undefined,
  progress: MigrationProgress & Pick<NativeProgress, 'unchecked' | 'wentBack'>,
): string | undefined {
  if (progress.unchecked) return 'the service is down, and is not started on files that have not passed its check';
  const awaitsMigration = !progress.wentBack && planMigration(assignment, progress) !== 'none';
  if (!progress.unmigratedCode && !awaitsMigration) return undefined;
  return 'the service is down, and is not started on code whose migration has not succeeded';
}

interface ServiceFacts {
  state: ServiceStatus['state'];
  pending: Refresh | undefined;
}

/** The pending refresh after a resource has notified the service. A restart makes a reload unnecessary. */
export function addRefresh(
  requested: Refresh,
  { state, pending, canReload }: ServiceFacts & { canReload: boolean },
): Refresh | undefined {
  // A stopped service reads all its files when it starts.
  if (state === 'stopped') return pending;
  return requested === 'reload' && canReload && pending !== 'restart' ? 'reload' : 'restart';
}

/**
 * What a converge run does with the service. `update` hands the settings to the supervisor, which restarts the
 * service only if they need that. `reload` does the same, and then reloads a service that was not restarted.
 */
export function planService({
  state,
  pending,
  restartRequested,
  isRepair,
}: ServiceFacts & { restartRequested: boolean; isRepair: boolean }): 'start' | Refresh | 'update' | 'none' {
  if (state === 'stopped') return 'start';
  if (restartRequested || pending === 'restart') return 'restart';
  // Only a ready service can be trusted to act on a reload.
  if (pending === 'reload') return state === 'ready' ? 'reload' : 'restart';
  // A repair must not cut short the supervisor's back-off.
  return isRepair ? 'none' : 'update';
}

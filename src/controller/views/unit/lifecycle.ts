// The named states of a unit's lifecycle. Only transitions/unit.ts moves a unit between them.
import type { UnitRecord } from '../../../store/records.ts';

/**
 * What the controller is doing with a unit. What the unit's agent reports is a separate matter; see progress.ts.
 *
 * - `steady`: it is to run, and has no place in a batch.
 * - `draining-to-update`: it is in a batch, and out of its consumers' endpoints. It still has its old assignment.
 * - `updating`: it is in a batch and has its new assignment. It stays so until it is ready.
 * - `draining-to-stop`, `stopped`: a person has stopped it.
 * - `draining-to-remove`, `removing`: its record goes once its agent has removed it.
 */
export type Lifecycle =
  'steady' | 'draining-to-update' | 'updating' | 'draining-to-stop' | 'stopped' | 'draining-to-remove' | 'removing';

export function lifecycleOf(unit: UnitRecord): Lifecycle {
  if (unit.removing) return isDraining(unit) ? 'draining-to-remove' : 'removing';
  if (unit.stopped) return isDraining(unit) ? 'draining-to-stop' : 'stopped';
  if (unit.batchStep === 'draining') return 'draining-to-update';
  return unit.batchStep === 'updating' ? 'updating' : 'steady';
}

/** Whether its drain has yet to finish. */
export function isDraining({ drain }: UnitRecord): boolean {
  return drain?.done === false;
}

export function isInBatch(unit: UnitRecord): boolean {
  const lifecycle = lifecycleOf(unit);
  return lifecycle === 'draining-to-update' || lifecycle === 'updating';
}

/** Whether its agent has been told to run it. */
export function hasStarted({ report }: UnitRecord): boolean {
  return report !== undefined && !report.stopped;
}

export function awaitsRestart({ restart, restartsAsked }: UnitRecord): boolean {
  return restart !== restartsAsked;
}

/** Whether it has yet to show that its service stays ready after the last change of revision. */
export function isWatched({ watch }: UnitRecord): boolean {
  return watch !== undefined && watch.result === undefined;
}

/** Whether it belongs in its consumers' endpoints. */
export function canServe({ report, removing, stopped, drain }: UnitRecord): boolean {
  return report?.serving === true && !removing && !stopped && !drain;
}

// An application's units, by what they mean for its batch.
import type { UnitSummary } from '../views/state.ts';
import { isActive, unitsThat } from '../views/summaries.ts';
import { awaitsRestart, hasStarted, isInBatch, lifecycleOf } from '../views/unit/lifecycle.ts';

export const IN_BATCH = unitsThat(({ record }) => isInBatch(record));
export const LOST_IN_BATCH = unitsThat(({ record, progress }) => isInBatch(record) && progress.state === 'lost');
export const UP = unitsThat((unit) => isActive(unit) && !isInBatch(unit.record) && isUp(unit));
/** A unit that was stopped on purpose does not use up the batch. */
export const DOWN = unitsThat((unit) => isActive(unit) && (isInBatch(unit.record) || !isUp(unit)));
export const AWAY = unitsThat(
  ({ record, progress }) => !record.removing && (record.stopped || progress.state === 'lost'),
);
export const UNSTARTED = unitsThat((unit) => isActive(unit) && !hasStarted(unit.record));
export const CANARIES = unitsThat((unit) => isActive(unit) && unit.isCurrent);
export const DRAINING = unitsThat(
  ({ record, isCurrent }) => !isCurrent && lifecycleOf(record) === 'draining-to-update',
);
export const FAILED_AT_REVISION = unitsThat(
  ({ record, progress, isCurrent }) => isCurrent && progress.state === 'failed' && !record.newerThanStore,
);
export const CHANGING = unitsThat((unit) => isActive(unit) && (isInBatch(unit.record) || unit.isBehind));
export const BEHIND_AND_UNSTARTED = unitsThat(
  ({ record, isBehind }) =>
    isBehind && !record.removing && !isInBatch(record) && !hasStarted(record) && !record.newerThanStore,
);
export const WAITING_UP = unitsThat((unit) => awaitsBatch(unit) && isUp(unit));
export const WAITING_DOWN = unitsThat((unit) => awaitsBatch(unit) && !isUp(unit));
export const AWAITING_RESTART = unitsThat((unit) => awaitsBatch(unit) && awaitsRestart(unit.record));
/** A unit that is to migrate may itself be waiting for the restart of its database. */
export const RESTARTING = unitsThat(
  ({ record, progress: { phase } }) =>
    isInBatch(record) && (phase === 'busy' || phase === 'done') && record.report?.migrating === undefined,
);

export function isUp({ record: { inService, report }, progress: { state } }: UnitSummary): boolean {
  if (state === 'waiting') return report?.state === 'waiting';
  // A unit whose next spec cannot be rendered, or has failed its check, shows as failed but goes on serving with its last.
  if (state === 'failed') return inService && report?.serving === true;
  return state === 'ready';
}

function awaitsBatch({ record, isConnected, isBehind, isHeld }: UnitSummary): boolean {
  if (lifecycleOf(record) !== 'steady' || !isConnected) return false;
  return record.newerThanStore !== undefined || (hasStarted(record) && (isBehind || isHeld));
}

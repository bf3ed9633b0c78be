// Takes an application's units through a change a batch at a time: drain, update, wait until ready, put back in
// service.
import type { Application } from '../../model/blueprint/blueprint.ts';
import { DEFAULT_ROLLOUT } from '../../model/blueprint/policies.ts';
import type { ApplicationRecord, UnitRecord } from '../../store/records.ts';
import type { Transaction } from '../../store/state/transaction.ts';
import { beginUpdate, drainForUpdate, finishUpdate, setRevision } from '../transitions/unit.ts';
import { existingDeployment, pauseOf } from '../views/records.ts';
import { migrationUsing, unmetPrecondition } from '../views/rollout.ts';
import type { State, UnitSummary } from '../views/state.ts';
import { inSlotOrder, unitsThat } from '../views/summaries.ts';
import { desiredOf } from '../views/unit/assignment.ts';
import { awaitsRestart, hasStarted, isDraining, isInBatch, lifecycleOf } from '../views/unit/lifecycle.ts';
import { mayRestart, renderSpec } from '../views/unit/spec.ts';

/** One application's rollout, while the rule runs. */
interface Rollout {
  state: State;
  tx: Transaction;
  record: ApplicationRecord;
  application: Application;
}

const IN_BATCH = unitsThat(({ record }) => isInBatch(record));
const DOWN = unitsThat((unit) => !unit.record.removing && (isInBatch(unit.record) || !isUp(unit)));
const NEVER_STARTED = unitsThat(({ record }) => !record.removing && !record.report);
const FAILED_AT_REVISION = unitsThat(
  ({ record, progress, isCurrent }) => isCurrent && progress.state === 'failed' && !record.ahead,
);
const CHANGING = unitsThat(({ record, isBehind }) => !record.removing && (isInBatch(record) || isBehind));
const BEHIND_AND_UNSTARTED = unitsThat(
  ({ record, isBehind }) => isBehind && !record.removing && !isInBatch(record) && !hasStarted(record) && !record.ahead,
);
const WAITING_UP = unitsThat((unit) => awaitsBatch(unit) && isUp(unit));
const WAITING_DOWN = unitsThat((unit) => awaitsBatch(unit) && !isUp(unit));

function isUp({ record: { listed, report }, progress: { state } }: UnitSummary): boolean {
  if (state === 'waiting') return report?.state === 'waiting';
  // A unit whose next spec cannot be rendered, or has failed its check, shows as failed but goes on serving with its last.
  if (state === 'failed') return listed && report?.serving === true;
  return state === 'ready';
}

function awaitsBatch({ record, isConnected, isBehind, isHeld }: UnitSummary): boolean {
  if (lifecycleOf(record) !== 'steady' || !isConnected) return false;
  return record.ahead ?? (hasStarted(record) && (isBehind || isHeld));
}

export function advanceBatches(
  state: State,
  tx: Transaction,
  record: ApplicationRecord,
  application: Application,
): void {
  const rollout = { state, tx, record, application };
  for (const { record: unit } of inSlotOrder(state, IN_BATCH, record.id)) {
    if (lifecycleOf(unit) === 'updating') continueUpdate(rollout, unit);
    else if (!isDraining(unit)) update(rollout, unit, mayMove(rollout, unit));
  }
  // A unit that runs nothing has nothing to roll. Its preconditions are checked when it starts.
  for (const { record: unit } of state.units.where(BEHIND_AND_UNSTARTED, record.id))
    setRevision(tx, unit.id, record.revision);
  fillBatch(rollout);
}

/** Whether the unit may be given the application's revision now. Restarts and held specs do not wait for this. */
function mayMove({ state, record, application }: Rollout, unit: UnitRecord): boolean {
  return !pauseOf(state) && !unmetPrecondition(state.env.drivers, record, application, unit.id);
}

function update({ tx, record }: Rollout, unit: UnitRecord, moves: boolean): void {
  beginUpdate(tx, unit.id, moves ? record.revision : undefined);
}

function continueUpdate(rollout: Rollout, unit: UnitRecord): void {
  const { state, tx, record } = rollout;
  if (!hasStarted(unit) || isReady(state, unit)) {
    finishUpdate(tx, unit.id);
    return;
  }
  const moves = mayMove(rollout, unit);
  const hasNewerChange = awaitsRestart(unit) || (moves && unit.revision !== record.revision);
  if (!hasNewerChange) return;
  // If the last change left the unit in service, it is drained before the newer one restarts it.
  if (unit.listed && (awaitsRestart(unit) || dryRun(rollout, unit).restarts)) drainForUpdate(tx, state.env, unit.id);
  else update(rollout, unit, moves);
}

function isReady(state: State, { id, report }: UnitRecord): boolean {
  if (!report || report.busy || (report.state !== 'ready' && report.state !== 'waiting')) return false;
  return report.digest === desiredOf(state, id).assignment?.digest;
}

/**
 * What the application's revision would mean for this unit now. It is too early while it lacks what others will bring.
 */
function dryRun({ state, record }: Rollout, unit: UnitRecord): { restarts: boolean; isTooEarly: boolean } {
  const next = renderSpec(state, state.env, { ...unit, revision: record.revision });
  if (next.kind === 'spec') return { restarts: mayRestart(unit, next), isTooEarly: false };
  // A failure may be for want of something that the same deploy adds to a provider, such as an export.
  const isChanging = (name: string): boolean => name !== record.id && state.units.count(CHANGING, name) > 0;
  return { restarts: false, isTooEarly: next.kind === 'waiting' || next.providers.some(isChanging) };
}

/** Admits the waiting units in slot order. Those that are down anyway go first, and need no room in the batch. */
function fillBatch(rollout: Rollout): void {
  const { state, tx, record, application } = rollout;
  const { batch } = application.rollout ?? DEFAULT_ROLLOUT;
  let inBatch = state.units.count(IN_BATCH, record.id);
  let down = state.units.count(DOWN, record.id);
  // New units cannot start before the migration, so they must not keep the migrating unit out of the batch.
  const awaitsMigration = record.cleared !== record.revision && record.migration?.revision === record.revision;
  if (awaitsMigration) down -= state.units.count(NEVER_STARTED, record.id);

  for (const unit of inSlotOrder(state, WAITING_DOWN, record.id)) {
    const change = pendingChange(rollout, unit);
    if (!change) continue;
    update(rollout, unit.record, change.moves);
    inBatch += 1;
  }
  // A unit that a migration is using would only sit out of service until that has ended.
  if (inBatch >= batch || migrationUsing(state, record.id)) return;
  for (const unit of inSlotOrder(state, WAITING_UP, record.id)) {
    const change = pendingChange(rollout, unit);
    if (!change) continue;
    if ((change.drains || unit.isHeld) && down >= batch) return;
    // A restart that a change of endpoints causes does not drain, or one outage would run through every relation.
    if (change.drains) drainForUpdate(tx, state.env, unit.record.id);
    else update(rollout, unit.record, change.moves);
    inBatch += 1;
    down += 1;
    if (inBatch >= batch) return;
  }
}

/** What a waiting unit would get in a batch now: whether a new revision, and whether a drain. None if nothing. */
function pendingChange(rollout: Rollout, summary: UnitSummary): { moves: boolean; drains: boolean } | undefined {
  const { state, record } = rollout;
  const unit = summary.record;
  const isDue = unit.ahead
    ? existingDeployment(state).revision > (unit.report?.revision ?? 0)
    : unit.revision !== record.revision;
  // A revision that has failed on one unit is given to no other that is up.
  const isHalted = isUp(summary) && state.units.count(FAILED_AT_REVISION, record.id) > 0;
  const next = isDue && !isHalted && mayMove(rollout, unit) ? dryRun(rollout, unit) : undefined;
  // A unit that moved too early would restart later as if for a change of endpoints, without a drain.
  const moves = next !== undefined && !(isUp(summary) && next.isTooEarly);
  if (!moves && !awaitsRestart(unit) && !summary.isHeld) return undefined;
  return { moves, drains: awaitsRestart(unit) || (moves && next.restarts) };
}

// Takes an application's units through a change a batch at a time: drain, update, wait until ready, put back in
// service.
import type { Application } from '../../model/blueprint/blueprint.ts';
import type { ApplicationRecord, UnitRecord } from '../../store/records.ts';
import type { Transaction } from '../../store/state/transaction.ts';
import { openOperation } from '../transitions/operation.ts';
import { beginUpdate, drainForUpdate, finishUpdate, setRevision } from '../transitions/unit.ts';
import { covers } from '../views/operations.ts';
import { desiredApplication, existingDeployment, pauseOf } from '../views/records.ts';
import { applicationsRequiring } from '../views/relations.ts';
import {
  batchOf,
  holdsBackNewUnits,
  isRollingOut,
  migrationUsing,
  partInRollout,
  unmetPrecondition,
} from '../views/rollout.ts';
import type { State, UnitSummary } from '../views/state.ts';
import { inSlotOrder } from '../views/summaries.ts';
import { hasCarriedOut, isReady } from '../views/unit/assignment.ts';
import { awaitsRestart, hasStarted, isDraining, lifecycleOf } from '../views/unit/lifecycle.ts';
import { mayRestart, renderSpec } from '../views/unit/spec.ts';
import {
  AWAITING_RESTART,
  AWAY,
  BEHIND_AND_UNSTARTED,
  CANARIES,
  CHANGING,
  DOWN,
  DRAINING,
  FAILED_AT_REVISION,
  IN_BATCH,
  isUp,
  LOST_IN_BATCH,
  RESTARTING,
  UNSTARTED,
  UP,
  WAITING_DOWN,
  WAITING_UP,
} from './batch-indexes.ts';
import { stabilityLimit } from './stability.ts';

/** One application's rollout, while the rule runs. */
interface Rollout {
  state: State;
  tx: Transaction;
  record: ApplicationRecord;
  application: Application;
  /** How many more units may get the revision in this step. */
  room: number;
}

export function advanceBatches(
  state: State,
  tx: Transaction,
  record: ApplicationRecord,
  application: Application,
): void {
  const { canary, from = record.revision } = partInRollout(state, record.id) ?? {};
  const room = canary === undefined ? Number.POSITIVE_INFINITY : canary - state.units.count(CANARIES, record.id);
  const rollout = { state, tx, record, application, room };
  for (const { record: unit } of inSlotOrder(state, IN_BATCH, record.id)) {
    if (lifecycleOf(unit) === 'updating') continueUpdate(rollout, unit);
    else if (!isDraining(unit)) update(rollout, unit, mayMove(rollout, unit));
  }
  // A unit that runs nothing has nothing to roll. Its preconditions are checked when it starts. A stopped one gets the
  // revision only once the rollout has succeeded, or it could be started on one that has failed.
  for (const { record: unit } of state.units.where(BEHIND_AND_UNSTARTED, record.id)) {
    const waits = holdsBackNewUnits(state, record.id) || (unit.stopped && isRollingOut(state, record.id));
    const revision = waits && unit.revision !== record.revision ? from : record.revision;
    if (revision !== unit.revision) ensureOperation(rollout, unit);
    setRevision(tx, unit.id, revision);
  }
  fillBatch(rollout);
}

/** Whether the unit may be given the application's revision now. Restarts and held specs do not wait for this. */
function mayMove({ state, record, application, room }: Rollout, unit: UnitRecord): boolean {
  return room > 0 && !pauseOf(state) && !unmetPrecondition(state.env.drivers, record, application, unit.id);
}

/** A unit that missed a rollout, as one on a lost machine does, gets the revision in an operation of its own. */
function ensureOperation({ state, tx, record }: Rollout, { id }: UnitRecord): void {
  if (tx.find('operations', (operation) => operation.state === 'running' && !operation.queued && covers(operation, id)))
    return;
  const summary = `bring ${id} to revision ${record.revision}`;
  openOperation(tx, state.env, { kind: 'catch-up', summary, scope: { units: [id], machines: [] } });
}

function drain(rollout: Rollout, unit: UnitRecord, moves: boolean): void {
  if (moves) takeRoom(rollout, unit);
  drainForUpdate(rollout.tx, rollout.state.env, unit.id);
}

function update(rollout: Rollout, unit: UnitRecord, moves: boolean): void {
  if (moves) takeRoom(rollout, unit);
  beginUpdate(rollout.tx, unit.id, moves ? rollout.record.revision : undefined);
}

function takeRoom(rollout: Rollout, unit: UnitRecord): void {
  if (unit.revision === rollout.record.revision) return;
  rollout.room -= 1;
  ensureOperation(rollout, unit);
}

function continueUpdate(rollout: Rollout, unit: UnitRecord): void {
  const { state, tx, record } = rollout;
  if (!hasStarted(unit) || isReady(state, unit)) {
    finishUpdate(tx, unit.id);
    return;
  }
  const moves = mayMove(rollout, unit);
  const hasNewerChange = awaitsRestart(unit) || (moves && unit.revision !== record.revision);
  if (!hasNewerChange) {
    // A service that a failed check has left untouched must not stay out of service.
    const { state: reported, serving } = unit.report ?? {};
    if (reported === 'failed' && serving && hasCarriedOut(state, unit)) finishUpdate(tx, unit.id);
    return;
  }
  // If the last change left the unit in service, it is drained before the newer one restarts it.
  if (unit.inService && (awaitsRestart(unit) || dryRun(rollout, unit).restarts)) drain(rollout, unit, moves);
  else update(rollout, unit, moves);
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
  const { state, record, application } = rollout;
  const count = (index: typeof UP): number => state.units.count(index, record.id);
  const batch = batchOf(application);
  rollout.room -= count(DRAINING);
  let inBatch = count(IN_BATCH) - count(LOST_IN_BATCH);
  let up = count(UP);
  let down = count(DOWN);
  // Units that cannot start before the migration must not keep the migrating unit out of the batch.
  if (record.preconditionsMet !== record.revision && record.migration?.revision === record.revision)
    down -= count(UNSTARTED);

  for (const unit of inSlotOrder(state, WAITING_DOWN, record.id)) {
    const change = pendingChange(rollout, unit);
    if (!change) continue;
    update(rollout, unit.record, change.moves);
    inBatch += 1;
  }
  // A unit that a migration is using would only sit out of service until that has ended.
  if (inBatch >= batch || count(WAITING_UP) === 0 || migrationUsing(state, record.id)) return;
  if (count(AWAITING_RESTART) > 0 && isConsumerRestarting(state, record.id)) return;
  for (const unit of inSlotOrder(state, WAITING_UP, record.id)) {
    let change = pendingChange(rollout, unit);
    if (change?.moves) {
      const isLastReady = change.drains && up === 1 && count(AWAY) > 0 && !awaitsRestart(unit.record);
      const hasService = Boolean(unit.record.report?.restartKey);
      if (isLastReady || (hasService && inBatch >= stabilityLimit(state, record.id, application, change.drains))) {
        // No more units move in this step, but restarts and new endpoints still reach them.
        rollout.room = 0;
        change = pendingChange(rollout, unit);
      }
    }
    if (!change) continue;
    const { moves, drains } = change;
    if ((drains || unit.isHeld) && down >= batch) return;
    // A restart that a change of endpoints causes does not drain, or one outage would run through every relation.
    if (drains) drain(rollout, unit.record, moves);
    else update(rollout, unit.record, moves);
    inBatch += 1;
    up -= 1;
    down += 1;
    if (inBatch >= batch) return;
  }
}

/** Units that require the application restart before it does, for as long as they make headway. */
function isConsumerRestarting(state: State, application: string): boolean {
  const { units, env } = state;
  return applicationsRequiring(state, env.drivers, application).some((name) => {
    const hasRoom = units.count(DOWN, name) < batchOf(desiredApplication(state, name));
    return units.count(RESTARTING, name) > 0 || (hasRoom && units.count(AWAITING_RESTART, name) > 0);
  });
}

/** What a waiting unit would get in a batch now: whether a new revision, and whether a drain. None if nothing. */
function pendingChange(rollout: Rollout, summary: UnitSummary): { moves: boolean; drains: boolean } | undefined {
  const { state, record } = rollout;
  const unit = summary.record;
  const isDue = unit.newerThanStore
    ? existingDeployment(state).revision > unit.newerThanStore.until || unit.report?.revision === record.revision
    : unit.revision !== record.revision;
  // A revision that has failed on one unit is given to no other that is up.
  const isHalted = isUp(summary) && state.units.count(FAILED_AT_REVISION, record.id) > 0;
  const next = isDue && !isHalted && mayMove(rollout, unit) ? dryRun(rollout, unit) : undefined;
  // A unit that moved too early would restart later as if for a change of endpoints, without a drain.
  const moves = next !== undefined && !(isUp(summary) && next.isTooEarly);
  if (!moves && !awaitsRestart(unit) && !summary.isHeld) return undefined;
  return { moves, drains: awaitsRestart(unit) || (moves && next.restarts) };
}

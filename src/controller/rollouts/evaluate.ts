// Decides how a rollout ends. It fails as soon as a unit fails or crashes, and otherwise ends once nothing can move.
import { applicationOf } from '../../model/names.ts';
import type { RolloutRecord } from '../../store/records.ts';
import type { Transaction } from '../../store/state/transaction.ts';
import type { Rule } from '../engine/reconciler.ts';
import { endRollback, type Failure, failRollout } from '../transitions/rollout/failure.ts';
import { endRollout, pauseRollout } from '../transitions/rollout/record.ts';
import { BUSY, explain, UNSETTLED } from '../views/failures.ts';
import { byId, deploymentOf, desiredApplication, existingDeployment } from '../views/records.ts';
import { changedByRollout, partInRollout } from '../views/rollout.ts';
import { awaitingPromotion, isRolledOut, isUnfinished, RUNNING_REVISION } from '../views/rollout-progress.ts';
import type { State, UnitSummary } from '../views/state.ts';
import { inSlotOrder, unitsThat } from '../views/summaries.ts';
import { markGood } from './good.ts';

const FAILED_AT_REVISION = unitsThat(
  ({ progress, isCurrent }) => isCurrent && progress.state === 'failed' && progress.phase === 'failed',
);

function failureOf(state: State, unit: string, message: string, output?: string[]): Failure {
  const onFailure = desiredApplication(state, applicationOf(unit))?.rollout?.onFailure;
  return { why: `unit ${unit}: ${message}`, output, onFailure };
}

/** Why the rollout must stop now, if it must. The applications that it adds stand or fall with those that it changes. */
export function findFailure(state: State, { state: stage, applications, crash }: RolloutRecord): Failure | undefined {
  if (stage === 'failed' || changedByRollout(state).length === 0) return undefined;
  for (const name of Object.keys(applications)) {
    const [failed] = inSlotOrder(state, FAILED_AT_REVISION, name);
    if (failed) return failureOf(state, failed.record.id, failed.progress.message, failed.progress.output);
  }
  return crash && failureOf(state, crash.unit, `its service crashed: ${crash.message}`, crash.output);
}

/** Ends, pauses or fails a rollout in which nothing can move any more. It must come after the rules that move things. */
export const concludeRollout: Rule = (state, tx) => {
  const { rollout, paused } = deploymentOf(state) ?? {};
  if (!rollout?.operation || tx.writes().length > 0 || state.agents.hasUncontacted() || isAnythingBusy(state)) return;
  const unfinished = unfinishedUnits(state, rollout);
  if (unfinished.length === 0 && !rollout.crash) {
    if (!holdForCanaries(state, tx)) succeed(state, tx, rollout);
    return;
  }
  const [first] = unfinished;
  // While a person has paused, nothing goes back.
  if (paused || !first) return;
  // What is blocked is usually so because of what has failed, or else because the canaries have had their turn.
  const failed = unfinished.find(({ progress }) => progress.phase === 'failed');
  if (!failed && holdForCanaries(state, tx)) return;
  const { record, progress } = failed ?? first;
  failRollout(state, tx, failureOf(state, record.id, explain(state, record.id, progress), progress.output));
};

/** A removal from a machine that cannot be reached is tried for ever, so nothing waits for it. */
function isAnythingBusy({ machines, units }: State): boolean {
  for (const summaries of [machines.where(BUSY), units.where(BUSY)]) {
    for (const { isStuck } of summaries) if (!isStuck) return true;
  }
  return false;
}

/** The units that the rollout has not brought to its revision, and the others that it has broken. */
function unfinishedUnits(state: State, { state: stage, failingBefore }: RolloutRecord): UnitSummary[] {
  const wasFailing = new Set(failingBefore);
  const unfinished = [...state.units.where(UNSETTLED)].filter((unit) => {
    const { record, application, progress } = unit;
    const isLost = progress.state === 'lost';
    if (!partInRollout(state, application))
      return stage === 'running' && isUnfinished(unit) && !isLost && !wasFailing.has(record.id);
    // A revision that has reached no unit, since all are lost, has not been rolled out.
    const hasReachedNone = state.units.count(RUNNING_REVISION, application) === 0 && !isRolledOut(state, application);
    return isUnfinished(unit) || (isLost && !record.stopped && hasReachedNone);
  });
  return unfinished.sort((a, b) => byId(a.record, b.record));
}

/** Pauses the rollout if canaries await promotion, and returns whether it did. */
function holdForCanaries(state: State, tx: Transaction): boolean {
  const canaries = awaitingPromotion(state).flatMap((name) => inSlotOrder(state, RUNNING_REVISION, name));
  if (canaries.length === 0) return false;
  const names = canaries.map(({ record }) => record.id).join(', ');
  const advice = '"billet resume" promotes it, and "billet rollback" undoes it';
  pauseRollout(tx, 'canary', `revision ${existingDeployment(state).revision} runs as a canary on ${names}; ${advice}`);
  return true;
}

function succeed(state: State, tx: Transaction, { state: stage, failingBefore }: RolloutRecord): void {
  if (stage === 'rolling-back') endRollback(tx);
  else endRollout(tx);
  const wasFailing = new Set(failingBefore);
  markGood(
    state,
    tx,
    ({ record, progress }) => record.hasRun && (wasFailing.has(record.id) || progress.state === 'lost'),
  );
}

// The only code that writes a rollout's record: it begins, pauses, goes back and ends.
import { splitEndpoint } from '../../model/blueprint/blueprint.ts';
import { applicationOf } from '../../model/names.ts';
import type { Plan } from '../../model/plan/plan.ts';
import type { UnitEvent } from '../../model/unit.ts';
import { mapValues, own } from '../../model/value.ts';
import { isUpdate } from '../../planner/plan.ts';
import type { ApplicationRecord, RolloutApplication, RolloutRecord, UnitRecord } from '../../store/records.ts';
import type { Transaction } from '../../store/state/transaction.ts';
import { excusedFrom, failingUnits, responsibilityInRollout } from '../views/failures.ts';
import { followsRollout } from '../views/operations.ts';
import { applicationAt, blueprintAt, desiredRevision, existingDeployment, membersOf } from '../views/records.ts';
import { changedByRollout, isRollingOut, partInRollout, rolloutOf } from '../views/rollout.ts';
import { versionsBefore } from '../views/secrets.ts';
import type { DecisionEnv, State } from '../views/state.ts';
import { hasStarted, isWatched } from '../views/unit/lifecycle.ts';
import { openOperation } from './operation.ts';
import { startProtection } from './protection.ts';
import { watchUnit } from './unit.ts';

function patchRollout(tx: Transaction, fields: Partial<RolloutRecord>): void {
  const rollout = rolloutOf(tx);
  if (rollout) tx.patch('deployments', tx.name, { rollout: { ...rollout, ...fields } });
}

/**
 * Records the rollout of a plan that is about to be applied. One that is under way or paused is taken over, and a
 * failure still goes back to what ran before that one.
 */
export function beginRollout(state: State, tx: Transaction, operation: string, revision: number, plan: Plan): void {
  const deployment = existingDeployment(tx);
  const earlier = deployment.rollout?.state === 'rolling-back' ? undefined : deployment.rollout;
  const isRollback = tx.get('operations', operation)?.kind === 'rollback';
  const wanted = blueprintAt(tx, revision).applications;
  const applications: Record<string, RolloutApplication> = {};
  for (const [name, part] of Object.entries(earlier?.applications ?? {})) {
    const isStillAdded = !isRollback && own(wanted, name) && tx.get('applications', name);
    if (isRollingOut(tx, name) || isStillAdded) applications[name] = part;
  }
  let hasRun = true;
  for (const change of plan.changes) {
    if (change.kind !== 'add-application' && change.kind !== 'update-application') continue;
    const name = change.application;
    const record = tx.get('applications', name);
    const from = own(applications, name)?.from ?? (record && lastRevisionRun(tx, record));
    if (from !== undefined && from !== record?.revision) hasRun = false;
    applications[name] = { from, canary: isRollback ? undefined : canariesFor(tx, name, from, revision) };
  }
  const before = hasRun ? deployment.revision : (deployment.goodRevisions.at(-1) ?? deployment.revision);
  const from = earlier?.from.revision ? earlier.from : { revision: before, secrets: deployment.secrets };
  tx.patch('deployments', tx.name, { rollout: { ...runningIn(state, operation), from, applications } });
}

/** None if no unit runs, or if the revision only brings back what ran before. */
function canariesFor(tx: Transaction, name: string, from: number | undefined, revision: number): number | undefined {
  const next = applicationAt(tx, name, revision);
  if (from === undefined || !next.rollout?.canary) return undefined;
  const isNew = isUpdate(applicationAt(tx, name, from), next);
  return isNew && membersOf(tx, name).some(hasStarted) ? next.rollout.canary : undefined;
}

/** An application's own revision if a unit serves at it, and otherwise the last good one. */
function lastRevisionRun(tx: Transaction, { id, revision, good }: ApplicationRecord): number | undefined {
  if (good === revision) return good;
  return membersOf(tx, id).some(({ report }) => report?.serving && report.revision === revision) ? revision : good;
}

function runningIn(state: State, operation: string): Pick<RolloutRecord, 'state' | 'operation' | 'failingBefore'> {
  return { state: 'running', operation, failingBefore: failingUnits(state).map(({ record }) => record.id) };
}

/** Carries on with a paused rollout. `promoted` are the applications whose canaries a person has approved. */
export function resumeRollout(state: State, tx: Transaction, operation: string, promoted: string[]): void {
  const applications = mapValues(rolloutOf(tx)?.applications ?? {}, (part, name) =>
    promoted.includes(name) ? { from: part.from } : part,
  );
  patchRollout(tx, { ...runningIn(state, operation), applications, message: undefined, crash: undefined });
}

export function pauseRollout(tx: Transaction, state: 'failed' | 'canary', message: string): void {
  patchRollout(tx, { state, message, operation: undefined, crash: undefined });
}

export function endRollout(tx: Transaction): void {
  tx.patch('deployments', tx.name, { rollout: undefined });
}

/** Whether what happens to services now counts against the rollout. While a person has paused, they may be the cause. */
function isJudging(tx: Transaction): boolean {
  const { rollout, paused } = existingDeployment(tx);
  return !paused && (rollout?.state === 'running' || rollout?.state === 'canary') && changedByRollout(tx).length > 0;
}

/**
 * Notes that a unit's service has restarted or reloaded. During a rollout that may be for a new export of another
 * application, which can break it as its own revision could. `unit` is its record from before the report.
 */
export function noteRestart(tx: Transaction, unit: UnitRecord): void {
  const rollout = rolloutOf(tx);
  if (rollout?.state !== 'running' || !unit.hasRun || isWatched(unit) || !isJudging(tx)) return;
  const application = applicationOf(unit.id);
  if (partInRollout(tx, application)) {
    if (unit.watch?.result === 'not-needed' && unit.revision === desiredRevision(tx, application))
      watchUnit(tx, unit.id, unit.report?.starts ?? 0);
    return;
  }
  if (rollout.failingBefore.includes(unit.id)) return;
  watchUnit(tx, unit.id, unit.report?.starts ?? 0);
  patchRollout(tx, { affected: [...new Set([...(rollout.affected ?? []), application])] });
}

/** Notes the death of a service that runs what the rollout has brought. */
export function noteCrash(tx: Transaction, unit: string, { revision, task }: UnitEvent): void {
  const rollout = rolloutOf(tx);
  if (!rollout || rollout.crash || !isJudging(tx)) return;
  const application = applicationOf(unit);
  const isChanged = partInRollout(tx, application) && revision === desiredRevision(tx, application);
  const isAffected = rollout.affected?.includes(application) && !rollout.failingBefore.includes(unit);
  if (isChanged || isAffected) patchRollout(tx, { crash: { unit, message: task.message, output: task.output } });
}

export interface Failure {
  why: string;
  output?: string[];
  /** What the blueprint asks for, if it does. */
  onFailure?: 'rollback' | 'pause';
}

/**
 * Rolls a failed or cancelled rollout back, or pauses it where that is not safe. The operations that follow it fail
 * too, once the units have settled. With nothing to go back to, it only ends.
 */
export function failRollout(state: State, tx: Transaction, { why, output, onFailure }: Failure): void {
  const rollout = rolloutOf(tx);
  if (rollout?.state === 'rolling-back') {
    endRollback(tx, why);
    return;
  }
  if (!rollout || changedByRollout(tx).length === 0) {
    endRollout(tx);
    return;
  }
  const followers = tx.all('operations').filter((one) => one.state === 'running' && followsRollout(one) && !one.queued);
  const obstacle = onFailure ? undefined : whyNoRollback(tx, state.env);
  let failure = why;
  if (onFailure === 'pause' || obstacle) {
    const advice = 'deploy a fixed revision, or "billet resume" or "billet rollback"';
    failure += `; the rollout is paused${obstacle ? `, since ${obstacle}` : ''}: ${advice}`;
    pauseRollout(tx, 'failed', failure);
  } else {
    rollBack(state, tx, rollout, { why, output });
  }
  for (const { id } of followers) tx.patch('operations', id, { failure, output });
}

/** Ends a rollout that was going back, and tells the operations that failed with it whether it got there. */
export function endRollback(tx: Transaction, obstacle?: string): void {
  const { revision } = existingDeployment(tx);
  const outcome =
    obstacle === undefined
      ? `rolled back to revision ${revision}`
      : `the rollback to revision ${revision} is unfinished, and goes on when it can: ${obstacle}`;
  for (const { id, state, failure } of tx.all('operations')) {
    if (state === 'running' && failure) tx.patch('operations', id, { failure: `${failure}; ${outcome}` });
  }
  endRollout(tx);
}

/** The old code may not understand what a migration or an upgrade has made, so only a person may go back to it. */
function whyNoRollback(tx: Transaction, { drivers }: DecisionEnv): string | undefined {
  if (tx.all('applications').some(({ id, migrated }) => migrated && partInRollout(tx, id)))
    return 'a migration has begun';
  for (const { id, from } of changedByRollout(tx)) {
    const reason = drivers.of(applicationAt(tx, id, from).definition).whyNoRollback?.(tx, id, from);
    if (reason) return reason;
  }
  return undefined;
}

function rollBack(state: State, tx: Transaction, rollout: RolloutRecord, { why, output }: Failure): void {
  const { revision } = rollout.from;
  const deployment = existingDeployment(tx);
  const changed = changedByRollout(tx);
  const secrets = versionsBefore(tx, state.env, rollout);
  for (const { id, from } of changed)
    tx.patch('applications', id, { revision: from, preconditionsMet: from, migrated: undefined });
  const blueprint = blueprintAt(tx, revision);
  startProtection(tx, blueprint);
  // The old revision needs the relations that the new one pruned, where both ends are still there.
  const present = new Set(deployment.relations.map(String));
  const pruned = blueprint.relations.filter(
    (ends) => !present.has(String(ends)) && ends.every((end) => tx.get('applications', splitEndpoint(end).application)),
  );
  tx.patch('deployments', tx.name, { revision, relations: [...deployment.relations, ...pruned], secrets });

  const applications = Object.fromEntries(changed.map(({ id, from }) => [id, { from }]));
  patchRollout(tx, { applications });
  const excused = excusedFrom(state, responsibilityInRollout(tx));
  const summary = `roll back to revision ${revision}, since ${why}`;
  const operation = openOperation(tx, state.env, { kind: 'rollback', summary, scope: 'all', output, excused });
  patchRollout(tx, { state: 'rolling-back', operation, message: undefined, crash: undefined });
}

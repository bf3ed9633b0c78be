// Begins a rollout, and records what it would go back to.
import type { Plan } from '../../../model/plan/plan.ts';
import { own } from '../../../model/value.ts';
import { isUpdate } from '../../../planner/plan.ts';
import type { ApplicationRecord, RolloutApplication } from '../../../store/records.ts';
import type { Transaction } from '../../../store/state/transaction.ts';
import { applicationAt, blueprintAt, existingDeployment, membersOf } from '../../views/records.ts';
import { isRollingOut } from '../../views/rollout.ts';
import type { State } from '../../views/state.ts';
import { hasStarted } from '../../views/unit/lifecycle.ts';
import { runningIn } from './record.ts';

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

/** An application's own revision if that has been migrated to and a unit serves at it, and otherwise the last good one. */
function lastRevisionRun(
  tx: Transaction,
  { id, revision, good, preconditionsMet }: ApplicationRecord,
): number | undefined {
  if (good === revision || preconditionsMet !== revision) return good;
  return membersOf(tx, id).some(({ report }) => report?.serving && report.revision === revision) ? revision : good;
}

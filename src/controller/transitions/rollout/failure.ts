// Stops a rollout that has failed or was cancelled: it goes back, or pauses where that is not safe.
import { splitEndpoint } from '../../../model/blueprint/blueprint.ts';
import type { RolloutRecord } from '../../../store/records.ts';
import type { Transaction } from '../../../store/state/transaction.ts';
import { excusedFrom, responsibilityInRollout } from '../../views/failures.ts';
import { followsRollout } from '../../views/operations.ts';
import { applicationAt, blueprintAt, existingDeployment } from '../../views/records.ts';
import { changedByRollout, partInRollout, rolloutOf } from '../../views/rollout.ts';
import { versionsBefore } from '../../views/secrets.ts';
import type { DecisionEnv, State } from '../../views/state.ts';
import { openOperation } from '../operation.ts';
import { startProtection } from '../protection.ts';
import { endRollout, patchRollout, pauseRollout } from './record.ts';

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

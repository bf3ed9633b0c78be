// Stops a rollout that has failed or was cancelled: it is rolled back, or paused where that is not safe.
import { splitEndpoint } from '../../model/blueprint/blueprint.ts';
import type { ApplicationRecord } from '../../store/records.ts';
import type { Transaction } from '../../store/state/transaction.ts';
import { followsRollout } from '../views/operations.ts';
import { applicationAt, blueprintAt, existingDeployment } from '../views/records.ts';
import { isRollingOut } from '../views/rollout.ts';
import type { DecisionEnv } from '../views/state.ts';
import { startProtection } from './protection.ts';

interface Failure {
  why: string;
  output?: string[];
  /** What the blueprint asks for, if it does. */
  onFailure?: 'rollback' | 'pause';
}

/** The operations that follow the rollout fail too, once the units have settled. */
export function failRollout(tx: Transaction, env: DecisionEnv, { why, output, onFailure }: Failure): void {
  const changed = tx.all('applications').filter(isRollingOut);
  if (changed.length === 0) return;
  const obstacle = onFailure ? undefined : whyNoRollback(tx, env, changed);
  let failure: string;
  if (onFailure === 'pause' || obstacle) {
    const advice = 'deploy a fixed revision, or "billet resume" or "billet rollback"';
    failure = `${why}; the rollout is paused${obstacle ? `, since ${obstacle}` : ''}: ${advice}`;
    tx.patch('deployments', tx.name, { paused: { by: 'failure', message: failure } });
  } else {
    failure = `${why}; rolled back to revision ${rollBack(tx, changed)}`;
  }
  for (const operation of tx.all('operations')) {
    if (operation.state === 'running' && followsRollout(operation))
      tx.patch('operations', operation.id, { failure, output });
  }
}

/** The old code may not understand what a migration or an upgrade has made, so only a person may go back to it. */
function whyNoRollback(tx: Transaction, { drivers }: DecisionEnv, changed: ApplicationRecord[]): string | undefined {
  const { revision } = existingDeployment(tx);
  const isPart = (application: ApplicationRecord): boolean =>
    isRollingOut(application) || application.revision === revision;
  if (tx.all('applications').some((application) => application.migrated && isPart(application)))
    return 'a migration has begun';
  for (const application of changed) {
    const { definition } = applicationAt(tx, application.id, application.revision);
    const reason = drivers.of(definition).whyNoRollback?.(tx, application);
    if (reason) return reason;
  }
  return undefined;
}

/** Returns the revision that the deployment goes back to. */
function rollBack(tx: Transaction, changed: ApplicationRecord[]): number {
  const { goodRevisions, relations } = existingDeployment(tx);
  for (const { id, good = 0 } of changed)
    tx.patch('applications', id, { revision: good, cleared: good, migrated: undefined });
  const revision = goodRevisions.at(-1) ?? Math.max(...changed.map(({ good = 0 }) => good));
  const blueprint = blueprintAt(tx, revision);
  startProtection(tx, blueprint);
  // The old revision needs the relations that the new one pruned, where both ends are still there.
  const present = new Set(relations.map(String));
  const pruned = blueprint.relations.filter(
    (ends) => !present.has(String(ends)) && ends.every((end) => tx.get('applications', splitEndpoint(end).application)),
  );
  tx.patch('deployments', tx.name, { revision, relations: [...relations, ...pruned] });
  return revision;
}

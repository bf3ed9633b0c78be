import type { Rule } from '../engine/reconciler.ts';
import { applicationAt, deploymentOf } from '../views/records.ts';
import { advanceBatches } from './batches.ts';
import { failOnFailedUnit, markGoodRevisions } from './evaluate.ts';
import { allowMigration, meetPreconditions, trackMigration } from './migration.ts';

/** Makes every move of a rollout that is due. It must be the first rule, since it decides from the committed state. */
export const advanceRollouts: Rule = (state, tx) => {
  const deployment = deploymentOf(state);
  // Reports from before this controller started may be long out of date.
  if (!deployment || deployment.destroying || state.agents.hasUncontacted()) return;
  if (!deployment.paused && failOnFailedUnit(state, tx, deployment)) return;
  markGoodRevisions(state, tx, deployment);
  for (const record of state.all('applications')) {
    const application = applicationAt(state, record.id, record.revision);
    const isMigrating = trackMigration(state, tx, record);
    if (!deployment.paused && !isMigrating) meetPreconditions(state, tx, record, application);
    advanceBatches(state, tx, record, application);
  }
  // A migration begins only in a step in which nothing else moves, and so never between two batches of its database.
  if (tx.writes().length > 0) return;
  for (const record of state.all('applications')) allowMigration(state, tx, record);
};

import type { Rule } from '../engine/reconciler.ts';
import { failRollout } from '../transitions/rollout/failure.ts';
import { applicationAt, deploymentOf, pauseOf } from '../views/records.ts';
import { advanceBatches } from './batches.ts';
import { findFailure } from './evaluate.ts';
import { markGood } from './good.ts';
import { allowMigration, meetPreconditions, trackMigration } from './migration.ts';
import { startWatches } from './stability.ts';

/** Makes every move of a rollout that is due. It must be the first rule, since it decides from the committed state. */
export const advanceRollouts: Rule = (state, tx) => {
  const deployment = deploymentOf(state);
  // Reports from before this controller started may be long out of date.
  if (!deployment || deployment.destroying || state.agents.hasUncontacted()) return;
  const { rollout, paused } = deployment;
  const failure = rollout && !paused ? findFailure(state, rollout) : undefined;
  if (failure) return failRollout(state, tx, failure);
  if (!rollout) markGood(state, tx);
  for (const record of state.all('applications')) {
    const application = applicationAt(state, record.id, record.revision);
    const isMigrating = trackMigration(state, tx, record);
    if (!pauseOf(state) && !isMigrating) meetPreconditions(state, tx, record, application);
    startWatches(state, tx, record.id);
    advanceBatches(state, tx, record, application);
  }
  // A migration begins only in a step in which nothing else moves, and so never between two batches of its database.
  if (tx.writes().length > 0) return;
  for (const record of state.all('applications')) allowMigration(state, tx, record);
};

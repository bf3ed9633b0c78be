// A new revision is on trial until all its units are ready. Then it is good; if one fails, it is taken back.

import { hasUpgraded } from '../../drivers/charm/control/outcome.ts';
import type { ApplicationRecord, DeploymentRecord } from '../../store/records.ts';
import type { Transaction } from '../../store/state/transaction.ts';
import type { Deployment } from '../deployment.ts';
import { startProtection } from '../views/protection.ts';
import { applicationAt, blueprintAt } from '../views/records.ts';
import { FAILED } from '../views/summaries.ts';
import { unitProgress } from '../views/unit/progress.ts';
import { isRolledOut } from './batches.ts';

/** A first revision is not: there is nothing to go back to. */
export function isOnTrial({ good, revision }: ApplicationRecord): boolean {
  return good !== undefined && good !== revision;
}

/** True if it took the rollout back or paused it. */
export function judgeTrial(deployment: Deployment, draft: Transaction, record: DeploymentRecord): boolean {
  const all = deployment.ledger.all('applications');
  const changed = all.filter(isOnTrial);
  // An application that this revision adds stands or falls with those that it changes.
  const added = all.filter(({ good, revision }) => good === undefined && revision === record.revision);
  const tried = [...changed, ...added];

  for (const application of changed.length > 0 && !record.paused ? tried : []) {
    for (const unit of deployment.standing.units.inOrder(FAILED, application.id)) {
      const { phase, message, output } = unitProgress(deployment, unit);
      if (unit.revision !== application.revision || phase !== 'failed') continue;
      const { rollout } = applicationAt(draft, application.id, application.revision);
      failRollout(draft, record, { why: `unit ${unit.id}: ${message}`, output, onFailure: rollout?.onFailure });
      return true;
    }
  }

  const unproven = all.filter(({ good, revision }) => good !== revision);
  const proven = new Set(unproven.filter((application) => isRolledOut(deployment, application)));
  const whole = tried.every((application) => proven.has(application));
  for (const { id, revision, good } of proven)
    if (whole || good === undefined) draft.patch('applications', id, { good: revision });
  for (const { id, revision, good, migrated } of whole || changed.length === 0 ? draft.all('applications') : [])
    if (migrated && good === revision) draft.patch('applications', id, { migrated: undefined });
  // A revision that changes no application is only as good as those that it inherits.
  const isGood = tried.length > 0 ? whole : proven.size === unproven.length;
  if (isGood && record.goodRevisions.at(-1) !== record.revision) {
    draft.patch('deployments', record.id, {
      goodRevisions: [...record.goodRevisions.filter((one) => one !== record.revision), record.revision],
    });
  }
  return false;
}

interface Cause {
  why: string;
  output?: string[];
  onFailure?: 'rollback' | 'pause';
}

/** Stops the rollout under way, and has the operations that wait for it fail once things have settled. */
export function failRollout(draft: Transaction, record: DeploymentRecord, { why, output, onFailure }: Cause): void {
  const changed = draft.all('applications').filter(isOnTrial);
  if (changed.length === 0) return;
  // The old code may not understand what a migration or an upgrade has made, so only a person may go back to it.
  const migrated = draft
    .all('applications')
    .some(
      (application) => application.migrated && (isOnTrial(application) || application.revision === record.revision),
    );
  const upgraded = changed.some((application) => hasUpgraded(draft, application));
  let outcome: string;
  if ((onFailure ?? (migrated || upgraded ? 'pause' : 'rollback')) === 'pause') {
    const reason = onFailure ? '' : `, since ${migrated ? 'a migration has begun' : 'a charm has begun to upgrade'}`;
    outcome = `the rollout is paused${reason}: deploy a mended revision, or "billet resume" or "billet rollback"`;
    draft.patch('deployments', record.id, { paused: { by: 'failure', message: `${why}; ${outcome}` } });
  } else {
    outcome = `rolled back to revision ${takeBack(draft, record, changed)}`;
  }
  for (const { id, kind, state } of draft.all('operations')) {
    if (state === 'running' && (kind === 'deploy' || kind === 'rollback' || kind === 'resume')) {
      draft.patch('operations', id, { failure: `${why}; ${outcome}`, output });
    }
  }
}

function takeBack(draft: Transaction, record: DeploymentRecord, changed: ApplicationRecord[]): number {
  for (const { id, good = 0 } of changed)
    draft.patch('applications', id, { revision: good, cleared: good, migrated: undefined });
  const revision = record.goodRevisions.at(-1) ?? Math.max(...changed.map(({ good = 0 }) => good));
  startProtection(draft, blueprintAt(draft, revision));
  // The old revision needs the relations that the new one pruned, where both ends are still there.
  const have = new Set(record.relations.map(String));
  const pruned = blueprintAt(draft, revision).relations.filter(
    (ends) => !have.has(String(ends)) && ends.every((end) => draft.get('applications', end.replace(/:.*/, ''))),
  );
  draft.patch('deployments', record.id, { revision, relations: [...record.relations, ...pruned] });
  return revision;
}

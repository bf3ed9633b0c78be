// Decides how a rollout ends. A revision is good once all its units are ready, and fails as soon as one of them does.
import type { ApplicationRecord, DeploymentRecord } from '../../store/records.ts';
import type { Transaction } from '../../store/state/transaction.ts';
import { failRollout } from '../transitions/rollout.ts';
import { applicationAt } from '../views/records.ts';
import { isRollingOut } from '../views/rollout.ts';
import type { State } from '../views/state.ts';
import { inSlotOrder, unitsThat } from '../views/summaries.ts';
import { isInBatch } from '../views/unit/lifecycle.ts';

const FAILED_AT_REVISION = unitsThat(
  ({ progress, isCurrent }) => isCurrent && progress.state === 'failed' && progress.phase === 'failed',
);
const UNFINISHED = unitsThat(
  ({ record, progress, isCurrent }) =>
    !record.removing && (isInBatch(record) || progress.phase !== 'done' || !isCurrent),
);

/** Whether every unit runs the application's revision, or is stopped and will. */
export function isRolledOut(state: State, application: string): boolean {
  return state.units.count(UNFINISHED, application) === 0;
}

/** The applications that the rollout changes, and those that it adds, which stand or fall with them. */
function applicationsInRollout(state: State, deployment: DeploymentRecord): ApplicationRecord[] {
  const all = state.all('applications');
  const added = all.filter(({ good, revision }) => good === undefined && revision === deployment.revision);
  return [...all.filter(isRollingOut), ...added];
}

/** Fails the rollout if one of its units has failed, and returns whether it did. */
export function failOnFailedUnit(state: State, tx: Transaction, deployment: DeploymentRecord): boolean {
  const applications = applicationsInRollout(state, deployment);
  if (!applications.some(isRollingOut)) return false;
  for (const { id, revision } of applications) {
    const [failed] = inSlotOrder(state, FAILED_AT_REVISION, id);
    if (!failed) continue;
    const { message, output } = failed.progress;
    const onFailure = applicationAt(state, id, revision).rollout?.onFailure;
    failRollout(tx, state.env, { why: `unit ${failed.record.id}: ${message}`, output, onFailure });
    return true;
  }
  return false;
}

export function markGoodRevisions(state: State, tx: Transaction, deployment: DeploymentRecord): void {
  const inRollout = applicationsInRollout(state, deployment);
  const unproven = state.all('applications').filter(({ good, revision }) => good !== revision);
  const rolledOut = unproven.filter(({ id }) => isRolledOut(state, id));
  const isWhole = inRollout.every((application) => rolledOut.includes(application));

  // A changed application becomes good only with all the others, so that a failure takes them all back.
  for (const { id, revision, good } of rolledOut) {
    if (isWhole || good === undefined) tx.patch('applications', id, { good: revision });
  }
  if (isWhole || !inRollout.some(isRollingOut)) {
    for (const { id, revision, good, migrated } of tx.all('applications')) {
      if (migrated && good === revision) tx.patch('applications', id, { migrated: undefined });
    }
  }

  // A revision that changes no application is only as good as the applications that it inherits.
  const isGood = inRollout.length > 0 ? isWhole : rolledOut.length === unproven.length;
  const { revision, goodRevisions } = deployment;
  if (isGood && goodRevisions.at(-1) !== revision)
    tx.patch('deployments', tx.name, {
      goodRevisions: [...goodRevisions.filter((good) => good !== revision), revision],
    });
}

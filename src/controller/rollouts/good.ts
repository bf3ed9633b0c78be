// Decides which revisions are good. Only one that has run is, so that it is safe to go back to.
import { UNITS_OF } from '../../store/state/indexes.ts';
import type { Transaction } from '../../store/state/transaction.ts';
import { applicationAt, blueprintAt, existingDeployment } from '../views/records.ts';
import { isRolledOut, isUnderWatch, RUNNING_REVISION } from '../views/rollout-progress.ts';
import type { State, UnitSummary } from '../views/state.ts';
import { isActive, unitsThat } from '../views/summaries.ts';

const WATCHED = unitsThat(isUnderWatch);
const UNSETTLED = unitsThat((unit) => isActive(unit) && unit.progress.phase !== 'done');

/**
 * Marks what has run as good, when a rollout succeeds and at any time between rollouts. So a revision that was deployed
 * to stopped units becomes good after they start. `isExcused` says which unsettled units are not the revision's fault.
 */
export function markGood(state: State, tx: Transaction, isExcused: (unit: UnitSummary) => unknown = () => false): void {
  for (const { id, revision, good } of state.all('applications')) {
    if (good !== revision && hasRun(state, id, revision))
      tx.patch('applications', id, { good: revision, migrated: undefined });
  }

  const { revision, goodRevisions } = existingDeployment(state);
  if (goodRevisions.at(-1) === revision) return;
  for (const name of Object.keys(blueprintAt(state, revision).applications)) {
    const application = tx.get('applications', name);
    if (application && application.good !== application.revision) return;
    for (const unit of state.units.where(UNSETTLED, name)) if (!isExcused(unit)) return;
  }
  tx.patch('deployments', tx.name, { goodRevisions: [...goodRevisions.filter((good) => good !== revision), revision] });
}

function hasRun(state: State, application: string, revision: number): boolean {
  if (!isRolledOut(state, application) || state.units.count(WATCHED, application) > 0) return false;
  if (state.units.count(RUNNING_REVISION, application) > 0) return true;
  // An application that is meant to have no units has nothing to run.
  return state.count(UNITS_OF, application) === 0 && applicationAt(state, application, revision).units === 0;
}

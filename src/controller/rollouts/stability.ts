// `rollout.stable-for`: a service that a new revision restarts or reloads is watched, and the first goes alone.
import type { Application } from '../../model/blueprint/blueprint.ts';
import type { UnitRecord } from '../../store/records.ts';
import type { Transaction } from '../../store/state/transaction.ts';
import { setWatchDeadline } from '../transitions/unit.ts';
import { isRollingOut, stableForOf, watchTimeOf } from '../views/rollout.ts';
import { isUnderWatch } from '../views/rollout-progress.ts';
import type { State } from '../views/state.ts';
import { unitsThat } from '../views/summaries.ts';
import { isReady } from '../views/unit/assignment.ts';

const WITHOUT_DEADLINE = unitsThat((unit) => isUnderWatch(unit) && unit.record.watch?.deadline === undefined);
const RESTARTED = unitsThat((unit) => isUnderWatch(unit) && hasRestarted(unit.record));
const STABLE = unitsThat(({ record, isCurrent }) => isCurrent && record.watch?.result === 'stable');
const NOT_RESTARTED = unitsThat(({ record, isCurrent }) => isCurrent && record.watch?.result === 'not-needed');

function hasRestarted({ watch, report }: UnitRecord): boolean {
  return (report?.starts ?? 0) !== watch?.starts;
}

/** Starts the clock for each watched unit that has become ready. */
export function startWatches(state: State, tx: Transaction, application: string): void {
  for (const { record: unit } of state.units.where(WITHOUT_DEADLINE, application)) {
    if (!isReady(state, unit)) continue;
    const stableFor = watchTimeOf(state, application);
    setWatchDeadline(tx, unit.id, stableFor > 0 && hasRestarted(unit) ? state.env.clock.now() + stableFor : undefined);
  }
}

/** How many units may take the revision at once, as far as `stable-for` goes. `restarts` is what is expected of the next. */
export function stabilityLimit(state: State, name: string, application: Application, restarts: boolean): number {
  const { units } = state;
  const isProven = stableForOf(application) === 0 || !isRollingOut(state, name) || units.count(STABLE, name) > 0;
  if (isProven) return Number.POSITIVE_INFINITY;
  if (units.count(RESTARTED, name) > 0) return 0;
  // A reload cannot be foreseen, so one unit must show that there is none.
  return restarts || units.count(NOT_RESTARTED, name) === 0 ? 1 : Number.POSITIVE_INFINITY;
}

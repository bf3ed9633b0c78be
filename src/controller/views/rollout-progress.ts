// How far an application's units have got with its revision.
import { partInRollout, rolloutOf } from './rollout.ts';
import type { State, UnitSummary } from './state.ts';
import { isActive, unitsThat } from './summaries.ts';
import { hasStarted, isInBatch, isWatched } from './unit/lifecycle.ts';

/** A stopped or lost unit catches up later. One that was lost as it took the revision may be the revision's victim. */
export function isUnfinished({ record, progress, isCurrent }: UnitSummary): boolean {
  if (record.removing || record.stopped) return false;
  if (progress.state === 'lost') return isCurrent && (isInBatch(record) || isWatched(record) || !record.hasRun);
  return isInBatch(record) || progress.phase !== 'done' || !isCurrent;
}

/** Whether the unit has yet to show that it stays ready at its application's revision. */
export function isUnderWatch(unit: UnitSummary): boolean {
  return isActive(unit) && unit.isCurrent && isWatched(unit.record);
}

const UNFINISHED = unitsThat(isUnfinished);
const LOST = unitsThat((unit) => isActive(unit) && unit.progress.state === 'lost');
export const RUNNING_REVISION = unitsThat(
  (unit) => isActive(unit) && unit.isCurrent && unit.progress.phase === 'done' && hasStarted(unit.record),
);
const BEHIND = unitsThat((unit) => isActive(unit) && !unit.isCurrent && unit.progress.state !== 'lost');

/** Whether every unit that can be reached runs the application's revision, or is stopped and will. */
export function isRolledOut({ units }: State, application: string): boolean {
  if (units.count(UNFINISHED, application) > 0) return false;
  return units.count(LOST, application) === 0 || units.count(RUNNING_REVISION, application) > 0;
}

/** The applications whose canaries all run the new revision, and wait to be promoted. */
export function awaitingPromotion(state: State): string[] {
  return Object.keys(rolloutOf(state)?.applications ?? {}).filter((name) => {
    const { canary } = partInRollout(state, name) ?? {};
    const running = state.units.count(RUNNING_REVISION, name);
    return canary !== undefined && running > 0 && (running >= canary || state.units.count(BEHIND, name) === 0);
  });
}

// Which machines and units keep an operation or a rollout from succeeding, and how to say so.
import { applicationOf } from '../../model/names.ts';
import { UNITS_OF } from '../../store/state/indexes.ts';
import type { View } from '../../store/state/transaction.ts';
import { byId } from './records.ts';
import { partInRollout } from './rollout.ts';
import type { MachineSummary, Progress, State, UnitSummary } from './state.ts';
import { summariesThat, summaryOf, unitsThat } from './summaries.ts';

export const BUSY = summariesThat(({ progress }) => progress.phase === 'busy');
export const UNSETTLED = summariesThat(({ progress }) => progress.phase !== 'done');

/** A unit that reports `waiting` has done all that it was told, but does not do its job yet. */
export const WAITING = unitsThat(({ record }) => record.report?.state === 'waiting' && !record.removing);

const FAILING_MACHINES = summariesThat(({ progress }) => progress.phase === 'failed' || progress.state === 'lost');

/** A service that keeps crashing is `starting` for much of the time, and counts too. */
const FAILING_UNITS = unitsThat(({ record: { report }, progress: { state, phase } }) => {
  if (phase === 'failed' || phase === 'blocked' || state === 'lost' || state === 'waiting') return true;
  return state === 'starting' && report?.busy === false;
});

export function failingUnits(state: State): UnitSummary[] {
  return [...state.units.where(FAILING_UNITS)].sort((a, b) => byId(a.record, b.record));
}

/** What an operation was asked to bring about. */
export interface Responsibility {
  unit(unit: UnitSummary): boolean;
  machine(machine: MachineSummary): boolean;
}

/** The task names of what is failing now, and is no business of an operation that is about to begin. */
export function excusedFrom(state: State, isResponsibleFor: Responsibility): string[] | undefined {
  const names = [];
  for (const machine of state.machines.where(FAILING_MACHINES)) {
    if (!isResponsibleFor.machine(machine)) names.push(`machine ${machine.record.id}`);
  }
  for (const unit of failingUnits(state)) if (!isResponsibleFor.unit(unit)) names.push(`unit ${unit.record.id}`);
  return names.length > 0 ? names : undefined;
}

/** For an operation that names its machines and units. */
export function responsibilityFor({ machines, units }: { machines: string[]; units: string[] }): Responsibility {
  const [namedMachines, namedUnits] = [new Set(machines), new Set(units)];
  return { machine: ({ record }) => namedMachines.has(record.id), unit: ({ record }) => namedUnits.has(record.id) };
}

/**
 * For an operation that follows the rollout in `next`: the units that it changes and can reach, and what it has just
 * marked for removal.
 */
export function responsibilityInRollout(next: View): Responsibility {
  return {
    machine: ({ record }) => !record.releasing && next.get('machines', record.id)?.releasing === true,
    unit({ record, application, progress }) {
      if (!record.removing && next.get('units', record.id)?.removing) return true;
      return partInRollout(next, application) !== undefined && progress.state !== 'lost';
    },
  };
}

/** The message of a machine or unit that has not settled. For a unit that awaits its batch, it names what is in the way. */
export function explain(state: State, subject: string, { message, awaitsBatch }: Progress): string {
  if (!awaitsBatch) return message;
  const others = state.where(UNITS_OF, applicationOf(subject)).filter(({ removing }) => !removing);
  // A stopped unit is in the way only of the last ready one, so any other cause is the likelier.
  for (const unit of [...others.filter(({ stopped }) => !stopped), ...others]) {
    const { progress } = summaryOf(state, unit);
    if (progress.state !== 'ready') return `${message}, which does not start while ${unit.id} is ${progress.state}`;
  }
  return message;
}

// Summaries of machines and units, and the indexes that find them by progress without a scan.
import { applicationOf } from '../../model/names.ts';
import type { UnitRecord } from '../../store/records.ts';
import type { Index } from '../../store/state/collection.ts';
import { CONTAINERS_ON } from '../../store/state/indexes.ts';
import { machineProgress } from './machine/progress.ts';
import { desiredRevision } from './records.ts';
import { isAbandoned } from './rollout.ts';
import type { MachineSummary, State, Summary, UnitSummary } from './state.ts';
import { desiredOf } from './unit/assignment.ts';
import { isBehind, unitProgress } from './unit/progress.ts';

export function summarizeMachine(state: State, id: string): MachineSummary | undefined {
  const record = state.get('machines', id);
  const progress = machineProgress(state, id);
  if (!record || !progress) return undefined;
  const isStuck = record.releasing && [record, ...state.where(CONTAINERS_ON, id)].some(({ lastError }) => lastError);
  return { record, progress, isStuck };
}

export function summarizeUnit(state: State, id: string): UnitSummary | undefined {
  const record = state.get('units', id);
  if (!record) return undefined;
  const application = applicationOf(id);
  return {
    record,
    application,
    progress: unitProgress(state, record),
    isStuck: isAbandoned(state, record),
    isCurrent: record.revision === desiredRevision(state, application),
    isBehind: isBehind(state, record),
    isHeld: desiredOf(state, id).isHeld === true,
    isConnected: state.agents.isConnected(record.machine),
  };
}

/** For a unit whose summary could not be computed. Operations fail on it, but it is neither healed nor rolled back. */
export function summarizeUnitInError(state: State, id: string, message: string): UnitSummary | undefined {
  const record = state.get('units', id);
  if (!record) return undefined;
  const flags = { isStuck: false, isCurrent: false, isBehind: false, isHeld: false, isConnected: false };
  return { record, application: applicationOf(id), progress: { state: 'pending', phase: 'failed', message }, ...flags };
}

/** The summary of a unit that is on record. */
export function summaryOf(state: State, { id }: UnitRecord): UnitSummary {
  const summary = state.units.get(id);
  if (!summary) throw new Error(`internal error: ${id} has no summary`);
  return summary;
}

/** Whether the unit is meant to run. */
export function isActive({ record }: UnitSummary): boolean {
  return !record.removing && !record.stopped;
}

/** An index of the units that pass a test, by application. */
export function unitsThat(test: (unit: UnitSummary) => unknown): Index<UnitSummary> {
  return { keyOf: (unit) => (test(unit) ? unit.application : undefined) };
}

/** An index, for machines or units, of those that pass a test. */
export function summariesThat(test: (summary: Summary<unknown, string>) => unknown): Index<Summary<unknown, string>> {
  return { keyOf: (summary) => (test(summary) ? '' : undefined) };
}

export function inSlotOrder(state: State, index: Index<UnitSummary>, application: string): UnitSummary[] {
  return [...state.units.where(index, application)].sort((a, b) => a.record.slot - b.record.slot);
}

// What keeps a unit's service up although it is to be stopped, restarted or removed.
import { applicationOf } from '../../../model/names.ts';
import type { UnitRecord } from '../../../store/records.ts';
import type { TableIndex } from '../../../store/state/indexes.ts';
import { memoized } from '../../../store/state/tracking.ts';
import { hasError } from '../records.ts';
import { applicationsRequiring } from '../relations.ts';
import { migrationUsing } from '../rollout.ts';
import type { State } from '../state.ts';

/** By application: the units that are being stopped or removed, have not got there, and have not failed to. */
const ENDING: TableIndex<'units'> = {
  table: 'units',
  keyOf({ id, stopped, removing, report, lastError }) {
    if (!report || lastError) return undefined;
    const hasStopped = report.stopped && !report.busy;
    return removing || (stopped && !hasStopped) ? applicationOf(id) : undefined;
  },
};

/** An application that requires this one and has a unit that is ending. Its stop hooks may still use this one. */
const endingConsumerOf = memoized((state: State, application: string): string | undefined =>
  applicationsRequiring(state, state.env.drivers, application).find((consumer) =>
    state.where(ENDING, consumer).some(({ machine }) => !hasError(state, machine)),
  ),
);

/** What a stop, restart or removal of this unit is waiting for. A service that is down is not held. */
export function interruptionHold(state: State, unit: UnitRecord): string | undefined {
  if (!unit.report?.serving) return undefined;
  const application = applicationOf(unit.id);
  const migrating = migrationUsing(state, application);
  if (migrating) return `waiting for the migration on ${migrating}`;
  const consumer = unit.stopped || unit.removing ? endingConsumerOf(state, application) : undefined;
  return consumer && `waiting for ${consumer} to stop`;
}

// What a unit's agent is to be told. An assignment is computed from the records, and is never stored.
import type { NoSpec } from '../../../drivers/driver.ts';
import { applicationOf } from '../../../model/names.ts';
import type { Assignment } from '../../../model/unit.ts';
import type { UnitRecord } from '../../../store/records.ts';
import { selector, type TableIndex } from '../../../store/state/indexes.ts';
import { memoized } from '../../../store/state/tracking.ts';
import { applicationFor, hasAgent, pauseOf } from '../records.ts';
import { partInRollout, unmetPrecondition } from '../rollout.ts';
import type { State } from '../state.ts';
import { interruptionHold } from './holds.ts';
import { hasStarted, isDraining, lifecycleOf } from './lifecycle.ts';
import { portsOf } from './ports.ts';
import { identityOf, instanceOf, mayRestart, type Rendering, specOf } from './spec.ts';

export interface Desired {
  /** None while there is nothing to tell the agent. */
  assignment?: Assignment;
  /** Why the unit has no new spec. */
  obstacle?: NoSpec;
  /** The new spec may restart the unit's service, so it is held back until the unit is in a batch. */
  isHeld?: boolean;
  /** Why its service is not stopped or restarted yet. */
  hold?: string;
}

const NEWER_THAN_BACKUP: NoSpec = {
  kind: 'waiting',
  message: 'it runs a revision that is newer than the backup; deploy again',
};

const APPLICATION = selector('applications', ({ revision, preconditionsMet, migration, protected: isProtected }) => ({
  revision,
  preconditionsMet,
  migration,
  isProtected,
}));

export const desiredOf = memoized((state: State, name: string): Desired => {
  const unit = state.get('units', name);
  if (!unit || unit.removing) return {};
  const instance = hasAgent(state, unit.machine) && instanceOf(state, unit.machine);
  if (!instance) return {};
  if (unit.newerThanStore) return { obstacle: NEWER_THAN_BACKUP };

  const application = state.select(APPLICATION, applicationOf(name));
  // What ran before the rollout has met its preconditions already.
  const isCleared = hasStarted(unit) || unit.revision === partInRollout(state, applicationOf(name))?.from;
  const precondition = isCleared
    ? undefined
    : unmetPrecondition(state.env.drivers, application, applicationFor(state, unit), name);
  const rendering: Rendering = precondition ? { kind: 'waiting', message: precondition } : specOf(state, name);
  const { spec, digest: specDigest = '' } = rendering.kind === 'spec' ? rendering : {};
  const obstacle = rendering.kind === 'spec' ? undefined : rendering;
  if (!spec && !unit.report) return { obstacle };

  // With no new spec, a running unit goes on with its old one, and a stopped one stays stopped.
  const stopped = (unit.stopped && !isDraining(unit)) || (!spec && !hasStarted(unit));
  if (!stopped && lifecycleOf(unit) !== 'updating' && mayRestart(unit, rendering)) return { isHeld: true };

  const { restart, attempt } = unit;
  const interrupts = stopped || restart !== unit.report?.restart || mayRestart(unit, rendering);
  const hold = interrupts ? interruptionHold(state, unit) : undefined;
  if (hold) return { hold };

  // A unit that keeps its old spec still owes that spec's migration.
  const revision = spec?.revision ?? unit.report?.revision;
  const migrate = application?.migration?.unit === name && application.migration.revision === revision;
  const { id, dir } = identityOf(unit, instance);
  const assignment: Assignment = {
    id,
    name,
    dir,
    spec,
    stopped,
    restart,
    attempt,
    migrate,
    paused: pauseOf(state) !== undefined,
    protected: application?.isProtected === true && unit.hasRun === true,
    mayMigrate: migrate && application.migration?.running === true,
    migrationDone: migrate && application.migration?.done === true,
    digest: [specDigest, Number(stopped), restart, attempt, Number(migrate)].join('.'),
  };
  return { obstacle, assignment };
});

/** Whether the agent has finished with the unit's latest assignment, successfully or not. */
export function hasCarriedOut(state: State, { id, report }: UnitRecord): boolean {
  return report !== undefined && !report.busy && report.digest === desiredOf(state, id).assignment?.digest;
}

/** Whether the unit has carried out its latest assignment, and is up. */
export function isReady(state: State, unit: UnitRecord): boolean {
  return (unit.report?.state === 'ready' || unit.report?.state === 'waiting') && hasCarriedOut(state, unit);
}

const REMOVING_ON: TableIndex<'units'> = {
  table: 'units',
  keyOf: ({ removing, machine }) => (removing ? machine : undefined),
};

/**
 * The unit whose removal a new unit must wait for, since it may still hold a port or a file that the new one needs.
 * A removal that has failed may stay so for days, so it holds up only a unit that wants a port of its live service.
 */
export function predecessorOf(state: State, unit: UnitRecord): UnitRecord | undefined {
  if (unit.report) return undefined;
  const numbersOf = (each: UnitRecord): number[] => portsOf(state, state.env.drivers, each).map(({ port }) => port);
  return state.where(REMOVING_ON, unit.machine).find((leaving) => {
    if (!leaving.lastError) return true;
    return leaving.report?.pid !== undefined && numbersOf(leaving).some((port) => numbersOf(unit).includes(port));
  });
}

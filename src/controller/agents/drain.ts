// Drains a unit before a planned stop: its consumers converge without it, and then the connections to its ports end.
import { applicationOf } from '../../model/names.ts';
import type { UnitRecord } from '../../store/records.ts';
import { filterIndex, UNITS_OF } from '../../store/state/indexes.ts';
import type { Context } from '../engine/context.ts';
import type { Reconciler, Wait } from '../engine/reconciler.ts';
import { finishDrain } from '../transitions/unit.ts';
import { hasError } from '../views/records.ts';
import { relatedApplications } from '../views/relations.ts';
import type { State } from '../views/state.ts';
import { desiredOf } from '../views/unit/assignment.ts';
import { hasStarted, isDraining } from '../views/unit/lifecycle.ts';

export type DrainAction = { kind: 'await-connections' | 'finish'; deadline: number };

/** The agent is asked to wait only this long at a time, so that a drain that is called off ends soon. */
const CALL_TIMEOUT_MS = 500;

export function nextDrainAction(state: State, name: string, now: number): DrainAction | Wait | undefined {
  const unit = state.get('units', name);
  if (!unit?.drain || unit.drain.done) return undefined;
  const { deadline } = unit.drain;
  if (now >= deadline || hasError(state, unit.machine)) return { kind: 'finish', deadline };
  if (!state.agents.isConnected(unit.machine) || isAnyConsumerBehind(state, name))
    return { kind: 'wait', until: deadline };
  return { kind: 'await-connections', deadline };
}

function isAnyConsumerBehind(state: State, unit: string): boolean {
  return relatedApplications(state)
    .filter(({ provider }) => provider === applicationOf(unit))
    .some(({ consumer }) => state.where(UNITS_OF, consumer).some((each) => isCatchingUp(state, each)));
}

/** A consumer that is lost, failed, stopped or being removed is never waited for. */
function isCatchingUp(state: State, consumer: UnitRecord): boolean {
  const { report, removing, stopped, lastError } = consumer;
  if (!report || !hasStarted(consumer) || report.state === 'failed' || removing || stopped || lastError) return false;
  if (hasError(state, consumer.machine)) return false;
  // A consumer that is about to migrate is itself waiting for this drain.
  if (report.migrating !== undefined && !consumer.migrationUses) return false;
  const { assignment, isHeld } = desiredOf(state, consumer.id);
  return isHeld === true || (assignment !== undefined && (report.digest !== assignment.digest || report.busy));
}

export function drainReconciler({ state, env }: Context): Reconciler<DrainAction> {
  return {
    name: 'drain',
    records: filterIndex('units', isDraining),
    next: nextDrainAction,
    async run({ kind, deadline }, name) {
      if (kind === 'await-connections') {
        const unit = state.get('units', name);
        const rpc = unit && state.agents.get(unit.machine)?.rpc;
        if (!unit || !rpc?.isOpen) return undefined;
        const timeout = Math.min(deadline - env.clock.now(), CALL_TIMEOUT_MS);
        const { quiet } = await rpc.call('awaitQuiet', { unit: unit.uid, timeout });
        if (!quiet) return 0;
      }
      await state.update((tx) => finishDrain(tx, name, deadline));
      return undefined;
    },
  };
}

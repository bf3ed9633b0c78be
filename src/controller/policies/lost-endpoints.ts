// Takes the units of a lost machine out of their consumers' endpoints, but not hastily.
import { MACHINES_WITH_ERRORS, UNITS_ON } from '../../store/state/indexes.ts';
import type { Context } from '../engine/context.ts';
import type { Reconciler, Wait } from '../engine/reconciler.ts';
import { deregister } from '../transitions/unit.ts';
import { looksPartitioned } from '../views/machine/partition.ts';
import { hasError } from '../views/records.ts';
import type { State } from '../views/state.ts';

type Deregistration = { kind: 'deregister'; units: string[] };

/** A machine that the controller cannot reach is usually still serving. */
const GRACE_PERIOD_MS = 300_000;

export function nextDeregistration(state: State, _: string, now: number): Deregistration | Wait | undefined {
  const overdue: string[] = [];
  let until = Number.POSITIVE_INFINITY;
  for (const { id, agent, lastError } of state.where(MACHINES_WITH_ERRORS)) {
    const inService = state.where(UNITS_ON, id).filter((unit) => unit.inService);
    if (!agent || !lastError || inService.length === 0) continue;
    const due = lastError.since + GRACE_PERIOD_MS;
    if (due <= now) overdue.push(...inService.map((unit) => unit.id));
    else until = Math.min(until, due);
  }
  const isAnyLost = overdue.length > 0 || Number.isFinite(until);
  if (!isAnyLost || looksPartitioned(state)) return undefined;
  return overdue.length > 0 ? { kind: 'deregister', units: overdue } : { kind: 'wait', until };
}

export function lostEndpointsReconciler({ state }: Context): Reconciler<Deregistration> {
  return {
    name: 'lost endpoints',
    records: 'deployments',
    next: nextDeregistration,
    run: ({ units }) =>
      state.update((tx) => {
        for (const name of units) {
          const unit = tx.get('units', name);
          // The machine's return may be in this very commit.
          if (unit && hasError(tx, unit.machine)) deregister(tx, name);
        }
      }),
  };
}

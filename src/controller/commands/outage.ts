// Refuses a rollout that could not go through without taking down more units than it may.
import { BilletError } from '../../model/errors.ts';
import type { UnitRecord } from '../../store/records.ts';
import type { View } from '../../store/state/transaction.ts';
import { applicationAt, desiredRevision, machineOf, membersOf } from '../views/records.ts';
import { batchOf, rolloutOf } from '../views/rollout.ts';
import type { DecisionEnv } from '../views/state.ts';
import { mayRestart, renderSpec } from '../views/unit/spec.ts';

export class OutageError extends BilletError {
  constructor(message: string) {
    super('conflict', message);
  }
}

/** `view` has the rollout on record, with its plan applied. */
export function refuseOutage(view: View, env: DecisionEnv): void {
  for (const name of Object.keys(rolloutOf(view)?.applications ?? {})) {
    const why = whyStuck(view, env, name);
    if (why) throw new OutageError(`cannot roll out ${name}: ${why}`);
  }
}

function whyStuck(view: View, env: DecisionEnv, name: string): string | undefined {
  const units = membersOf(view, name);
  const stopped = units.filter((unit) => unit.stopped);
  const lost = units.filter((unit) => !unit.stopped && isLost(view, unit));
  const revision = desiredRevision(view, name);
  if (revision === undefined || stopped.length + lost.length === 0) return undefined;
  const present = units.filter((unit) => !unit.stopped && !isLost(view, unit));
  const restarting = present.find((unit) => unit.inService && wouldRestart(view, env, unit, revision));
  if (!restarting) return undefined;

  if (present.length === 1) {
    const others = [describe(stopped, 'stopped'), describe(lost, 'lost')].filter(Boolean).join(' and ');
    const advice = `bring another unit back first, or remove the others to accept the outage`;
    return `that would restart ${restarting.id}, its last ready unit, while ${others}; ${advice}`;
  }
  const batch = batchOf(applicationAt(view, name, revision));
  if (lost.length < batch) return undefined;
  const advice = 'bring the machine back, or "billet stop" or remove the unit, or raise "rollout.batch"';
  return `${describe(lost, 'lost')}, and "rollout.batch" lets only ${batch} be down at once; ${advice}`;
}

function isLost(view: View, unit: UnitRecord): boolean {
  const { agent, lastError } = machineOf(view, unit);
  return agent !== undefined && lastError !== undefined && !lastError.transient;
}

/** A unit that reads something that is not there yet, such as a new relation, may restart once it is. */
function wouldRestart(view: View, env: DecisionEnv, unit: UnitRecord, revision: number): boolean {
  if (unit.revision === revision) return false;
  const next = renderSpec(view, env, { ...unit, revision });
  return next.kind === 'spec' ? mayRestart(unit, next) : Boolean(unit.report?.restartKey);
}

function describe(units: UnitRecord[], state: string): string {
  if (units.length === 0) return '';
  return `${units.map(({ id }) => id).join(', ')} ${units.length === 1 ? 'is' : 'are'} ${state}`;
}

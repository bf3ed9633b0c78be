// Before a planned stop a unit leaves the lists, its consumers converge, and its ports' connections end.

import { hasStarted } from '../../drivers/native/control/render.ts';
import { splitEndpoint } from '../../model/blueprint/blueprint.ts';
import { DEFAULT_ROLLOUT } from '../../model/blueprint/policies.ts';
import { applicationOf } from '../../model/names.ts';
import type { UnitRecord } from '../../store/records.ts';
import type { Transaction } from '../../store/state/transaction.ts';
import type { Deployment } from '../deployment.ts';
import { applicationAt, applicationFor, machineOf, recordOf } from '../views/records.ts';
import { withdraw } from './reports.ts';

/** Its consumers' news wakes only them, so a draining unit looks for itself. */
const LOOK_EVERY = 20;

export function isDraining({ drain }: UnitRecord): boolean {
  return drain?.done === false;
}

export function beginDrain(draft: Transaction, unit: UnitRecord, now: number): void {
  withdraw(draft, unit);
  if (unit.drain) return;
  const name = applicationOf(unit.id);
  const { definition } = applicationFor(draft, unit);
  // The newest word on how long to wait counts, also for a unit that still runs an older revision.
  const { rollout = DEFAULT_ROLLOUT } = applicationAt(
    draft,
    name,
    draft.get('applications', name)?.revision ?? unit.revision,
  );
  const reachable = hasStarted(unit) && definition.kind === 'native' && definition.ports.length > 0;
  draft.patch('units', unit.id, { drain: { deadline: now + rollout.drainTimeout, done: !reachable } });
}

/** Takes a draining unit as far as it can go now. Resolves to when to look again, unless it is done. */
export async function drain(deployment: Deployment, unit: UnitRecord): Promise<number | undefined> {
  const { ledger, world, connections } = deployment;
  const deadline = unit.drain?.deadline ?? 0;
  const timeout = deadline - world.clock.now();
  const link = connections.get(unit.machine)?.link;
  if (timeout > 0 && !machineOf(ledger, unit).trouble) {
    if (!link || consumersOf(deployment, unit).some((consumer) => isCatchingUp(deployment, consumer)))
      return LOOK_EVERY;
    // In short spells, so that a destroy or a start need not wait for the whole time.
    const { quiet } = await link.call('awaitQuiet', { unit: unit.uid, timeout: Math.min(timeout, 500) });
    if (!quiet) return 0;
  }
  await ledger.update((draft) => {
    if (draft.get('units', unit.id)?.drain?.deadline === deadline)
      draft.patch('units', unit.id, { drain: { deadline, done: true } });
  });
  return undefined;
}

function consumersOf({ ledger }: Deployment, unit: UnitRecord): UnitRecord[] {
  return (recordOf(ledger)?.relations ?? []).flatMap(([from, to]) =>
    splitEndpoint(to).application === applicationOf(unit.id) ? ledger.unitsOf(splitEndpoint(from).application) : [],
  );
}

/** One that is lost, failed or leaving is never waited for. */
function isCatchingUp({ ledger, wishes }: Deployment, consumer: UnitRecord): boolean {
  const { report, removing, stopped, trouble } = consumer;
  if (!report || report.stopped || report.state === 'failed' || removing || stopped || trouble) return false;
  if (machineOf(ledger, consumer).trouble) return false;
  const { orders, held } = wishes.of(consumer);
  return held === true || (orders !== undefined && (report.digest !== orders.digest || report.busy));
}

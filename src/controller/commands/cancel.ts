// `cancel`: ends an operation, and releases the machines that it asked for and that nothing has started on.
import { BilletError } from '../../model/errors.ts';
import { hostOf } from '../../model/names.ts';
import type { OperationRecord } from '../../store/records.ts';
import type { Transaction, View } from '../../store/state/transaction.ts';
import type { Context } from '../engine/context.ts';
import { releaseMachine } from '../transitions/machine.ts';
import { endOperation } from '../transitions/operation.ts';
import { failRollout } from '../transitions/rollout/failure.ts';
import { cancelRestart, removeUnits } from '../transitions/unit.ts';
import { covers, followsRollout } from '../views/operations.ts';
import { rolloutOf } from '../views/rollout.ts';

export function cancel({ state, env }: Context, id: string, by?: string): Promise<{ released: string[] }> {
  return state.update((tx) => {
    const operation = tx.get('operations', id);
    if (operation?.state !== 'running')
      throw new BilletError('conflict', `cannot cancel operation ${id}: it has ended`);
    if (operation.kind === 'destroy')
      throw new BilletError('conflict', `cannot cancel operation ${id}: a destroy cannot be undone`);
    endOperation(tx, env, id, 'cancelled', by ? `on request of ${by}` : 'on request');

    // The units that the operation has not reached yet must not get its change.
    const rollout = rolloutOf(tx);
    if (rollout?.operation === id || (rollout?.state === 'running' && followsRollout(operation) && !operation.queued))
      failRollout(state, tx, { why: `${operation.summary} was cancelled` });
    if (operation.kind === 'restart') {
      for (const unit of tx.all('units')) if (covers(operation, unit.id)) cancelRestart(tx, unit.id);
    }
    const released = unusedMachines(tx, operation);
    releaseUnused(tx, released);
    return { released };
  });
}

/**
 * Of the machines that the operation added, those that hold no unit that has run and no container of another operation.
 */
function unusedMachines(view: View, { addedMachines }: OperationRecord): string[] {
  const added = new Set(addedMachines);
  const inUse = new Set<string>();
  for (const { report, hasRun, machine } of view.all('units')) {
    if (report || hasRun) inUse.add(machine).add(hostOf(machine));
  }
  for (const { id } of view.all('machines')) {
    if (!added.has(id)) inUse.add(hostOf(id));
  }
  return addedMachines.filter((id) => !inUse.has(id) && view.get('machines', id));
}

function releaseUnused(tx: Transaction, machines: string[]): void {
  const released = new Set(machines);
  const units = tx.all('units').filter(({ machine }) => released.has(machine));
  // These units have never started, so even a protected one has no data to lose.
  removeUnits(
    tx,
    units.map(({ id }) => id),
    { deleteData: true },
  );
  for (const machine of machines) releaseMachine(tx, machine);
}

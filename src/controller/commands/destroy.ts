// `destroy` only marks the records. Each stays, and is shown, until what it stands for is gone.
import type { ConfirmationRequired, DestroyRequest, Started } from '../../model/api/requests.ts';
import type { Change } from '../../model/plan/plan.ts';
import type { Transaction } from '../../store/state/transaction.ts';
import type { Context } from '../engine/context.ts';
import { releaseMachine } from '../transitions/machine.ts';
import { endOperation, openOperation } from '../transitions/operation.ts';
import { endRollout } from '../transitions/rollout/record.ts';
import { removeUnits } from '../transitions/unit.ts';
import { modelOf } from '../views/model.ts';
import { existingDeployment } from '../views/records.ts';
import type { DecisionEnv } from '../views/state.ts';
import { confirmationFor, unlessUnconfirmed } from './confirmation.ts';

export function destroy({ state, env }: Context, request: DestroyRequest): Promise<Started | ConfirmationRequired> {
  return state.update((tx) => {
    const { destroying } = existingDeployment(tx);
    const model = modelOf(tx);
    const changes: Change[] = [
      ...model.units.map(({ name: unit }) => ({ kind: 'remove-unit' as const, unit })),
      ...Object.keys(model.applications).map((application) => ({ kind: 'remove-application' as const, application })),
      ...model.machines.map(({ id: machine }) => ({ kind: 'remove-machine' as const, machine })),
    ];
    const confirmation = destroying ? undefined : confirmationFor(changes, request);
    return unlessUnconfirmed(tx, confirmation, (inner) => ({
      operation: markDestroyed(inner, env, request),
      changes,
      warnings: [],
    }));
  });
}

/** Returns the id of the operation. */
function markDestroyed(tx: Transaction, env: DecisionEnv, { deleteData, force, by }: DestroyRequest): string {
  for (const { id, kind } of tx.all('operations')) {
    if (kind !== 'destroy') endOperation(tx, env, id, 'cancelled', 'the deployment is being destroyed');
  }
  endRollout(tx);
  const units = tx.all('units').map(({ id }) => id);
  removeUnits(tx, units, { deleteData });
  for (const { id } of tx.all('machines')) releaseMachine(tx, id, force);
  tx.patch('deployments', tx.name, { destroying: true });
  return openOperation(tx, env, { kind: 'destroy', summary: `destroy ${tx.name}`, scope: 'all', by });
}

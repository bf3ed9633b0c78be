import type { ConfirmationRequired, DestroyRequest, Started } from '../../model/api/requests.ts';
import type { Change } from '../../model/plan/plan.ts';
import type { Transaction } from '../../store/state/transaction.ts';
import type { Deployment } from '../deployment.ts';
import { endOperation, openOperation } from '../transitions/operation.ts';
import { questionFor, releaseMachine, removeUnits, unlessAsking } from '../transitions/plan.ts';
import { existing, modelOf } from '../views/records.ts';

/** Only marks the records. Each stays, and is shown, until what it stands for is gone. */
export function destroy(deployment: Deployment, request: DestroyRequest): Promise<Started | ConfirmationRequired> {
  const { ledger, name } = deployment;
  return ledger.update((draft) => {
    const record = existing(draft, name);
    const model = modelOf(draft);
    const changes: Change[] = [
      ...model.units.map(({ name: unit }) => ({ kind: 'remove-unit' as const, unit })),
      ...Object.keys(model.applications).map((application) => ({ kind: 'remove-application' as const, application })),
      ...model.machines.map(({ id: machine }) => ({ kind: 'remove-machine' as const, machine })),
    ];
    const question = record.destroying ? undefined : questionFor(changes, request);
    return unlessAsking(draft, question, (inner) => ({
      operation: markDestroyed(inner, deployment, request),
      changes,
      warnings: [],
    }));
  });
}

/** Gives the id of the operation. */
function markDestroyed(draft: Transaction, deployment: Deployment, { deleteData, force, by }: DestroyRequest): string {
  const { world, name } = deployment;
  for (const { id, kind } of draft.all('operations')) {
    if (kind !== 'destroy')
      endOperation(draft, id, 'cancelled', 'the deployment is being destroyed', world.clock.now());
  }
  const units = draft.all('units').map(({ id }) => id);
  removeUnits(draft, units, { deleteData });
  for (const { id } of draft.all('machines')) releaseMachine(draft, id, force);
  draft.patch('deployments', name, { destroying: true });
  return openOperation(draft, deployment, { kind: 'destroy', summary: `destroy ${name}`, scope: 'all', by });
}

import type { Change } from '../model/plan.ts';
import type { DestroyRequest, Question, Started } from '../model/requests.ts';
import { checkRemovals, releaseMachine, removeUnit } from './apply-plan.ts';
import type { Deployment } from './deployment.ts';
import { existing, modelOf } from './lookup.ts';
import { endOperation, openOperation } from './operations.ts';

/** Only marks the records. Each stays, and is shown, until what it stands for is gone. */
export function destroy(deployment: Deployment, request: DestroyRequest): Promise<Started | Question> {
  const { ledger, name } = deployment;
  return ledger.update((draft) => {
    const record = existing(draft, name);
    const model = modelOf(draft);
    const changes: Change[] = [
      ...model.units.map(({ name: unit }) => ({ kind: 'remove-unit' as const, unit })),
      ...Object.keys(model.applications).map((application) => ({ kind: 'remove-application' as const, application })),
      ...model.machines.map(({ id: machine }) => ({ kind: 'remove-machine' as const, machine })),
    ];
    const question = record.destroying ? undefined : checkRemovals(draft, changes, request);
    if (question) return question;

    for (const { id, kind } of draft.all('operations')) {
      if (kind !== 'destroy')
        endOperation(draft, id, 'cancelled', 'the deployment is being destroyed', deployment.world.clock.now());
    }
    for (const { id } of draft.all('units')) removeUnit(draft, id);
    for (const { id } of draft.all('machines')) releaseMachine(draft, id, request.force);
    draft.put('deployments', { ...record, destroying: true });
    const operation = openOperation(draft, deployment, {
      kind: 'destroy',
      summary: `destroy ${name}`,
      scope: 'all',
      by: request.by,
    });
    return { operation, changes, warnings: [] };
  });
}

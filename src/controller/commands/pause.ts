// While a deployment is paused its services are kept running, and everything else waits.

import type { Started } from '../../model/api/requests.ts';
import { messageOf } from '../../model/errors.ts';
import type { OperationRecord } from '../../store/records.ts';
import type { Transaction } from '../../store/state/transaction.ts';
import type { Deployment } from '../deployment.ts';
import { sleep } from '../env.ts';
import type { Supply } from '../location/available-hosts.ts';
import { endOperation, openOperation } from '../transitions/operation.ts';
import { questionFor } from '../transitions/plan.ts';
import { blueprintAt, changeable } from '../views/records.ts';
import { enact, planFor, retryFailures, supplyForDeploy } from './deploy.ts';

const AGENT_PATIENCE = 5000;

/** Resolves once the agents that can be reached have stopped repairing drift, so that a person may start work. */
export async function pause(deployment: Deployment, by?: string): Promise<void> {
  const { ledger, world, wishes, connections, name } = deployment;
  await ledger.update((draft) => {
    if (changeable(draft, name).paused?.by === 'person') return;
    draft.patch('deployments', name, {
      paused: { by: 'person', message: 'paused on request; "billet resume" carries on' },
    });
    endOperation(
      draft,
      openOperation(draft, deployment, { kind: 'pause', summary: 'pause', by }),
      'done',
      '',
      world.clock.now(),
    );
  });
  const isUntold = (): boolean =>
    ledger
      .all('units')
      .some((unit) => connections.has(unit.machine) && wishes.of(unit).orders?.paused && !unit.report?.paused);
  for (const deadline = world.clock.now() + AGENT_PATIENCE; isUntold() && world.clock.now() < deadline; ) {
    await sleep(world.clock, 10);
  }
}

export async function resume(deployment: Deployment, by?: string): Promise<Started> {
  const { ledger, name } = deployment;
  const queued = ledger.find('operations', (operation) => operation.queued)?.queued;
  const supply = queued ? await supplyForDeploy(deployment, blueprintAt(ledger, queued.revision), queued.options) : {};
  return ledger.update((draft) => {
    const { paused } = changeable(draft, name);
    draft.patch('deployments', name, { paused: undefined });
    if (paused) retryFailures(draft);
    for (const operation of draft.all('operations'))
      if (operation.state === 'running') carryOut(draft, deployment, operation, supply);
    const operation = openOperation(draft, deployment, { kind: 'resume', summary: 'resume', scope: 'all', by });
    return { operation, changes: [], warnings: paused ? [] : [`${name} was not paused`] };
  });
}

/** Plans a queued deploy anew, since units may have been added or removed by hand meanwhile. */
function carryOut(draft: Transaction, deployment: Deployment, { id, queued }: OperationRecord, supply: Supply): void {
  if (!queued) return;
  const { revision, options } = queued;
  const fail = (why: string): void => endOperation(draft, id, 'failed', why, deployment.world.clock.now());
  try {
    draft.savepoint((inner) => {
      const blueprint = blueprintAt(inner, revision);
      const plan = planFor(inner, blueprint, options, supply);
      if (questionFor(plan.changes, options))
        throw new Error('it would now remove something else than was approved; deploy again');
      enact(inner, deployment, id, { ...queued, plan, supply });
    });
  } catch (error) {
    fail(messageOf(error));
  }
}

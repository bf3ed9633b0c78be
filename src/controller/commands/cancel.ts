import { BilletError } from '../../model/errors.ts';
import { hostOf } from '../../model/names.ts';
import type { Deployment } from '../deployment.ts';
import { failRollout } from '../rollouts/evaluate.ts';
import { covers, endOperation } from '../transitions/operation.ts';
import { releaseMachine, removeUnits } from '../transitions/plan.ts';
import { existing } from '../views/records.ts';

/** Ends an operation, and gives back the machines that it asked for and that nothing has started on. */
export function cancel(deployment: Deployment, id: string, by?: string): Promise<{ released: string[] }> {
  return deployment.ledger.update((draft) => {
    const operation = draft.get('operations', id);
    if (operation?.state !== 'running')
      throw new BilletError('conflict', `cannot cancel operation ${id}: it has ended`);
    if (operation.kind === 'destroy')
      throw new BilletError('conflict', `cannot cancel operation ${id}: a destroy cannot be taken back`);
    endOperation(draft, id, 'cancelled', by ? `on request of ${by}` : 'on request', deployment.world.clock.now());
    // What has not had its turn yet must not get it.
    const record = existing(draft, deployment.name);
    if (operation.scope === 'all' && !operation.queued && !record.paused)
      failRollout(draft, record, { why: `${operation.summary} was cancelled` });
    for (const unit of operation.kind === 'restart' ? draft.all('units') : []) {
      if (covers(operation, unit.id)) draft.put('units', { ...unit, restartsAsked: unit.restart });
    }

    const added = new Set(operation.addedMachines);
    const units = draft.all('units');
    const inUse = [
      ...units.filter(({ report, hasRun }) => report || hasRun).map(({ machine }) => machine),
      ...draft.all('machines').flatMap((machine) => (added.has(machine.id) ? [] : [machine.id])),
    ];
    const kept = new Set([...inUse, ...inUse.map(hostOf)]);
    const released = new Set(
      operation.addedMachines.filter((machine) => !kept.has(machine) && draft.get('machines', machine)),
    );
    // These units have never started, so even a protected one has no data to lose.
    const unstarted = units.filter(({ machine }) => released.has(machine)).map(({ id }) => id);
    removeUnits(draft, unstarted, { deleteData: true });
    for (const machine of released) releaseMachine(draft, machine);
    return { released: [...released] };
  });
}

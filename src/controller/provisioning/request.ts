import type { Instance } from '../../model/machines/instance.ts';
import type { CreateRecord, MachineRequest } from '../../providers/provider.ts';
import type { AttemptRecord, MachineRecord } from '../../store/records.ts';
import type { StateStore } from '../../store/state/state-store.ts';
import type { Deployment } from '../deployment.ts';
import { hostRecord } from '../views/records.ts';

export function requestFor(
  { ledger, world, name }: Deployment,
  machine: MachineRecord,
  parent: Instance | undefined = hostRecord(ledger, machine)?.instance,
): MachineRequest {
  const { token, id, constraints, zone, host, takeOver, instance } = machine;
  const store = world.store.identity.id;
  const record = machine.attempt && createRecordFor(ledger, machine, machine.attempt);
  return {
    token,
    store,
    deployment: name,
    machine: id,
    constraints,
    zone,
    host,
    takeOver,
    parent,
    resource: instance,
    record,
  };
}

function createRecordFor(
  ledger: StateStore,
  { id, token }: MachineRecord,
  { account, fleet, notes }: AttemptRecord,
): CreateRecord {
  const kept = { ...notes };
  return {
    account,
    sharedToken: fleet,
    checkpoint: kept,
    async saveCheckpoint(more) {
      await ledger.update((draft) => {
        const buried = draft.get('tombstones', token)?.machine;
        const machine = buried ?? draft.get('machines', id);
        if (machine?.token !== token || !machine.attempt) throw new Error(`internal error: ${token} is not in use`);
        const attempt = { ...machine.attempt, notes: { ...kept, ...more } };
        if (buried) draft.patch('tombstones', token, { machine: { ...buried, attempt } });
        // An id is the answer that any earlier failure lacked.
        else draft.patch('machines', id, { attempt, ...(more.instance && { trouble: undefined }) });
      });
      Object.assign(kept, more);
    },
  };
}

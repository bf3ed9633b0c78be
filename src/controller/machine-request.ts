import type { Instance } from '../model/instance.ts';
import type { MachineRequest } from '../providers/provider.ts';
import type { MachineRecord } from '../store/records.ts';
import type { Deployment } from './deployment.ts';
import { hostRecord } from './lookup.ts';

export function requestFor(
  { ledger, world, name }: Deployment,
  machine: MachineRecord,
  parent: Instance | undefined = hostRecord(ledger, machine)?.instance,
): MachineRequest {
  const { token, id, constraints, zone, host, takeOver, instance } = machine;
  const store = world.store.identity.id;
  return { token, store, deployment: name, machine: id, constraints, zone, host, takeOver, parent, instance };
}

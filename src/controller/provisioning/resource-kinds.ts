// The kinds of resource that providers create. Tokens, tombstones and the audit treat them all alike.
import type { Instance } from '../../model/machines/instance.ts';
import { isContainer } from '../../model/names.ts';
import type { MachineSpec, Provider, Provisioner } from '../../providers/provider.ts';
import type { MachineRecord, Resource, ResourceTable } from '../../store/records.ts';
import type { View } from '../../store/state/transaction.ts';
import { hostRecord } from '../views/records.ts';

export interface ResourceKind<R extends Resource = Resource, Spec extends object = object> {
  table: ResourceTable;
  provisionerOf(provider: Provider): Provisioner<Spec, NonNullable<R['instance']>>;
  /** What the provider is asked for. */
  specOf(resource: R, parent: Instance | undefined): Spec;
  /** The machine inside which the resource is created, if any. Such a resource has no request in a cloud's account. */
  parentOf(view: View, resource: R): MachineRecord | undefined;
  /** Whether the provider's listing must look inside this resource for others. */
  mayHoldOthers(resource: R): boolean;
}

export const MACHINES: ResourceKind<MachineRecord, MachineSpec> = {
  table: 'machines',
  provisionerOf: ({ machines }) => machines,
  specOf: ({ id, constraints, zone, host, takeOver }, parent) => ({
    machine: id,
    constraints,
    zone,
    host,
    takeOver,
    parent,
  }),
  parentOf: hostRecord,
  mayHoldOthers: ({ id }) => !isContainer(id),
};

export const RESOURCE_KINDS: Record<ResourceTable, ResourceKind> = { machines: MACHINES };

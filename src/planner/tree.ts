// A model as a tree of hosts, containers and units, in an order that does not depend on how it was listed.
import type { Blueprint } from '../model/blueprint/blueprint.ts';
import { containerType } from '../model/blueprint/placement.ts';
import { applicationOf, hostOf, isContainer, numberOf } from '../model/names.ts';
import type { Model, ModelMachine } from '../model/plan/plan.ts';
import { groupBy } from '../model/util/collections.ts';
import { own } from '../model/value.ts';

export interface Unit {
  name: string;
  application: string;
  number: number;
  slot: number | undefined;
  machine: Machine;
  /**
   * The unit's application has `to: all`. Such a unit neither identifies its host nor keeps the host from being
   * released.
   */
  everywhere: boolean;
}

export interface Machine {
  id: string;
  number: number;
  /** `host`, or the type of container. */
  type: string;
  label: string | undefined;
  constraints: string;
  zone: string | undefined;
  /** The address of the listed host that the machine occupies. */
  address: string | undefined;
  host: Machine | undefined;
  containers: Machine[];
  units: Unit[];
}

export interface Tree {
  hosts: Machine[];
  machines: Map<string, Machine>;
  /** Units by application, oldest first. */
  units: Map<string, Unit[]>;
}

export function machineFrom({ id, label, constraints, zone, host: address }: ModelMachine, host?: Machine): Machine {
  const written = id.slice(id.indexOf('/') + 1, id.lastIndexOf('/'));
  const type = host ? (containerType(written) ?? written) : 'host';
  return { id, number: numberOf(id), type, label, constraints, zone, address, host, containers: [], units: [] };
}

/** A machine's units, including those in its containers. */
export function unitsWithin(machine: Machine): Unit[] {
  const units = [...machine.units];
  for (const container of machine.containers) for (const unit of container.units) units.push(unit);
  return units;
}

/** The units in a machine and its containers, apart from those that go on every host. */
export function placedUnits(machine: Machine): Unit[] {
  return unitsWithin(machine).filter(({ everywhere }) => !everywhere);
}

/** Each host, followed by its containers. */
export function allMachines({ hosts }: Tree): Machine[] {
  return hosts.flatMap((host) => [host, ...host.containers]);
}

export function buildTree(blueprint: Blueprint, model: Model): Tree {
  const hosts: Machine[] = [];
  const machines = new Map<string, Machine>();
  const find = (id: string, owner: string): Machine => {
    const machine = machines.get(id);
    if (!machine) throw new Error(`internal error: the model has ${owner} but not machine ${id}`);
    return machine;
  };
  const add = (machine: Machine): void => {
    (machine.host?.containers ?? hosts).push(machine);
    machines.set(machine.id, machine);
  };
  for (const entry of model.machines) if (!isContainer(entry.id)) add(machineFrom(entry));
  for (const entry of model.machines)
    if (isContainer(entry.id)) add(machineFrom(entry, find(hostOf(entry.id), entry.id)));
  const oldestFirst = (a: Machine, b: Machine): number => a.number - b.number || (a.id < b.id ? -1 : 1);
  for (const { containers } of hosts.sort(oldestFirst)) containers.sort(oldestFirst);

  const units = new Map<string, Unit[]>();
  const listedUnits = groupBy(model.units, ({ name }) => applicationOf(name));
  for (const application of [...listedUnits.keys()].sort()) {
    const everywhere = (own(blueprint.applications, application) ?? own(model.applications, application))?.to === 'all';
    const members = (listedUnits.get(application) ?? [])
      .map(
        ({ name, machine, slot }): Unit => ({
          name,
          application,
          number: numberOf(name),
          slot,
          machine: find(machine, name),
          everywhere,
        }),
      )
      .sort((a, b) => a.number - b.number);
    for (const unit of members) unit.machine.units.push(unit);
    units.set(application, members);
  }
  return { hosts, machines, units };
}

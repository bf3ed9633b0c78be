// A model as a tree of hosts, containers and units, in an order that does not depend on how it was listed.
import type { Blueprint } from '../model/blueprint.ts';
import { applicationOf, hostOf, isContainer, numberOf } from '../model/names.ts';
import { containerType } from '../model/placement.ts';
import type { Model, ModelMachine } from '../model/plan.ts';
import { own } from '../model/value.ts';
import { groupBy } from './collections.ts';

export interface Unit {
  name: string;
  application: string;
  number: number;
  slot: number | undefined;
  machine: Machine;
  /** Of an application with `to: all`: it neither identifies its host nor keeps it alive. */
  everywhere: boolean;
}

export interface Machine {
  id: string;
  /** `host`, or the type of container. */
  type: string;
  label: string | undefined;
  constraints: string;
  zone: string | undefined;
  /** Of the listed host that it occupies. */
  address: string | undefined;
  host: Machine | undefined;
  containers: Machine[];
  units: Unit[];
}

export interface Live {
  hosts: Machine[];
  machines: Map<string, Machine>;
  /** By application, oldest first. */
  units: Map<string, Unit[]>;
}

export function machineFrom({ id, label, constraints, zone, host: address }: ModelMachine, host?: Machine): Machine {
  const written = id.slice(id.indexOf('/') + 1, id.lastIndexOf('/'));
  const type = host ? (containerType(written) ?? written) : 'host';
  return { id, type, label, constraints, zone, address, host, containers: [], units: [] };
}

/** Those in its containers too. */
export function unitsWithin(machine: Machine): Unit[] {
  return machine.units.concat(...machine.containers.map(({ units }) => units));
}

export function byName(a: Unit, b: Unit): number {
  if (a.application === b.application) return a.number - b.number;
  return a.application < b.application ? -1 : 1;
}

export function survey(blueprint: Blueprint, model: Model): Live {
  const listed = model.machines
    .map((machine) => ({ machine, depth: Number(isContainer(machine.id)), number: numberOf(machine.id) }))
    .sort((a, b) => a.depth - b.depth || a.number - b.number || (a.machine.id < b.machine.id ? -1 : 1));
  const hosts: Machine[] = [];
  const machines = new Map<string, Machine>();
  const find = (id: string, owner: string): Machine => {
    const machine = machines.get(id);
    if (!machine) throw new Error(`internal error: the model has ${owner} but not machine ${id}`);
    return machine;
  };
  for (const { machine: entry, depth } of listed) {
    const machine = machineFrom(entry, depth > 0 ? find(hostOf(entry.id), entry.id) : undefined);
    (machine.host?.containers ?? hosts).push(machine);
    machines.set(machine.id, machine);
  }

  const units = model.units
    .map(({ name, machine, slot }): Unit => {
      const application = applicationOf(name);
      const { to } = own(blueprint.applications, application) ?? own(model.applications, application) ?? {};
      return {
        name,
        application,
        number: numberOf(name),
        slot,
        machine: find(machine, name),
        everywhere: to === 'all',
      };
    })
    .sort(byName);
  for (const unit of units) unit.machine.units.push(unit);
  return { hosts, machines, units: groupBy(units, ({ application }) => application) };
}

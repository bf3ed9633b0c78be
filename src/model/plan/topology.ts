// The topology of a fresh deploy: which slots share a container, and which share a host.
import type { Application, Blueprint, Placement } from '../blueprint/blueprint.ts';
import { formatPlacement } from '../blueprint/placement.ts';
import { BilletError } from '../errors.ts';
import { type ContainerType, compareIds } from '../names.ts';
import { own } from '../value.ts';

/** A host or a container that a fresh deploy would make. */
export interface MachineSlot {
  type: 'host' | ContainerType;
  /** The machine's label, if the blueprint declares the machine. */
  label: string | undefined;
  constraints: string;
  host: MachineSlot | undefined;
  containers: MachineSlot[];
  slots: Slot[];
}

export interface Slot {
  application: string;
  index: number;
  placement: Placement;
  machineSlot: MachineSlot;
}

export interface Topology {
  /** In the order in which they would be made. */
  hosts: MachineSlot[];
  /**
   * By application, in the order of placement. An application with `to: all` follows the hosts, and has no slots here.
   */
  slots: Map<string, Slot[]>;
}

const NEW: Placement = { kind: 'new' };

function placementOf(to: Placement[], slot: number): Placement {
  const last = to.at(-1);
  return to[slot] ?? (last?.kind === 'new' || last?.kind === 'application' ? last : NEW);
}

function refusal(name: string, why: string, placement?: Placement): BilletError {
  const where = placement ? ` at "${formatPlacement(placement)}"` : '';
  return new BilletError('invalid', `cannot place ${name}${where}: ${why}`);
}

/** Sorts applications alphabetically, but each after the applications that its placements refer to. */
function placingOrder(applications: Blueprint['applications']): [string, Application][] {
  const leadersOf = ({ to }: Application): string[] =>
    to === 'all' ? [] : [...new Set(to.flatMap((entry) => ('application' in entry ? entry.application : [])))];
  const order = new Map<string, Application>();
  const path = new Set<string>();
  // This uses an explicit stack, since a chain of placements may be longer than the call stack is deep.
  const todo = Object.keys(applications).sort().reverse();
  for (let name = todo.at(-1); name !== undefined; name = todo.at(-1)) {
    const application = own(applications, name);
    if (!application || order.has(name)) todo.pop();
    else if (path.delete(name)) order.set(name, application);
    else {
      path.add(name);
      for (const leader of leadersOf(application).sort().reverse()) {
        if (path.has(leader)) {
          const cycle = [...path].slice([...path].indexOf(leader));
          throw refusal(leader, `${[...cycle, leader].join(' -> ')} is a cycle; put one of them on a machine`);
        }
        todo.push(leader);
      }
    }
  }
  return [...order];
}

export function expand({ machines, applications }: Pick<Blueprint, 'machines' | 'applications'>): Topology {
  const topology: Topology = { hosts: [], slots: new Map() };
  const open = (type: MachineSlot['type'], constraints: string, host?: MachineSlot, label?: string): MachineSlot => {
    const machineSlot: MachineSlot = { type, label, constraints, host, containers: [], slots: [] };
    (host?.containers ?? topology.hosts).push(machineSlot);
    return machineSlot;
  };
  const declared = new Map(
    Object.entries(machines)
      .sort(([a], [b]) => compareIds(a, b))
      .map(([label, { constraints }]) => [label, open('host', constraints, undefined, label)]),
  );

  for (const [name, { units, to, constraints }] of placingOrder(applications)) {
    if (to === 'all') continue;
    if (to.length > units) {
      throw refusal(name, `"to" has more places (${to.length}) than it has units (${units}); make them agree`);
    }
    const uses = new Map<string, number>();
    const targetOf = (placement: Placement): MachineSlot => {
      if (placement.kind === 'new') return open('host', constraints);
      if (placement.kind === 'machine') {
        const machineSlot = declared.get(placement.machine);
        if (machineSlot) return machineSlot;
        throw refusal(name, `there is no machine ${placement.machine}; declare it under "machines"`, placement);
      }
      const leader = placement.application;
      const slots = topology.slots.get(leader);
      if (!slots) {
        const why = own(applications, leader)
          ? `${leader} is on every host; use "to: all" here too, or name a machine`
          : `there is no application ${leader}; add it, or name another`;
        throw refusal(name, why, placement);
      }
      if (placement.kind === 'slot') {
        const slot = slots[placement.slot];
        if (slot) return slot.machineSlot;
        throw refusal(name, `${leader} has no slot ${placement.slot}; slots are counted from 0`, placement);
      }
      const used = uses.get(leader) ?? 0;
      uses.set(leader, used + 1);
      return slots[used]?.machineSlot ?? open('host', constraints);
    };

    const slots = Array.from({ length: units }, (_, index): Slot => {
      const placement = placementOf(to, index);
      const target = targetOf(placement);
      const machineSlot = placement.container ? open(placement.container, constraints, target.host ?? target) : target;
      const slot = { application: name, index, placement, machineSlot };
      machineSlot.slots.push(slot);
      return slot;
    });
    topology.slots.set(name, slots);
  }
  return topology;
}

// Decides which existing machine fills each machine slot of the topology, and which unit fills each unit slot.

import { compareIds } from '../../model/names.ts';
import type { MachineSlot, Slot, Topology } from '../../model/plan/topology.ts';
import { append, groupBy, increase } from '../../model/util/collections.ts';
import { type Machine, type Tree, type Unit, unitsWithin } from '../tree.ts';
import { listOf } from '../wording.ts';
import { type Hint, Pairing } from './pairing.ts';
import { pinWarningsFor } from './pins.ts';

export interface Match {
  machines: Map<MachineSlot, Machine>;
  units: Map<Slot, Unit>;
  /** For each declared machine that exists, why that machine was matched to it. */
  reasons: Map<MachineSlot, string>;
  warnings: string[];
}

export const RECORDED = 'recorded by an earlier deploy';

type SlotOf = (unit: Unit) => Slot | undefined;

/**
 * Finds the slot that a unit last had. Without a record, the unit's number is used, unless its application has numbers
 * past its slots.
 */
function formerSlots(topology: Topology, tree: Tree): SlotOf {
  return ({ application, slot, number }) => {
    const slots = topology.slots.get(application) ?? [];
    if (slot !== undefined) return slots[slot];
    const highest = tree.units.get(application)?.at(-1)?.number ?? number;
    return highest < slots.length ? slots[number] : undefined;
  };
}

function hintFor(machine: Machine, topology: Topology, slotOf: SlotOf): Hint | undefined {
  const votes = new Map<MachineSlot, number>();
  let hint: Hint | undefined;
  for (const unit of unitsWithin(machine)) {
    const former = slotOf(unit)?.machineSlot;
    if (former?.type !== unit.machine.type) continue;
    const machineSlot = machine.host ? former : (former.host ?? former);
    increase(votes, machineSlot);
    if (!hint || (votes.get(machineSlot) ?? 0) > (votes.get(hint.machineSlot) ?? 0))
      hint = { machineSlot, recorded: unit.slot !== undefined };
  }
  // A fresh deploy numbers its hosts in the order of the topology.
  const numbered = topology.hosts[Number(machine.id)];
  return hint ?? (numbered && { machineSlot: numbered, recorded: false });
}

/** Matches hosts to machine slots: by pins first, then by recorded labels, then so as to keep the most units. */
function pairHosts(
  topology: Topology,
  tree: Tree,
  pairing: Pairing,
  pins: Map<MachineSlot, Machine>,
): Map<MachineSlot, Machine> {
  const hosts = new Map(pins);
  const taken = new Set(pins.values());
  const labelled = new Map(tree.hosts.map((host) => [host.label, host]));
  for (const machineSlot of topology.hosts) {
    const host = machineSlot.label === undefined ? undefined : labelled.get(machineSlot.label);
    if (!host || hosts.has(machineSlot) || taken.has(host)) continue;
    hosts.set(machineSlot, host);
    taken.add(host);
  }
  const machines = tree.hosts.filter((host) => !taken.has(host));
  const machineSlots = topology.hosts.filter((machineSlot) => !hosts.has(machineSlot));
  return new Map([...hosts, ...pairing.pair(machines, machineSlots)]);
}

/** Fills a machine slot's unit slots from its machine's units: each unit in its former slot, then the oldest first. */
function fillSlots(machineSlot: MachineSlot, machine: Machine, slotOf: SlotOf, filled: Map<Slot, Unit>): void {
  const unmatched: Unit[] = [];
  for (const unit of machine.units) {
    const slot = slotOf(unit);
    if (slot?.machineSlot === machineSlot && !filled.has(slot)) filled.set(slot, unit);
    else unmatched.push(unit);
  }
  if (unmatched.length === 0) return;
  const queues = groupBy(unmatched.reverse(), ({ application }) => application);
  for (const slot of machineSlot.slots) {
    const unit = filled.has(slot) ? undefined : queues.get(slot.application)?.pop();
    if (unit) filled.set(slot, unit);
  }
}

/** Why a host that was neither pinned nor recorded was matched to a declared machine. */
function evidence(machineSlot: MachineSlot, filled: Map<Slot, Unit>, alike: boolean): string {
  const held: string[] = [];
  for (const { slots } of [machineSlot, ...machineSlot.containers]) {
    for (const slot of slots) {
      const unit = filled.get(slot);
      if (unit) held.push(unit.name);
    }
  }
  if (held.length === 0) return 'it is idle, and has the same constraints';
  const units = held.length > 3 ? `${held[0]} and ${held.length - 1} more of its units` : listOf(held);
  return `it holds ${units}${alike && machineSlot.constraints ? ', and has the same constraints' : ''}`;
}

/** Warns of machines that billet made, and would now make with other constraints. */
function staleConstraintWarnings(machines: Map<MachineSlot, Machine>, pairing: Pairing): string[] {
  const ids = new Map<string, string[]>();
  for (const [machineSlot, machine] of machines) {
    if (!machineSlot.constraints || pairing.sameConstraints(machine, machineSlot)) continue;
    const recorded = machine.label !== undefined || unitsWithin(machine).some(({ slot }) => slot !== undefined);
    if (recorded) append(ids, machineSlot.constraints, machine.id);
  }
  return Array.from(ids, ([constraints, group]) => {
    const [subject, id] =
      group.length === 1
        ? [`machine ${group[0]} was`, group[0]]
        : [`machines ${listOf(group.sort(compareIds))} were`, 'ID'];
    return `${subject} not made for "${constraints}", and billet resizes no machine; to replace one, run "billet remove-machine ${id} --force" and deploy again`;
  });
}

export function match(topology: Topology, tree: Tree, pins = new Map<MachineSlot, Machine>()): Match {
  const slotOf = formerSlots(topology, tree);
  const hints = new Map<Machine, Hint | undefined>();
  const pairing = new Pairing((machine) => {
    if (!hints.has(machine)) hints.set(machine, hintFor(machine, topology, slotOf));
    return hints.get(machine);
  });
  const hosts = pairHosts(topology, tree, pairing, pins);
  const machines = new Map(hosts);
  for (const [machineSlot, host] of hosts) {
    for (const [inner, container] of pairing.pair(host.containers, machineSlot.containers))
      machines.set(inner, container);
  }
  const units = new Map<Slot, Unit>();
  for (const [machineSlot, machine] of machines) fillSlots(machineSlot, machine, slotOf, units);

  const reasons = new Map<MachineSlot, string>();
  for (const [machineSlot, host] of hosts) {
    if (machineSlot.label === undefined) continue;
    if (pins.has(machineSlot)) reasons.set(machineSlot, 'pinned by --map-machines');
    else if (host.label === machineSlot.label) reasons.set(machineSlot, RECORDED);
    else reasons.set(machineSlot, evidence(machineSlot, units, pairing.sameConstraints(host, machineSlot)));
  }
  const pinWarnings =
    pins.size > 0 ? pinWarningsFor(pins, hosts, pairHosts(topology, tree, pairing, new Map()), pairing) : [];
  return { machines, units, reasons, warnings: pinWarnings.concat(staleConstraintWarnings(machines, pairing)) };
}

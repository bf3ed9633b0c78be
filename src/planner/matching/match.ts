// Which live machine stands for each place, and which unit fills each slot.

import { compareIds } from '../../model/names.ts';
import type { MachineSlot, Slot, Topology } from '../../model/plan/topology.ts';
import { append, groupBy, increase } from '../../model/util/collections.ts';
import { type Live, type Machine, type Unit, unitsWithin } from '../tree.ts';
import { listOf } from '../wording.ts';
import { type Hint, Pairing } from './pairing.ts';
import { contradictions } from './pins.ts';

export interface Match {
  machines: Map<MachineSlot, Machine>;
  units: Map<Slot, Unit>;
  /** For each declared machine that is live: why it was taken for that one. */
  reasons: Map<MachineSlot, string>;
  warnings: string[];
}

export const RECORDED = 'recorded by an earlier deploy';

type SlotOf = (unit: Unit) => Slot | undefined;

/** The slot that a unit last had. With no record its number tells, unless its application has been renumbered. */
function formerSlots(shape: Topology, live: Live): SlotOf {
  return ({ application, slot, number }) => {
    const slots = shape.slots.get(application) ?? [];
    if (slot !== undefined) return slots[slot];
    const highest = live.units.get(application)?.at(-1)?.number ?? number;
    return highest < slots.length ? slots[number] : undefined;
  };
}

function hintFor(machine: Machine, shape: Topology, slotOf: SlotOf): Hint | undefined {
  const votes = new Map<MachineSlot, number>();
  let hint: Hint | undefined;
  for (const unit of unitsWithin(machine)) {
    const former = slotOf(unit)?.place;
    if (former?.type !== unit.machine.type) continue;
    const place = machine.host ? former : (former.host ?? former);
    increase(votes, place);
    if (!hint || (votes.get(place) ?? 0) > (votes.get(hint.place) ?? 0))
      hint = { place, recorded: unit.slot !== undefined };
  }
  // A fresh deploy numbers its hosts in the order of the shape.
  const numbered = shape.hosts[Number(machine.id)];
  return hint ?? (numbered && { place: numbered, recorded: false });
}

/** Pins first, then recorded labels, then whatever keeps the most. */
function pairHosts(
  shape: Topology,
  live: Live,
  pairing: Pairing,
  pins: Map<MachineSlot, Machine>,
): Map<MachineSlot, Machine> {
  const hosts = new Map(pins);
  const taken = new Set(pins.values());
  const labelled = new Map(live.hosts.map((host) => [host.label, host]));
  for (const place of shape.hosts) {
    const host = place.label === undefined ? undefined : labelled.get(place.label);
    if (!host || hosts.has(place) || taken.has(host)) continue;
    hosts.set(place, host);
    taken.add(host);
  }
  const machines = live.hosts.filter((host) => !taken.has(host));
  const places = shape.hosts.filter((place) => !hosts.has(place));
  return new Map([...hosts, ...pairing.pair(machines, places)]);
}

/** Fills the slots of a place from the units on its machine: each in its former slot, then the oldest first. */
function seat(place: MachineSlot, machine: Machine, slotOf: SlotOf, seats: Map<Slot, Unit>): void {
  const standing: Unit[] = [];
  for (const unit of machine.units) {
    const slot = slotOf(unit);
    if (slot?.place === place && !seats.has(slot)) seats.set(slot, unit);
    else standing.push(unit);
  }
  if (standing.length === 0) return;
  const queues = groupBy(standing.reverse(), ({ application }) => application);
  for (const slot of place.slots) {
    const unit = seats.has(slot) ? undefined : queues.get(slot.application)?.pop();
    if (unit) seats.set(slot, unit);
  }
}

/** Why a host that was neither pinned nor on record was taken for a declared machine. */
function evidence(place: MachineSlot, seats: Map<Slot, Unit>, alike: boolean): string {
  const held: string[] = [];
  for (const { slots } of [place, ...place.containers]) {
    for (const slot of slots) {
      const unit = seats.get(slot);
      if (unit) held.push(unit.name);
    }
  }
  if (held.length === 0) return 'it is idle, and has the same constraints';
  const units = held.length > 3 ? `${held[0]} and ${held.length - 1} more of its units` : listOf(held);
  return `it holds ${units}${alike && place.constraints ? ', and has the same constraints' : ''}`;
}

/** Warns of machines that billet made, and would now make with other constraints. */
function outgrown(machines: Map<MachineSlot, Machine>, pairing: Pairing): string[] {
  const ids = new Map<string, string[]>();
  for (const [place, machine] of machines) {
    if (!place.constraints || pairing.sameConstraints(machine, place)) continue;
    const recorded = machine.label !== undefined || unitsWithin(machine).some(({ slot }) => slot !== undefined);
    if (recorded) append(ids, place.constraints, machine.id);
  }
  return Array.from(ids, ([constraints, group]) => {
    const [subject, id] =
      group.length === 1
        ? [`machine ${group[0]} was`, group[0]]
        : [`machines ${listOf(group.sort(compareIds))} were`, 'ID'];
    return `${subject} not made for "${constraints}", and billet resizes no machine; to replace one, run "billet remove-machine ${id} --force" and deploy again`;
  });
}

export function match(shape: Topology, live: Live, pins = new Map<MachineSlot, Machine>()): Match {
  const slotOf = formerSlots(shape, live);
  const hints = new Map<Machine, Hint | undefined>();
  const pairing = new Pairing((machine) => {
    if (!hints.has(machine)) hints.set(machine, hintFor(machine, shape, slotOf));
    return hints.get(machine);
  });
  const hosts = pairHosts(shape, live, pairing, pins);
  const machines = new Map(hosts);
  for (const [place, host] of hosts) {
    for (const [inner, container] of pairing.pair(host.containers, place.containers)) machines.set(inner, container);
  }
  const units = new Map<Slot, Unit>();
  for (const [place, machine] of machines) seat(place, machine, slotOf, units);

  const reasons = new Map<MachineSlot, string>();
  for (const [place, host] of hosts) {
    if (place.label === undefined) continue;
    if (pins.has(place)) reasons.set(place, 'pinned by --map-machines');
    else if (host.label === place.label) reasons.set(place, RECORDED);
    else reasons.set(place, evidence(place, units, pairing.sameConstraints(host, place)));
  }
  const pinWarnings =
    pins.size > 0 ? contradictions(pins, hosts, pairHosts(shape, live, pairing, new Map()), pairing) : [];
  return { machines, units, reasons, warnings: pinWarnings.concat(outgrown(machines, pairing)) };
}

// Which live machine stands for each place, and which unit fills each slot.
import { groupBy, increase } from './collections.ts';
import { type Live, type Machine, type Unit, unitsWithin } from './live.ts';
import { type Hint, Pairing } from './pairing.ts';
import type { Place, Shape, Slot } from './shape.ts';
import { listOf } from './words.ts';

export interface Match {
  machines: Map<Place, Machine>;
  units: Map<Slot, Unit>;
  /** For each declared machine that is live: why it was taken for that one. */
  reasons: Map<Place, string>;
  warnings: string[];
}

export const RECORDED = 'recorded by an earlier deploy';

type SlotOf = (unit: Unit) => Slot | undefined;

/** The slot that a unit last had. With no record its number tells, unless its application has been renumbered. */
function formerSlots(shape: Shape, live: Live): SlotOf {
  return ({ application, slot, number }) => {
    const slots = shape.slots.get(application) ?? [];
    if (slot !== undefined) return slots[slot];
    const highest = live.units.get(application)?.at(-1)?.number ?? number;
    return highest < slots.length ? slots[number] : undefined;
  };
}

function hintFor(machine: Machine, shape: Shape, slotOf: SlotOf): Hint | undefined {
  const votes = new Map<Place, number>();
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
function pairHosts(shape: Shape, live: Live, pairing: Pairing, pins: Map<Place, Machine>): Map<Place, Machine> {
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
function seat(place: Place, machine: Machine, slotOf: SlotOf, seats: Map<Slot, Unit>): void {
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

/** A warning for each pin that costs units their places, given the pairs with the pins and those without. */
function contradictions(
  pins: Map<Place, Machine>,
  pinned: Map<Place, Machine>,
  free: Map<Place, Machine>,
  pairing: Pairing,
): string[] {
  const kept = (place?: Place, machine?: Machine): number =>
    place && machine ? pairing.kept(machine, place).units : 0;
  const total = (pairs: Map<Place, Machine>): number => [...pairs].reduce((sum, pair) => sum + kept(...pair), 0);
  if (total(free) <= total(pinned)) return [];
  const placeOf = new Map([...free].map(([place, machine]) => [machine, place]));
  const rivals = [...pins].flatMap(([place, machine]) => {
    const [better, other] = [free.get(place), placeOf.get(machine)];
    if (better === machine) return [];
    const most = Math.max(kept(place, better), kept(other, machine));
    const otherName = other?.label === undefined ? 'another place' : `blueprint machine ${other.label}`;
    const finding =
      better && kept(place, better) === most
        ? `the units of blueprint machine ${place.label} are on machine ${better.id}`
        : `machine ${machine.id} holds the units of ${otherName}`;
    const warning = `--map-machines pins ${place.label}=${machine.id}, but ${finding}; without the pin, fewer units would be added`;
    return most > 0 ? [{ warning, gain: most - kept(place, machine) }] : [];
  });
  const plain = rivals.filter(({ gain }) => gain > 0);
  return (plain.length > 0 ? plain : rivals).map(({ warning }) => warning);
}

/** Why a host that was neither pinned nor on record was taken for a declared machine. */
function evidence(place: Place, seats: Map<Slot, Unit>, alike: boolean): string {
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

export function match(shape: Shape, live: Live, pins = new Map<Place, Machine>()): Match {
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

  const warnings =
    pins.size > 0 ? contradictions(pins, hosts, pairHosts(shape, live, pairing, new Map()), pairing) : [];
  const reasons = new Map<Place, string>();
  for (const [place, host] of hosts) {
    if (place.label === undefined) continue;
    const alike = pairing.sameConstraints(host, place);
    if (pins.has(place)) reasons.set(place, 'pinned by --map-machines');
    else if (host.label === place.label) {
      reasons.set(place, RECORDED);
      if (!alike && place.constraints) {
        warnings.push(
          `machine ${host.id} was not made for "${place.constraints}", and stays as it is; to replace it, run "billet remove-machine ${host.id} --force" and deploy again`,
        );
      }
    } else reasons.set(place, evidence(place, units, alike));
  }
  return { machines, units, reasons, warnings };
}

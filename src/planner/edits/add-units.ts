// add-unit, and scaling up.
import type { Application } from '../../model/blueprint/blueprint.ts';
import { containerType } from '../../model/blueprint/placement.ts';
import { BilletError } from '../../model/errors.ts';
import type { ContainerType } from '../../model/names.ts';
import type { Slot } from '../../model/plan/topology.ts';
import { freeNumbers, groupBy } from '../../model/util/collections.ts';
import { own } from '../../model/value.ts';
import { type Match, match } from '../matching/match.ts';
import { checkSize, type Draft } from '../plan-builder.ts';
import type { Machine } from '../tree.ts';
import { counted } from '../wording.ts';
import { grownShape } from './grown-topology.ts';
import { findMachine, findUnit } from './lookup.ts';

/** One entry of --to. With no machine it is a new host. */
interface Target {
  text: string;
  machine?: Machine;
  container?: ContainerType;
  zone?: string;
}

function readTarget(draft: Draft, text: string, application: string): Target {
  const action = `add a unit of ${application} to "${text}"`;
  if (/^zone=./.test(text)) return { text, zone: text.slice('zone='.length) };
  const [prefix = '', ...rest] = text.split(':');
  const container = containerType(prefix);
  const name = container ? rest.join(':') || 'new' : text;
  if (name === 'new') return { text, container };
  if (!/^\d+(\/[a-z]+\/\d+)?$|^[a-zA-Z][\w-]*\/\d+$/.test(name)) {
    throw new BilletError(
      'invalid',
      `cannot ${action}: name a machine (0, 0/lxd/1), a unit (db/3), new or zone=NAME; lxd:0, lxd:db/3 and lxd make a container`,
    );
  }
  const machine = /^\d/.test(name) ? findMachine(draft, name, action) : findUnit(draft, name, action).machine;
  return { text, container, machine: container ? (machine.host ?? machine) : machine };
}

function destinationOfTarget({ machine, container }: Target): string {
  return `${machine?.id ?? 'new'}${container ? `/${container}` : ''}`;
}

function destinationOfSlot({ place }: Slot, { machines }: Match): string {
  const host = place.host ?? place;
  const hostName = machines.get(host)?.id ?? (host.label === undefined ? 'new' : 'declared');
  return machines.get(place)?.id ?? `${hostName}${place.host ? `/${place.type}` : ''}`;
}

/** Fills the lowest empty slots. The first units go where `to` says, and the rest where the blueprint would put them. */
export function addUnits(draft: Draft, name: string, application: Application, count: number, to: string[]): void {
  const { blueprint, model, live } = draft;
  checkSize(model.units.length + count);
  const targets = to.flatMap((entry) => entry.split(',')).map((text) => readTarget(draft, text.trim(), name));
  if (targets.length > count) {
    throw new BilletError(
      'invalid',
      `cannot add ${counted(count, 'unit')} of ${name} to ${targets.length} places: each needs a unit; add "-n ${targets.length}"`,
    );
  }

  // A unit rules out the slot on its record and the one that it fits, which need not be the same.
  const units = live.units.get(name) ?? [];
  // The placements of an application that the blueprint has dropped may name things that went with it.
  const wanted = own(blueprint.applications, name) ?? { ...application, units: 0, to: [] };
  const shape = grownShape(draft, { [name]: { ...wanted, units: Math.max(wanted.units, 2 * units.length + count) } });
  const found = match(shape, live);
  const taken = new Set(units.map(({ slot }) => slot));
  const empty = (shape.slots.get(name) ?? []).filter((slot) => !found.units.has(slot) && !taken.has(slot.index));

  // A unit that is placed by hand takes an empty slot if it fits one, and is surplus otherwise.
  const fitting = groupBy(empty.toReversed(), (slot) => destinationOfSlot(slot, found));
  const nextSurplus = freeNumbers(own(blueprint.applications, name)?.units ?? 0, taken);
  for (const target of targets) {
    const queue = fitting.get(destinationOfTarget(target)) ?? [];
    let slot = queue.pop()?.index;
    while (slot !== undefined && taken.has(slot)) slot = queue.pop()?.index;
    slot ??= nextSurplus();
    taken.add(slot);
    const host = target.machine ?? draft.addMachine(application.constraints);
    host.zone ??= target.zone;
    const machine = target.container
      ? draft.addMachine(application.constraints, { host, type: target.container })
      : host;
    draft.addUnit(name, machine, slot, `asked for with --to ${target.text}`);
  }
  for (const slot of empty.filter(({ index }) => !taken.has(index)).slice(0, count - targets.length))
    draft.fill(slot, found);
  draft.coverAddedHosts();
}

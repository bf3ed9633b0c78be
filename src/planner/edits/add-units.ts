// Plans `add-unit`, and scaling up.
import type { Application } from '../../model/blueprint/blueprint.ts';
import { containerType } from '../../model/blueprint/placement.ts';
import { BilletError } from '../../model/errors.ts';
import type { ContainerType } from '../../model/names.ts';
import type { Slot } from '../../model/plan/topology.ts';
import { freeNumbers, groupBy } from '../../model/util/collections.ts';
import { own } from '../../model/value.ts';
import { type Match, match } from '../matching/match.ts';
import { checkSize, type PlanBuilder } from '../plan-builder.ts';
import type { Machine } from '../tree.ts';
import { counted } from '../wording.ts';
import { grownTopology } from './grown-topology.ts';
import { findMachine, findUnit } from './lookup.ts';

/** One entry of --to. An entry with no `machine` asks for a new host. */
interface Target {
  text: string;
  machine?: Machine;
  container?: ContainerType;
  zone?: string;
}

function readTarget(builder: PlanBuilder, text: string, application: string): Target {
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
  const machine = /^\d/.test(name) ? findMachine(builder, name, action) : findUnit(builder, name, action).machine;
  return { text, container, machine: container ? (machine.host ?? machine) : machine };
}

function destinationOfTarget({ machine, container }: Target): string {
  return `${machine?.id ?? 'new'}${container ? `/${container}` : ''}`;
}

function destinationOfSlot({ machineSlot }: Slot, { machines }: Match): string {
  const host = machineSlot.host ?? machineSlot;
  const hostName = machines.get(host)?.id ?? (host.label === undefined ? 'new' : 'declared');
  return machines.get(machineSlot)?.id ?? `${hostName}${machineSlot.host ? `/${machineSlot.type}` : ''}`;
}

/**
 * Fills the lowest empty slots. The first units go where `to` says, and the rest where the blueprint would put them.
 */
export function addUnits(
  builder: PlanBuilder,
  name: string,
  application: Application,
  count: number,
  to: string[],
): void {
  const { blueprint, model, tree } = builder;
  checkSize(model.units.length + count);
  const targets = to.flatMap((entry) => entry.split(',')).map((text) => readTarget(builder, text.trim(), name));
  if (targets.length > count) {
    throw new BilletError(
      'invalid',
      `cannot add ${counted(count, 'unit')} of ${name} to ${targets.length} places: each needs a unit; add "-n ${targets.length}"`,
    );
  }

  // A unit rules out both its recorded slot and the slot that it fits, which may differ.
  const units = tree.units.get(name) ?? [];
  // An application that the blueprint has dropped loses its placements, which may name things that were dropped too.
  const wanted = own(blueprint.applications, name) ?? { ...application, units: 0, to: [] };
  const topology = grownTopology(builder, {
    [name]: { ...wanted, units: Math.max(wanted.units, 2 * units.length + count) },
  });
  const found = match(topology, tree);
  const taken = new Set(units.map(({ slot }) => slot));
  const empty = (topology.slots.get(name) ?? []).filter((slot) => !found.units.has(slot) && !taken.has(slot.index));

  // A unit that is placed by hand takes an empty slot if it fits one, and is surplus otherwise.
  const fitting = groupBy(empty.toReversed(), (slot) => destinationOfSlot(slot, found));
  const nextSurplus = freeNumbers(own(blueprint.applications, name)?.units ?? 0, taken);
  for (const target of targets) {
    const queue = fitting.get(destinationOfTarget(target)) ?? [];
    let slot = queue.pop()?.index;
    while (slot !== undefined && taken.has(slot)) slot = queue.pop()?.index;
    slot ??= nextSurplus();
    taken.add(slot);
    const host = target.machine ?? builder.addMachine(application.constraints);
    host.zone ??= target.zone;
    const machine = target.container
      ? builder.addMachine(application.constraints, { host, type: target.container })
      : host;
    builder.addUnit(name, machine, slot, `asked for with --to ${target.text}`);
  }
  for (const slot of empty.filter(({ index }) => !taken.has(index)).slice(0, count - targets.length))
    builder.fill(slot, found);
  builder.coverAddedHosts();
}

// Plans a deploy: expands the blueprint into its topology, matches the existing machines and units to that, and adds
// the rest.
import type { Application, Blueprint } from '../model/blueprint/blueprint.ts';
import type { Model, Plan } from '../model/plan/plan.ts';
import { expand, type Topology } from '../model/plan/topology.ts';
import { freeNumbers } from '../model/util/collections.ts';
import { own, same } from '../model/value.ts';
import type { AvailableHosts } from './allocate.ts';
import { findExtras, prune, reportExtras } from './extras.ts';
import { type Match, match } from './matching/match.ts';
import { readPins } from './matching/pins.ts';
import { checkSize, PlanBuilder } from './plan-builder.ts';
import { compareRelations } from './relations.ts';
import type { Unit } from './tree.ts';

interface PlanOptions extends AvailableHosts {
  /** The value of --map-machines. */
  mapMachines?: string;
  prune?: boolean;
}

/** Whether going from one to the other updates the application. Its count and its placement are planned apart. */
export function isUpdate(a: Application, b: Application): boolean {
  return !same({ ...a, units: 0, to: [] }, { ...b, units: 0, to: [] });
}

/**
 * Gives every unit a slot number. A matched unit takes its slot's. A surplus unit keeps its number if that is past the
 * blueprint's slots, and otherwise gets the next free number.
 */
function numberSlots(builder: PlanBuilder, topology: Topology, found: Match): void {
  for (const [{ index }, unit] of found.units) builder.reslot(unit, index);
  const matched = new Set(found.units.values());
  for (const [application, units] of builder.tree.units) {
    const first = topology.slots.get(application)?.length ?? 0;
    const taken = new Set<number>();
    const unnumbered: Unit[] = [];
    for (const unit of units) {
      if (matched.has(unit) || !builder.stays(unit)) continue;
      if (unit.slot === undefined || unit.slot < first || taken.has(unit.slot)) unnumbered.push(unit);
      else taken.add(unit.slot);
    }
    const nextSlot = freeNumbers(first, taken);
    for (const unit of unnumbered) builder.reslot(unit, nextSlot());
  }
}

export function plan(blueprint: Blueprint, model: Model, options: PlanOptions = {}): Plan {
  const applications = Object.entries(blueprint.applications).sort(([a], [b]) => (a < b ? -1 : 1));
  checkSize(applications.reduce((sum, [, { units }]) => sum + units, 0));
  const topology = expand(blueprint);
  const builder = new PlanBuilder(blueprint, model, options);
  const { tree } = builder;
  const found = match(topology, tree, readPins(options.mapMachines ?? '', topology, tree));
  const relations = compareRelations(blueprint.relations, model.relations);

  const extras = findExtras(builder, found, relations.extra);
  if (options.prune) prune(builder, extras);
  numberSlots(builder, topology, found);
  // An extra machine keeps its label in case the blueprint declares it again, unless another machine now has the label.
  for (const machine of extras.machines) {
    if (machine.label !== undefined && own(blueprint.machines, machine.label)) machine.label = undefined;
  }

  for (const machineSlot of topology.hosts) builder.machineFor(machineSlot, found);
  for (const slots of topology.slots.values())
    for (const slot of slots) if (!found.units.has(slot)) builder.fill(slot, found);
  const hosts = tree.hosts.filter((host) => builder.stays(host));
  for (const [application, wanted] of applications) {
    const current = own(model.applications, application);
    if (current === undefined) builder.record({ kind: 'add-application', application });
    else if (current && isUpdate(current, wanted)) builder.record({ kind: 'update-application', application });
    if (wanted.to === 'all') builder.cover(application, hosts);
  }
  for (const endpoints of relations.missing) builder.record({ kind: 'add-relation', endpoints });

  const extraUnits = extras.surplus.concat(extras.applications.flatMap((name) => tree.units.get(name) ?? []));
  return {
    ...builder.finish(options.prune ? found.warnings : found.warnings.concat(reportExtras(extras)), extraUnits),
    reasons: Object.fromEntries(Array.from(found.reasons, ([{ label }, reason]) => [label, reason])),
    extra: options.prune ? [] : extraUnits.map(({ name }) => name).concat(extras.machines.map(({ id }) => id)),
  };
}

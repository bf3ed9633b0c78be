// Expands the blueprint into the shape of a fresh deploy, matches what is live to it, and adds the rest.
import type { Application, Blueprint } from '../model/blueprint/blueprint.ts';
import type { Model, Plan } from '../model/plan/plan.ts';
import { expand, type Topology } from '../model/plan/topology.ts';
import { freeNumbers } from '../model/util/collections.ts';
import { own, same } from '../model/value.ts';
import type { AvailableHosts } from './allocate.ts';
import { findExtras, prune, reportExtras } from './extras.ts';
import { type Match, match } from './matching/match.ts';
import { readPins } from './matching/pins.ts';
import { checkSize, Draft } from './plan-builder.ts';
import { compareRelations } from './relations.ts';
import type { Unit } from './tree.ts';

interface PlanOptions extends AvailableHosts {
  /** The value of --map-machines. */
  mapMachines?: string;
  prune?: boolean;
}

function differs(a: Application, b: Application): boolean {
  return !same({ ...a, units: 0, to: [] }, { ...b, units: 0, to: [] });
}

/** A unit that fills a slot takes its number. Any other keeps its own if that is past the blueprint's, or gets one. */
function settleSlots(draft: Draft, shape: Topology, found: Match): void {
  for (const [{ index }, unit] of found.units) draft.reslot(unit, index);
  const seated = new Set(found.units.values());
  for (const [application, units] of draft.live.units) {
    const first = shape.slots.get(application)?.length ?? 0;
    const taken = new Set<number>();
    const unsettled: Unit[] = [];
    for (const unit of units) {
      if (seated.has(unit) || !draft.stays(unit)) continue;
      if (unit.slot === undefined || unit.slot < first || taken.has(unit.slot)) unsettled.push(unit);
      else taken.add(unit.slot);
    }
    const nextSlot = freeNumbers(first, taken);
    for (const unit of unsettled) draft.reslot(unit, nextSlot());
  }
}

export function plan(blueprint: Blueprint, model: Model, options: PlanOptions = {}): Plan {
  const applications = Object.entries(blueprint.applications).sort(([a], [b]) => (a < b ? -1 : 1));
  checkSize(applications.reduce((sum, [, { units }]) => sum + units, 0));
  const shape = expand(blueprint);
  const draft = new Draft(blueprint, model, options);
  const { live } = draft;
  const found = match(shape, live, readPins(options.mapMachines ?? '', shape, live));
  const relations = compareRelations(blueprint.relations, model.relations);

  const extras = findExtras(draft, found, relations.extra);
  if (options.prune) prune(draft, extras);
  settleSlots(draft, shape, found);
  // An extra machine keeps its label in case the blueprint takes it back, but not one that has gone to another.
  for (const machine of extras.machines) {
    if (machine.label !== undefined && own(blueprint.machines, machine.label)) machine.label = undefined;
  }

  for (const place of shape.hosts) draft.realise(place, found);
  for (const slots of shape.slots.values())
    for (const slot of slots) if (!found.units.has(slot)) draft.fill(slot, found);
  const hosts = live.hosts.filter((host) => draft.stays(host));
  for (const [application, wanted] of applications) {
    const current = own(model.applications, application);
    if (current === undefined) draft.record({ kind: 'add-application', application });
    else if (current && differs(current, wanted)) draft.record({ kind: 'update-application', application });
    if (wanted.to === 'all') draft.cover(application, hosts);
  }
  for (const endpoints of relations.missing) draft.record({ kind: 'add-relation', endpoints });

  const strays = extras.surplus.concat(extras.applications.flatMap((name) => live.units.get(name) ?? []));
  return {
    ...draft.finish(options.prune ? found.warnings : found.warnings.concat(reportExtras(extras)), strays),
    reasons: Object.fromEntries(Array.from(found.reasons, ([{ label }, reason]) => [label, reason])),
    extra: options.prune ? [] : strays.map(({ name }) => name).concat(extras.machines.map(({ id }) => id)),
  };
}

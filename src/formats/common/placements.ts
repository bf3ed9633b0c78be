// Reads `to` and `constraints`, and checks placements against the rest of the file, for every format.
import type { Application, Blueprint, Placement } from '../../model/blueprint/blueprint.ts';
import { containerType, formatPlacement, parsePlacement } from '../../model/blueprint/placement.ts';
import { parseConstraints } from '../../model/machines/constraints.ts';
import { MAX_UNITS } from '../../model/plan/plan.ts';
import { type Edge, reportCycles } from '../problems/cycles.ts';
import { type Problems, quote } from '../problems/problems.ts';
import { unknown } from '../problems/suggest.ts';
import { type Entry, itemsOf, type Node, type Place, textOf } from '../yaml/node.ts';

/** An application, with where it was written. */
export interface Declared {
  entry: Entry;
  application: Application;
  /** Where each entry of `application.to` was written. */
  places: Place[];
  /** The number of units could not be read, so nothing is checked against it. */
  uncounted: boolean;
}

export function readConstraints(node: Node | undefined, problems: Problems): string {
  const text = textOf(node)?.trim() ?? '';
  if (text) problems.attempt(node, () => parseConstraints(text));
  return text;
}

export function readPlacements(
  node: Node | undefined,
  applications: ReadonlySet<string>,
  problems: Problems,
): { to: Placement[]; places: Place[] } {
  const to: Placement[] = [];
  const places: Place[] = [];
  for (const item of itemsOf(node)) {
    const text = textOf(item);
    if (text === undefined && !problems.has(item)) {
      problems.add(item, 'a placement must be text such as 0, new or lxd:0, with no space after the colon');
    }
    // A bare `lxd` is a new container, unless an application has that name.
    const full = text && containerType(text) && !applications.has(text) ? `${text}:new` : text;
    const placement = full === undefined ? undefined : problems.attempt(item, () => parsePlacement(full));
    to.push(placement ?? { kind: 'new' });
    places.push(item);
  }
  return { to, places };
}

function faultIn(
  placement: Placement,
  all: Map<string, Declared>,
  machines: Blueprint['machines'],
): string | undefined {
  if (placement.kind === 'new') return undefined;
  if (placement.kind === 'machine') {
    if (Object.hasOwn(machines, placement.machine)) return undefined;
    return `unknown machine "${placement.machine}"; declare it under "machines", or write "new"`;
  }
  const target = all.get(placement.application);
  if (!target) return unknown('application', placement.application, [...all.keys()]);
  const { to, units } = target.application;
  if (to === 'all') return `${placement.application} is on all hosts, so it has no slots; name a machine instead`;
  if (placement.kind === 'application' || placement.slot < units || target.uncounted) return undefined;
  const last = units > 0 ? `its last slot is ${placement.application}/${units - 1}` : 'it has no units';
  return `${placement.application} has no slot ${placement.slot}; ${last}`;
}

/** Reports bad placements. Returns true if there are none, so that the placements can be expanded. */
export function checkPlacements(declared: Declared[], machines: Blueprint['machines'], problems: Problems): boolean {
  const all = new Map(declared.map((each) => [each.entry.name, each]));
  const edges: Edge[] = [];
  let total = 0;
  let isSound = true;
  for (const { entry, application, places, uncounted } of declared) {
    const { to, units } = application;
    if (entry.name === 'new')
      problems.add(entry.key, 'cannot use the name "new": in a placement it means a new machine');
    if (total <= MAX_UNITS && total + units > MAX_UNITS) {
      problems.add(entry.key, `${entry.name} brings the units to more than the limit of ${MAX_UNITS}`);
    }
    total += units;
    if (to === 'all') continue;
    isSound &&= to.length <= units && !uncounted;
    if (to.length > units && !uncounted) {
      const counts = `more placements (${to.length}) than units (${units})`;
      problems.add(places[units], `${entry.name} has ${counts}; shorten "to", or raise the number of units`);
    }
    for (const [index, placement] of to.entries()) {
      const place = places[index] ?? entry.key;
      const fault = faultIn(placement, all, machines);
      isSound &&= !fault;
      if (fault) problems.add(place, `cannot place ${entry.name} on ${quote(formatPlacement(placement))}: ${fault}`);
      else if ('application' in placement) edges.push({ from: entry.name, to: placement.application, place });
    }
  }
  const cyclic = reportCycles(
    edges,
    problems,
    (path) => `the placements form a cycle, ${path}; place one of these on a machine`,
  );
  return isSound && !cyclic && total <= MAX_UNITS;
}

import type { Application, Blueprint } from '../../model/blueprint/blueprint.ts';
import { expand, type Topology } from '../../model/plan/topology.ts';
import { mapValues } from '../../model/value.ts';
import type { PlanBuilder } from '../plan-builder.ts';

/**
 * The blueprint's topology, with slots for the units that edits have added. The applications in `changed` replace the
 * blueprint's.
 */
export function grownTopology({ blueprint, tree }: PlanBuilder, changed: Blueprint['applications'] = {}): Topology {
  return expand({
    machines: blueprint.machines,
    applications: mapValues<Application, Application>({ ...blueprint.applications, ...changed }, (entry, name) => ({
      ...entry,
      units: (tree.units.get(name) ?? []).reduce((most, { slot = 0 }) => Math.max(most, slot + 1), entry.units),
    })),
  });
}

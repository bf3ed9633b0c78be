import type { Application, Blueprint } from '../../model/blueprint/blueprint.ts';
import { expand, type Topology } from '../../model/plan/topology.ts';
import { mapValues } from '../../model/value.ts';
import type { Draft } from '../plan-builder.ts';

/** The blueprint's shape, grown to take in the units that edits have added. `changed` stand in for the blueprint's. */
export function grownShape({ blueprint, live }: Draft, changed: Blueprint['applications'] = {}): Topology {
  return expand({
    machines: blueprint.machines,
    applications: mapValues<Application, Application>({ ...blueprint.applications, ...changed }, (entry, name) => ({
      ...entry,
      units: (live.units.get(name) ?? []).reduce((most, { slot = 0 }) => Math.max(most, slot + 1), entry.units),
    })),
  });
}

// Juju charms: hooks that see relations, a leader and secrets.
import { applicationAt } from '../../../controller/views/records.ts';
import type { ApplicationDetail } from '../../../model/api/details.ts';
import { type CharmDefinition, charmOf } from '../../../model/blueprint/blueprint.ts';
import type { Charm } from '../../../model/blueprint/charm.ts';
import { mapValues, same } from '../../../model/value.ts';
import { UNITS_OF } from '../../../store/state/indexes.ts';
import type { View } from '../../../store/state/transaction.ts';
import type { Driver } from '../../driver.ts';
import { recordCharmData } from './charm-data.ts';
import { checkBlueprint, checkEdit } from './checks.ts';
import { reconcileCharms } from './reconcile.ts';
import { renderCharm } from './render.ts';
import { compareSubordinates } from './subordinates.ts';

export const charm: Driver<CharmDefinition> = {
  kind: 'charm',

  declarations: (definition) => ({
    label: labelOf(definition.package),
    ports: [],
    actions: describeActions(definition.package),
    metrics: {},
    requires: [],
    secrets: {},
    migrates: false,
    watchesConsumers: definition.package !== undefined,
  }),

  render(view, vault, unit, definition) {
    // The built-in `ubuntu` charm has no package, and does nothing.
    if (!definition.package) return { kind: 'spec', spec: { ports: [], options: {} } };
    const rendered = renderCharm(view, vault, unit, definition.package);
    if (!rendered) return { kind: 'waiting', message: 'waiting for a leader' };
    return { kind: 'spec', spec: { ports: [], options: definition.options, charm: rendered } };
  },

  exposedPorts({ report }, { expose }) {
    if (!expose) return [];
    return (report?.ports ?? []).filter(({ name, port }) => name === `${port}/tcp`).map(({ port }) => port);
  },

  checkBlueprint,
  checkEdit,
  whyNoRollback: (view, application, from) =>
    hasUpgraded(view, application, from) ? 'a charm has begun to upgrade' : undefined,
  onReport: recordCharmData,
  reconcile: reconcileCharms,
  unwantedUnits: (view) => compareSubordinates(view).unwanted.map(({ id }) => id),
  placeholder: { kind: 'charm', charm: 'ubuntu', options: {}, bindings: {} },
};

function labelOf(charm: Charm | undefined): string {
  // The built-in charm keeps no data of its own, so a native application may take its place.
  if (!charm) return "one of billet's own";
  return charm.subordinate ? 'a subordinate charm' : 'a charm';
}

/**
 * In the terms of billet's own actions, where a parameter with no default is required and an empty one is not given.
 */
function describeActions(charm: Charm | undefined): ApplicationDetail['actions'] {
  return mapValues(charm?.actions ?? {}, ({ description, properties = {}, required = [] }) => ({
    description,
    params: mapValues(properties, (param, name) => ({
      description: param.description,
      default: param.default ?? (required.includes(name) ? undefined : ''),
    })),
  }));
}

/** Whether any unit has been given another charm than the application had at the revision `from`. */
function hasUpgraded(view: View, id: string, from: number): boolean {
  const filesAt = (revision: number): unknown => charmOf(applicationAt(view, id, revision))?.source.$source;
  if (!filesAt(from)) return false;
  const revisions = new Set(view.where(UNITS_OF, id).map(({ revision }) => revision));
  return [...revisions].some((revision) => !same(filesAt(revision), filesAt(from)));
}

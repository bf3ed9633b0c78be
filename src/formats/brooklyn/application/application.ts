// Translates one entity that has a machine into an application.

import type { Entity } from '../entities/entity.ts';
import type { Application } from '../entities/layout.ts';
import { START_LATCHES } from '../entities/types.ts';
import type { TranslatedLocation } from '../location/location.ts';
import { constraintsOf } from '../location/provisioning.ts';
import { keyName } from '../names.ts';
import { at, type Tree } from '../native-tree.ts';
import { attempt, refuse } from '../refusal.ts';
import { findConfig, mappingAt, textIn } from '../values/config.ts';
import { holeIn, partsOf, staticValue } from '../values/results.ts';
import type { Translation, View } from '../values/view.ts';
import { Effectors } from './effectors.ts';
import { healOf, type Scaling, scalingOf } from './policies.ts';
import { serviceOf } from './service.ts';
import { Software } from './software.ts';
import { resourcesOf } from './steps.ts';

export interface Translated {
  software: Software;
  effectors: Effectors;
  /**
   * Builds the application's tree. Call it last, since other applications add to its exports, and exports add to its
   * needs.
   */
  tree(): Tree;
}

export function childMode(view: View, entity: Entity): string {
  const found = findConfig(view, entity, 'children.startable.mode');
  const mode = textIn(found)?.toLowerCase().replace(/[-_]/g, '') ?? 'none';
  if (!found || /^(none|(fore|back)ground(late)?)$/.test(mode)) return mode;
  return refuse(found.place, 'this must be none, foreground, background, foreground_late or background_late');
}

function unitsOf({ view, application: { memberships } }: Software, scaling: Scaling | undefined): Tree {
  let units = 1;
  for (const { role, parent: cluster } of memberships) {
    const found = cluster && role === 'member' ? findConfig(view, cluster, 'cluster.initial.size') : undefined;
    const first = Number(role === 'member' && cluster?.children.some((child) => child.role === 'first'));
    const expression = found && holeIn(found.result)?.expression;
    if (found && expression && memberships.length === 1) {
      const bounds = scaling ? ` | at_least: ${scaling.bounds[0]} | at_most: ${scaling.bounds[1]}` : '';
      return at(found.place, `{{ ${expression}${first ? ' | minus: 1' : ''}${bounds} }}`);
    }
    const size = found ? String(staticValue(found.result, found.place) ?? 1) : '1';
    if (found && !/^\d+$/.test(size)) refuse(found.place, "a cluster's size must be a whole number");
    units *= Math.max(Number(size) - first, 0);
  }
  const [min, max] = scaling?.bounds ?? [units, units];
  return memberships.length > 0 ? Math.min(Math.max(units, min), max) : undefined;
}

/** The constraints of an application's machines, which must suit every entity that runs on them. */
function constraintsFor({ view, application, problems }: Software, location: TranslatedLocation): string | undefined {
  const entities = (view.translation.layout?.beside(application) ?? []).map(({ entity }) => entity).reverse();
  const properties = entities.flatMap((entity) => [...mappingAt(view, entity, 'provisioning.properties')]);
  const constraints = constraintsOf(new Map([...location.properties, ...properties]), problems);
  return [...constraints, ...(location.zone ? [`zones=${location.zone}`] : [])].join(' ') || undefined;
}

function awaitLatches(software: Software): void {
  const { view, entity, problems } = software;
  const { layout } = view.translation;
  for (const key of START_LATCHES) software.read(key, ({ result }) => partsOf(result));
  software.read('latch.stop', ({ place }) => problems.warn(place, 'a stop waits for no latch, so this is ignored'));
  const parent = entity.parent && layout?.around(entity.parent);
  if (parent && attempt(problems, () => childMode(view, parent.entity))?.endsWith('late'))
    view.await(parent, entity.place);
}

export function translateApplication(
  translation: Translation,
  application: Application,
  location: TranslatedLocation,
): Translated {
  const software = new Software(translation, application);
  const { view, entity, problems } = software;
  const { host } = application;
  const ports = translation.ports.get(entity) ?? [];
  if (host && host.memberships.length !== application.memberships.length)
    problems.add(entity.place, "a cluster's members each need a machine, so it cannot be on its parent's; move it out");

  software.setVariables();
  awaitLatches(software);
  const service = serviceOf(software);
  software.hasService = service !== undefined;
  const resources = entity.kind === 'same-server' ? [] : resourcesOf(software);
  const scaling = attempt(problems, () => scalingOf(view, application));
  const effectors = new Effectors(software, scaling?.sensor);
  const placing = {
    description: entity.names[0],
    units: attempt(problems, () => unitsOf(software, scaling)),
    to: host && [host.name],
    constraints: host ? undefined : attempt(problems, () => constraintsFor(software, location)),
    ports: Object.fromEntries(
      ports.map(({ name, value, place }) => [name, at(place, /^\d+$/.test(value) ? Number(value) : value)]),
    ),
    expose: ports.map(({ name }) => name),
  };
  const policies = { heal: healOf(view, application), scale: scaling?.tree(keyName(scaling.sensor)) };
  const tree = (): Tree =>
    at(entity.place, {
      ...placing,
      needs: Object.fromEntries(view.needs.map(({ name, kind, place }) => [name, at(place, kind)])),
      shell: software.hasScripts ? 'bash -e' : undefined,
      env: software.env.tree,
      resources,
      // Repair is off because Brooklyn's scripts move and edit the files that they are given. A repair would also read
      // a polled sensor again, and a sensor that keeps changing would keep restarting its readers.
      repair: resources.length > 0 || effectors.exportsPolledSensor ? 'off' : undefined,
      ...service,
      actions: effectors.actions,
      metrics: effectors.metrics,
      exports: effectors.exports,
      ...policies,
    });
  return { software, effectors, tree };
}

// Builds one resource graph from a unit's resources, its Puppet manifest and its service.

import { UNIT_TYPE } from '../../../model/blueprint/workload.ts';
import {
  type Catalog,
  orderEdges,
  type Reference,
  type Resource,
  reachableFrom,
} from '../../../model/catalog/catalog.ts';
import { formatProblem } from '../../../model/errors.ts';

/** What a workload converges, with its sources replaced by paths. */
export interface Contents {
  resources: Resource[];
  manifest?: { main: string; modulepath: string[]; hiera?: { folder: string; file: string } };
}

/**
 * The graph's node for the service. It runs the install and migrate hooks, starts the service, and carries out the
 * restart or reload that the nodes RESTART and RELOAD have recorded as pending.
 */
export const SERVICE: Reference = { type: UNIT_TYPE, title: 'service' };
const RESTART: Reference = { type: UNIT_TYPE, title: 'restart' };
const RELOAD: Reference = { type: UNIT_TYPE, title: 'reload' };

const GUARDS = ['creates', 'unless', 'onlyif'];

export async function catalogFor(
  workload: Contents,
  { isRepair, note }: { isRepair: boolean; note(line: string): void },
): Promise<Catalog> {
  const written = workload.resources.map(redirect);
  const manifest = workload.manifest ? await compile(workload.manifest, note) : [];
  const followsService = reachableFrom([SERVICE], orderEdges(written));
  // A manifest cannot refer to the service, so all of its resources come before the service.
  const before = [
    ...manifest.filter(({ container }) => !container),
    ...written.filter((resource) => !followsService(resource)),
  ];
  const require = [...before.map(({ type, title }) => ({ type, title })), RESTART, RELOAD];
  const own = [RESTART, RELOAD, { ...SERVICE, require }].map((resource) => ({ ...resource, parameters: {} }));
  const resources = [...manifest, ...written];
  return { resources: [...(isRepair ? resources.map(forRepair) : resources), ...own] };
}

async function compile(
  { main, modulepath, hiera }: NonNullable<Contents['manifest']>,
  note: (line: string) => void,
): Promise<Resource[]> {
  const { compileManifest } = await import('../../../formats/puppet/compile.ts');
  return compileManifest(
    { path: main },
    {
      modulepath,
      hieraConfig: hiera && `${hiera.folder}/${hiera.file}`,
      log: (level, problem) => level === 'debug' || note(`${level}: ${formatProblem(problem)}`),
    },
  ).resources;
}

/** Points a resource's edges to the unit at the right node: `notify` at RESTART or RELOAD, and any other at SERVICE. */
function redirect(resource: Resource): Resource {
  const to = (
    references: Reference[] | undefined,
    target: (reference: Reference) => Reference,
  ): Reference[] | undefined =>
    references?.map((reference) => (reference.type === UNIT_TYPE ? target(reference) : reference));
  return {
    ...resource,
    notify: to(resource.notify, ({ title }) => (title === RELOAD.title ? RELOAD : RESTART)),
    before: to(resource.before, () => SERVICE),
    require: to(resource.require, () => SERVICE),
    subscribe: to(resource.subscribe, () => SERVICE),
  };
}

/**
 * Disables, for a drift repair, a resource that reports a change on every run. It has no state that could drift, and on
 * a timer it would keep restarting whatever it notifies.
 */
function forRepair(resource: Resource): Resource {
  if (resource.type === 'notify') return { ...resource, parameters: { ...resource.parameters, noop: true } };
  if (resource.type !== 'exec' || GUARDS.some((guard) => guard in resource.parameters)) return resource;
  return { ...resource, parameters: { ...resource.parameters, refreshonly: true } };
}

// A unit's resources, its manifest and its service, as one graph.

import { UNIT_TYPE } from '../../../model/blueprint/workload.ts';
import { type Catalog, type Reference, type Resource, reachableFrom } from '../../../model/catalog/catalog.ts';
import { formatProblem } from '../../../model/errors.ts';

/** What a workload converges, with its sources laid out as paths. */
export interface Contents {
  resources: Resource[];
  manifest?: { main: string; modulepath: string[]; hiera?: { folder: string; file: string } };
}

/** Brings the service up, after the install hook, and pays what the other two have noted as owed. */
export const SERVICE: Reference = { type: UNIT_TYPE, title: 'service' };
const RESTART: Reference = { type: UNIT_TYPE, title: 'restart' };
const RELOAD: Reference = { type: UNIT_TYPE, title: 'reload' };

const GUARDS = ['creates', 'unless', 'onlyif'];

export async function catalogFor(
  workload: Contents,
  { repair, note }: { repair: boolean; note(line: string): void },
): Promise<Catalog> {
  const written = workload.resources.map(redirect);
  const manifest = workload.manifest ? await compile(workload.manifest, note) : [];
  const followsService = reachableFrom([SERVICE], orderEdges(written));
  // A manifest cannot name the service, so all of it comes first.
  const before = [
    ...manifest.filter(({ container }) => !container),
    ...written.filter((resource) => !followsService(resource)),
  ];
  const require = [...before.map(({ type, title }) => ({ type, title })), RESTART, RELOAD];
  const own = [RESTART, RELOAD, { ...SERVICE, require }].map((resource) => ({ ...resource, parameters: {} }));
  const resources = [...manifest, ...written];
  return { resources: [...(repair ? resources.map(forRepair) : resources), ...own] };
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

/** A notification goes to the resource that notes the debt; any other edge is to the service itself. */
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

/** What changes on every run has nothing that could have drifted. On a timer, it would keep restarting what it notifies. */
function forRepair(resource: Resource): Resource {
  if (resource.type === 'notify') return { ...resource, parameters: { ...resource.parameters, noop: true } };
  if (resource.type !== 'exec' || GUARDS.some((guard) => guard in resource.parameters)) return resource;
  return { ...resource, parameters: { ...resource.parameters, refreshonly: true } };
}

/** Each edge leads from a resource to one that comes after it. */
function orderEdges(resources: Resource[]): [Reference, Reference][] {
  const edges: [Reference, Reference][] = [];
  for (const resource of resources) {
    for (const earlier of [...(resource.require ?? []), ...(resource.subscribe ?? [])]) edges.push([earlier, resource]);
    for (const later of [...(resource.before ?? []), ...(resource.notify ?? [])]) edges.push([resource, later]);
  }
  return edges;
}

// Finds the archives that a service runs from, which restart it without being told to.
import { notifiersOf, orderEdges, type Reference, type Resource, reachableFrom } from '../catalog/catalog.ts';
import { own } from '../value.ts';
import { type Command, UNIT_TYPE, type Workload } from './workload.ts';

const SERVICE: Reference = { type: UNIT_TYPE, title: 'service' };
const RELOAD: Reference = { type: UNIT_TYPE, title: 'reload' };

/** Links may form a ring. */
const MAX_LINKS = 8;

/**
 * The workload's resources, with `notify: service` added to each archive that holds the service's working directory or
 * a path in its start command, and to each link on the way there. `dir` is the unit's directory.
 */
export function withImpliedRestarts(workload: Workload, dir: string): Resource[] {
  const { resources } = workload;
  if (!workload.service || !resources.some(({ type }) => type === 'archive')) return resources;
  const archives = resources.filter(({ type }) => type === 'archive');

  const used = new Set<Resource>();
  for (const { path, followed } of routesOf(workload, dir)) {
    const holders = archives.filter((archive) => path.startsWith(`${pathOf(archive, dir)}/`));
    if (holders.length > 0) for (const resource of [...holders, ...followed]) used.add(resource);
  }

  // What the blueprint says stands: a reload in place of the restart, or a place after the service.
  const reloads = new Set(notifiersOf(resources, [RELOAD]));
  const followsService = reachableFrom([SERVICE, RELOAD], orderEdges(resources));
  return resources.map((resource) => {
    const { notify = [] } = resource;
    const isDecided = reloads.has(resource) || followsService(resource) || notify.some(isService);
    return used.has(resource) && !isDecided ? { ...resource, notify: [...notify, SERVICE] } : resource;
  });
}

/** The absolute paths that the service may run from, beyond any declared links. A directory ends with `/`. */
export function servicePathsOf(workload: Workload, dir: string): string[] {
  return workload.service ? routesOf(workload, dir).map(({ path }) => path) : [];
}

/** Each path that the service may run from, with the declared links that lead there. */
function routesOf(workload: Workload, dir: string): { path: string; followed: Resource[] }[] {
  const links = workload.resources.filter((resource) => targetOf(resource) !== undefined);
  return pathsUsedBy(workload, dir).map((written) => {
    let path = written;
    const followed: Resource[] = [];
    while (followed.length < MAX_LINKS) {
      const link = links.find((each) => `${path}/`.startsWith(`${pathOf(each, dir)}/`));
      if (!link) break;
      followed.push(link);
      path = resolve(`${pathOf(link, dir)}/..`, targetOf(link) as string) + path.slice(pathOf(link, dir).length);
    }
    return { path, followed };
  });
}

function pathOf({ title, parameters }: Resource, dir: string): string {
  return resolve(dir, String(parameters.path ?? title));
}

function isService({ type }: Reference): boolean {
  return type === UNIT_TYPE;
}

function targetOf({ type, parameters: { target } }: Resource): string | undefined {
  return type === 'file' && typeof target === 'string' ? target : undefined;
}

/** The absolute paths that a service may run from. A directory ends with `/`, so that it counts as inside itself. */
function pathsUsedBy({ service, env }: Workload, dir: string): string[] {
  let cwd = resolve(dir, service?.cwd ?? '.');
  const searched = env.PATH?.split(':') ?? [];
  const paths = [cwd, ...searched.map((each) => resolve(cwd, each))].map((directory) => `${directory}/`);
  const words = wordsOf(service?.start ?? [], { BILLET_DIR: dir, ...env });
  for (const [index, word] of words.entries()) {
    if (words[index - 1] === 'cd') {
      cwd = resolve(cwd, word);
      paths.push(`${cwd}/`);
    } else if (word.includes('/')) {
      paths.push(resolve(cwd, word));
    }
  }
  return paths;
}

/** Splits a command roughly as a shell would, and also at `=` and `:`. A list's items too, since one may be a script. */
function wordsOf(command: Command, env: Record<string, string>): string[] {
  const items = [command].flat();
  const expanded = items
    .join(' ')
    .replace(/\$(?:(\w+)|\{(\w+)\})/g, (whole, bare, braced) => own(env, bare ?? braced) ?? whole)
    .replace(/["']/g, '');
  return expanded.split(/[\s;&|()<>=:]+/).filter(Boolean);
}

function resolve(base: string, path: string): string {
  const steps: string[] = [];
  for (const step of (path.startsWith('/') ? path : `${base}/${path}`).split('/')) {
    if (step === '..') steps.pop();
    else if (step !== '' && step !== '.') steps.push(step);
  }
  return `/${steps.join('/')}`;
}

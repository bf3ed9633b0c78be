import type { Position } from '../errors.ts';
import { append } from '../util/collections.ts';
import type { Value } from '../value.ts';

export interface Reference {
  /** In lower case: `file`, `class`, `apache::vhost`. */
  type: string;
  title: string;
}

/** One thing on a machine to converge. */
export interface Resource extends Reference {
  /** Puppet's attributes, without those that have a field here. */
  parameters: Record<string, Value>;
  require?: Reference[];
  before?: Reference[];
  notify?: Reference[];
  subscribe?: Reference[];
  /** Set on a stage, a class or an instance of a defined type, which only holds other resources. */
  container?: true;
  /** The containers that directly hold this resource. */
  parents?: Reference[];
  tags?: string[];
  /** The parameters whose values are never shown. */
  sensitive?: string[];
  /** Set if a parameter holds one of a blueprint's secrets. The file that the resource writes is then private. */
  holdsSecret?: true;
  position?: Position;
}

/** A graph of resources, in written order. */
export interface Catalog {
  resources: Resource[];
}

/** Tells whether a resource is one of `starts`, or can be reached from one along `edges`. */
export function reachableFrom(starts: Reference[], edges: [Reference, Reference][]): (resource: Reference) => boolean {
  const keyOf = ({ type, title }: Reference): string => `${type}:${title}`;
  const next = new Map<string, string[]>();
  for (const [from, to] of edges) append(next, keyOf(from), keyOf(to));
  const reached = new Set(starts.map(keyOf));
  for (const key of reached) for (const target of next.get(key) ?? []) reached.add(target);
  return (resource) => reached.has(keyOf(resource));
}

/** The ordering edges between resources, each as [earlier, later]. */
export function orderEdges(resources: Resource[]): [Reference, Reference][] {
  const edges: [Reference, Reference][] = [];
  for (const resource of resources) {
    for (const earlier of [...(resource.require ?? []), ...(resource.subscribe ?? [])]) edges.push([earlier, resource]);
    for (const later of [...(resource.before ?? []), ...(resource.notify ?? [])]) edges.push([resource, later]);
  }
  return edges;
}

/** The resources whose change is passed on to one of `receivers`, directly or through others. */
export function notifiersOf(resources: Resource[], receivers: Reference[]): Resource[] {
  const backwards: [Reference, Reference][] = [];
  for (const resource of resources) {
    for (const receiver of resource.notify ?? []) backwards.push([receiver, resource]);
    for (const sender of resource.subscribe ?? []) backwards.push([resource, sender]);
  }
  return resources.filter(reachableFrom(receivers, backwards));
}

/** `apache::vhost` is written `Apache::Vhost` in a reference. */
export function capitalizeSegments(name: string): string {
  return name.replace(/(?<=^|::)[a-z]/g, (letter) => letter.toUpperCase());
}

// Resolves `require`, `before`, `notify` and `subscribe`, and refuses cycles.
import type { Template, Templated } from '../../../model/blueprint/blueprint.ts';
import { UNIT_TYPE } from '../../../model/blueprint/workload.ts';
import type { Reference } from '../../../model/catalog/catalog.ts';
import { schemaOf } from '../../../model/catalog/resource-types.ts';
import { type Edge, reportCycles } from '../../problems/cycles.ts';
import { quote } from '../../problems/problems.ts';
import { unknown } from '../../problems/suggest.ts';
import { get, isEmptyCollection, itemsOf, type Node, positionOf, scalarOf, textOf } from '../../yaml/node.ts';
import { LINKS, TYPES } from '../schema/resource-schema.ts';
import type { Scope } from '../templates/scope.ts';
import type { Written } from './resources.ts';

function idOf(type: string, title: string | Template): string {
  return `${type}:${typeof title === 'string' ? title : title.$template}`;
}

/** Indexes resources by title, and by the other names that Puppet lets them go by. */
function indexOf(resources: Written[], scope: Scope): Map<string, Written> {
  const index = new Map<string, Written>();
  for (const written of resources) {
    const { type, title, parameters } = written.resource;
    const name = type === 'exec' ? undefined : parameters[schemaOf(type)?.nameAttribute ?? ''];
    const others = [name, parameters.alias].flat().filter((other) => typeof other === 'string');
    for (const id of new Set([title, ...others].map((each) => idOf(type, each)))) {
      const first = index.get(id);
      if (!first) index.set(id, written);
      else {
        const { file, line } = positionOf(first.node);
        scope.problems.add(written.node, `${quote(id)} is already declared, at ${file}:${line}; keep one`);
      }
    }
  }
  return index;
}

/**
 * Resolves the references. If `isComplete` is false, a resource could not be read, so an unknown reference is no error.
 */
export function linkResources(
  resources: Written[],
  service: Node | undefined,
  scope: Scope,
  isComplete: boolean,
): void {
  const { problems } = scope;
  const index = indexOf(resources, scope);

  const resolve = (node: Node): (Templated<Reference> & { type: string }) | undefined => {
    const text = textOf(node);
    if (text === undefined) return undefined;
    if (text === 'service' || text === 'reload') {
      if (!service || isEmptyCollection(service))
        return problems.add(node, `there is no service for "${text}" to mean; add "service", or remove this`);
      if (text === 'service' || get(service, 'reload')) return { type: UNIT_TYPE, title: text };
      return problems.add(node, 'the service has no "reload" command; add one, or notify "service"');
    }
    const [, type, written] = /^([a-z_]+(?:::[a-z]+)?):\s*(.+)$/s.exec(text) ?? [];
    if (type === undefined || written === undefined) {
      return problems.add(node, `cannot read the reference ${quote(text)}: write TYPE:TITLE, service or reload`);
    }
    if (!schemaOf(type)) return problems.add(node, unknown('resource type', type, TYPES));
    const title = type === 'exec' ? written : (scope.text(scalarOf(node, written)) ?? written);
    const target = index.get(idOf(type, title));
    if (target) return { type, title: target.resource.title };
    // Titles that the controller fills in may turn out to be equal.
    const isLate = (each: Written): boolean => each.resource.type === type && typeof each.resource.title !== 'string';
    if (!isComplete || typeof title !== 'string' || resources.some(isLate)) return { type, title };
    return problems.add(node, () => unknown('resource', idOf(type, title), [...index.keys()]));
  };

  const edges: Edge[] = [];
  for (const { node, resource } of resources) {
    const self = idOf(resource.type, resource.title);
    for (const link of LINKS) {
      // In a `notify` resource, that key holds the title.
      if (link === resource.type) continue;
      for (const place of itemsOf(get(node, link))) {
        const reference = resolve(place);
        if (!reference) continue;
        resource[link] ??= [];
        resource[link].push(reference);
        const other = reference.type === UNIT_TYPE ? String(reference.title) : idOf(reference.type, reference.title);
        const isLater = link === 'require' || link === 'subscribe';
        edges.push(isLater ? { from: self, to: other, place } : { from: other, to: self, place });
      }
    }
  }
  reportCycles(edges, problems, (path) => `the resources wait for each other in a cycle, ${path}; remove one link`);
}

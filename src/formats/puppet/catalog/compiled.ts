import type { Reference as Name } from '../../../model/catalog/catalog.ts';
import { schemaOf } from '../../../model/catalog/resource-types.ts';
import type { Position } from '../../../model/errors.ts';
import { fail } from '../errors.ts';
import { positionOf } from '../syntax/source.ts';
import { Reference } from '../types/type.ts';
import { flatten, type Val } from '../values/value.ts';
import { type Declared, INHERITED } from './declared.ts';

/** A resource as Puppet's own catalog has it: sources, Sensitive and Deferred values are still as written. */
export interface CompiledResource extends Name {
  container: boolean;
  /** No parameter is undef. */
  parameters: Record<string, Val>;
  parents: Name[];
  tags: string[];
  position: Position | undefined;
}

/** Passes tags and metaparameters down from containers, and leaves out what is still virtual. */
export function finish(resources: Declared[]): CompiledResource[] {
  // Puppet passes metaparameters down only along containment from the top of the manifest.
  const underMain = new Set(resources.filter(({ type, title }) => type === 'class' && title === 'main'));
  return resources
    .filter(({ virtual }) => !virtual)
    .map((resource) => {
      const { type, title, parents, at, definition } = resource;
      resource.takeTagsOf(resource.frame?.resource);
      for (const parent of parents) {
        if (!underMain.has(parent)) continue;
        if (definition) underMain.add(resource);
        if (parent.settings.size > 0) inheritMetaparameters(resource, parent);
      }
      const container = definition !== undefined || type === 'stage' || type === 'class';
      return {
        type,
        title,
        container,
        parameters: parametersOf(resource),
        parents,
        tags: resource.tags,
        position: at && positionOf(at),
      };
    });
}

function inheritMetaparameters(resource: Declared, parent: Declared): void {
  for (const name of INHERITED) {
    if (resource.get(name) === null && parent.get(name) !== null) resource.put(name, parent.get(name));
  }
}

function parametersOf({ type, title, settings, arrows, definition, numbered }: Declared): Record<string, Val> {
  const parameters: Record<string, Val> = {};
  const nameAttribute = (definition ? undefined : schemaOf(type)?.nameAttribute) ?? 'name';
  if (type === 'file' && /[^/]\/+$/.test(title)) parameters.path = title.replace(/(?<!\/)\/+$/, '');
  settings.forEach(({ value, at }, name) => {
    if (name === '__proto__') fail(`${type} has no attribute "${name}"`, at);
    if (value !== null && (name !== nameAttribute || value !== title || numbered)) parameters[name] = value;
  });
  if (!arrows) return parameters;
  for (const name of ['before', 'notify']) {
    const added = arrows
      .filter(([kind]) => kind === name)
      .map(([, target]) => new Reference(target.type, target.title));
    if (added.length > 0) parameters[name] = flatten([parameters[name] ?? [], added]);
  }
  return parameters;
}

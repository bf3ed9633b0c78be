// Writes what a bundle was read into as a billet blueprint.

import { type Application, type Blueprint, type Relation, splitEndpoint } from '../../model/blueprint/blueprint.ts';
import { formatPlacement } from '../../model/blueprint/placement.ts';
import { mapValues, replaceParts } from '../../model/value.ts';
import { DEFAULT_LOCATION } from '../common/location.ts';
import { hasTemplate, literalTemplate } from '../template/template.ts';
import { printBlueprint, withoutEmpty } from '../yaml/print.ts';

/** Escapes braces in every text, since a bundle has no templates. */
function literal(value: unknown): unknown {
  return replaceParts(value, (part): part is string => typeof part === 'string' && hasTemplate(part), literalTemplate);
}

function describe({ units, to, constraints, definition }: Application): Record<string, unknown> {
  if (definition.kind !== 'charm' || to === 'all') throw new Error('internal error: not an application of a bundle');
  return withoutEmpty({
    charm: definition.charm,
    units,
    to: to.map(formatPlacement).map((text) => (/^\d+$/.test(text) ? Number(text) : text)),
    constraints,
    options: literal(definition.options),
    bindings: definition.bindings,
    expose: definition.expose,
  });
}

/** Prints the blueprint. `dropped` has the relations to other models, which a blueprint cannot express. */
export function toBlueprintText(blueprint: Blueprint): { text: string; dropped: Relation[] } {
  const { name, location, machines, applications, relations } = blueprint;
  const isInside = (relation: Relation): boolean =>
    relation.every((end) => Object.hasOwn(applications, splitEndpoint(end).application));
  const text = printBlueprint({
    name,
    location: location.type === DEFAULT_LOCATION.type ? undefined : literal(location),
    machines: mapValues(machines, withoutEmpty),
    applications: mapValues(applications, describe),
    relations: relations.filter(isInside),
  });
  return { text, dropped: relations.filter((relation) => !isInside(relation)) };
}

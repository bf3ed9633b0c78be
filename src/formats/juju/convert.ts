// Writes what a bundle was read into as a billet blueprint.
import { COLLECTION_STYLE, type Document, dump, visit } from 'js-yaml';
import { type Application, type Blueprint, type Relation, splitEndpoint } from '../../model/blueprint.ts';
import { formatPlacement } from '../../model/placement.ts';
import { mapValues, replaceParts } from '../../model/value.ts';
import { hasTemplate } from '../template.ts';

const MAX_INLINE_ITEMS = 10;

/** A bundle has no templates, so its braces must stay text. */
function literal(value: unknown): unknown {
  return replaceParts(
    value,
    (part): part is string => typeof part === 'string' && hasTemplate(part),
    (text) => (/endraw|\{$/.test(text) ? text.replaceAll('{', '{{ "{" }}') : `{% raw %}${text}{% endraw %}`),
  );
}

function inlineShortLists(documents: Document[]): void {
  visit(documents, (node) => {
    if (node.kind !== 'sequence' || node.items.length > MAX_INLINE_ITEMS) return;
    if (node.items.every((item) => item.kind === 'scalar')) node.style = COLLECTION_STYLE.FLOW;
  });
}

/** YAML for a mapping, without the keys that have nothing to say. */
function print(mapping: Record<string, unknown>): string {
  const entries = Object.entries(withoutEmpty(mapping));
  if (entries.length === 0) return '';
  return dump(Object.fromEntries(entries), {
    lineWidth: -1,
    noRefs: true,
    quoteStyle: 'double',
    transform: inlineShortLists,
  });
}

function withoutEmpty(mapping: Record<string, unknown>): Record<string, unknown> {
  const isEmpty = (value: unknown): boolean =>
    value !== 0 && (!value || (Object.keys(value).length === 0 && typeof value === 'object'));
  return Object.fromEntries(Object.entries(mapping).filter(([, value]) => !isEmpty(value)));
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
  });
}

/** `dropped` has the relations to other models, for which a blueprint has no words. */
export function toBlueprintText(blueprint: Blueprint): { text: string; dropped: Relation[] } {
  const { name, location, machines, applications, relations } = blueprint;
  const isInside = (relation: Relation): boolean =>
    relation.every((end) => Object.hasOwn(applications, splitEndpoint(end).application));
  const described = Object.entries(applications).map(([key, application]) =>
    print({ [key]: describe(application) }).replace(/^(?=.)/gm, '  '),
  );
  const sections = [
    print({ name, location: location.type === 'local' ? undefined : literal(location) }),
    print({ machines: mapValues(machines, withoutEmpty) }).replace(/^ {2}"(\d+)":/gm, '  $1:'),
    `applications:\n${described.join('\n')}`,
    print({ relations: relations.filter(isInside) }),
  ];
  return { text: sections.filter(Boolean).join('\n'), dropped: relations.filter((relation) => !isInside(relation)) };
}

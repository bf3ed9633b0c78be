// Prints a blueprint as YAML, laid out as a person would write it.
import { COLLECTION_STYLE, type Document, dump, visit } from 'js-yaml';

const MAX_INLINE_ITEMS = 10;

function inlineShortLists(documents: Document[]): void {
  visit(documents, (node) => {
    if (node.kind !== 'sequence' || node.items.length > MAX_INLINE_ITEMS) return;
    if (node.items.every((item) => item.kind === 'scalar')) node.style = COLLECTION_STYLE.FLOW;
  });
}

export function withoutEmpty(mapping: Record<string, unknown>): Record<string, unknown> {
  const isEmpty = (value: unknown): boolean =>
    value !== 0 && (!value || (Object.keys(value).length === 0 && typeof value === 'object'));
  return Object.fromEntries(Object.entries(mapping).filter(([, value]) => !isEmpty(value)));
}

function print(mapping: Record<string, unknown>): string {
  if (Object.keys(mapping).length === 0) return '';
  return dump(mapping, { lineWidth: -1, noRefs: true, quoteStyle: 'double', transform: inlineShortLists }).replace(
    /^\.\.\.\n/m,
    '',
  );
}

/**
 * Joins parts with empty lines, except after a block that keeps its trailing lines, where one more would change its
 * value.
 */
function spaced(parts: string[]): string {
  return parts
    .map((part, index) => (index === parts.length - 1 || part.endsWith('\n\n') ? part : `${part}\n`))
    .join('');
}

/** Prints a blueprint with an empty line between its sections, and between its applications. */
export function printBlueprint(blueprint: Record<string, unknown>): string {
  const { inputs, machines, applications, relations, ...heading } = blueprint;
  // Each application is printed under the section's key, so that it is indented as YAML needs.
  const described = Object.entries(applications ?? {}).map(([name, application]) =>
    print({ applications: { [name]: application } }).replace(/^.*\n/, ''),
  );
  const sections = [
    print(withoutEmpty(heading)),
    print(withoutEmpty({ inputs })),
    print(withoutEmpty({ machines })).replace(/^ {2}"(\d+)":/gm, '  $1:'),
    `applications:\n${spaced(described)}`,
    print(withoutEmpty({ relations })),
  ];
  return spaced(sections.filter(Boolean));
}

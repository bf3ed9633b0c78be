// A charm's options, and the values that an application gives them.
import { mapValues, own, type Value } from '../../../model/value.ts';
import { type Problems, quote } from '../../problems/problems.ts';
import { unknown } from '../../problems/suggest.ts';
import { entryOf, get, mapEntries, type Node, textOf, toValue } from '../../yaml/node.ts';
import { readFlag, readNumber } from '../../yaml/scalars.ts';

const TYPES = {
  string: { expected: 'text', read: (text: string): Value | undefined => text },
  secret: { expected: "a secret's id", read: (text: string): Value | undefined => text },
  boolean: { expected: 'true or false', read: readFlag },
  float: { expected: 'a number', read: readNumber },
  int: {
    expected: 'a whole number',
    read: (text: string): Value | undefined => (Number.isInteger(readNumber(text)) ? readNumber(text) : undefined),
  },
};

export type OptionType = keyof typeof TYPES;

/**
 * Converts `value`, which was read from `node`, to an option's type. Where text is wanted, `1.10` and `no` stay as
 * written.
 */
function typed(name: string, type: OptionType, value: Value, node: Node, problems: Problems): Value | undefined {
  const written = type === 'string' && typeof value !== 'string' && node.kind === 'scalar' && node.plain && node.text;
  const { expected, read } = TYPES[type];
  const result = typeof value === 'object' ? undefined : read(written || String(value));
  const found = typeof value === 'object' ? 'a list or a mapping' : quote(String(value));
  return result ?? problems.add(node, `the option ${quote(name)} must be ${expected}, not ${found}`);
}

export function readDeclarations(
  section: Node | undefined,
  problems: Problems,
): { types: Record<string, OptionType>; defaults: Record<string, Value> } {
  const types = mapEntries(section, ({ value }) => {
    const type = textOf(get(value, 'type')) ?? 'string';
    if (own(TYPES, type)) return type as OptionType;
    return problems.add(get(value, 'type'), unknown('type', type, Object.keys(TYPES))) ?? 'string';
  });
  const defaults = mapValues(types, (type, name) => {
    const node = get(get(section, name), 'default');
    // Published charms write an empty default for a number or a flag that has none.
    if (!node || (type !== 'string' && textOf(node) === '')) return null;
    return typed(name, type, toValue(node), node, problems) ?? null;
  });
  return { types, defaults };
}

export function checkOptions(
  values: Record<string, Value>,
  section: Node | undefined,
  types: Record<string, OptionType>,
  problems: Problems,
): Record<string, Value> {
  return mapValues(values, (value, name) => {
    const type = own(types, name);
    const entry = entryOf(section, name);
    if (type && entry) return typed(name, type, value, entry.value, problems) ?? null;
    return problems.add(entry?.key, unknown('option', name, Object.keys(types), 'its charm has none')) ?? null;
  });
}

import { fail, PuppetError } from '../../errors.ts';
import type { BuiltIn, Call, Closure } from '../../evaluate/scope.ts';
import { itemsOf, join } from '../../values/collections.ts';
import { compare, compareLoosely, equals, order } from '../../values/compare.ts';
import { dig, splitKey } from '../../values/dig.ts';
import { rubyText } from '../../values/display.ts';
import { parseNumber } from '../../values/numbers.ts';
import { Regexp } from '../../values/rich/regexp.ts';
import { Binary, flatten, Hash, isNumeric, Rich, unique, unwrapped, type Val } from '../../values/value.ts';
import { type Functions, pure, withOptionalLambda } from '../define.ts';
import { findIndex } from './iteration.ts';

function sizeOf(value: Val): number {
  if (value instanceof Hash) return value.size;
  return value instanceof Binary ? value.bytes.length : itemsOf(value).length;
}

function comparator(block: Closure | undefined, fallback: (a: Val, b: Val) => number): (a: Val, b: Val) => number {
  if (!block) return fallback;
  return (a, b) => {
    const result = block.call(a, b);
    return isNumeric(result) ? Number(result) : fail('a lambda that compares must give a number');
  };
}

/** `min` and `max` compare strings of digits as numbers, and unlike things as text. */
function compareAnything(a: Val, b: Val): number {
  if (a instanceof Rich && b instanceof Rich) return compare(a, b);
  const [x, y] = [a, b].map((value) =>
    typeof value === 'string' && /^-?\d+(\.\d+)?$/.test(value) ? (parseNumber(value) ?? Number(value)) : value,
  );
  return isNumeric(x) && isNumeric(y) ? order(x, y) : order(rubyText(a), rubyText(b));
}

function extreme(sign: 1 | -1): BuiltIn {
  return withOptionalLambda('$first, *$rest', ({ name, block }: Call, first: Val, rest: Val[]) => {
    const values = rest.length === 0 && Array.isArray(first) ? first : [first, ...rest];
    const against = comparator(block, compareAnything);
    if (values.length === 0) fail(`${name}() needs at least one value`);
    return values.reduce((best, value) => (sign * against(value, best) > 0 ? value : best));
  });
}

function get(start: Val, path: string, fallback: Val, block: Closure | undefined): Val {
  const steps = path === '' ? [] : splitKey(path);
  try {
    return dig(start, steps) ?? fallback;
  } catch (error) {
    if (block && error instanceof PuppetError) return block.call(error.message);
    throw error;
  }
}

function index(source: Val, wanted: Val[], block: Closure | undefined): Val {
  const [value = null] = wanted;
  if (wanted.length !== (block ? 0 : 1)) fail('index() takes either a value or a lambda');
  let found: number;
  if (block) found = findIndex(source instanceof Hash && block.arity < 2 ? source.values() : source, block, true);
  else if (typeof source === 'string') {
    const at = value instanceof Regexp ? (value.match(source)?.index ?? -1) : source.indexOf(rubyText(value));
    found = at < 0 ? at : [...source.slice(0, at)].length;
  } else
    found = (source instanceof Hash ? source.values() : itemsOf(source)).findIndex((item) => equals(item, value, true));
  if (found < 0) return null;
  return source instanceof Hash ? (source.keys()[found] as Val) : BigInt(found);
}

/** Keys whose values count as the same are gathered into one entry. */
function uniqueEntries(hash: Hash, by: (value: Val) => Val): Hash {
  const groups = new Hash();
  for (const [key, value] of hash.entries()) {
    const identity = by(value);
    const [keys, values] = (groups.get(identity) ?? [[], []]) as [Val[], Val[]];
    groups.set(identity, [[...keys, key], unique([...values, value])]);
  }
  return new Hash(groups.values() as [Val, Val][]);
}

const length = pure('Variant[Collection, String, Binary] $value', (value: Val) => BigInt(sizeOf(value)));

export const COLLECTIONS: Functions = {
  length,
  size: length,
  empty: pure(
    'Optional[Variant[Collection, String, Numeric, Binary, Sensitive[String]]] $value',
    (value: Val) => value === null || (!isNumeric(value) && sizeOf(unwrapped(value)) === 0),
  ),
  keys: pure('Hash $hash', (hash: Hash) => hash.keys()),
  values: pure('Hash $hash', (hash: Hash) => hash.values()),
  flatten: pure('*$values', (values: Val[]) => flatten(values)),
  join: pure("Array $items, String $separator = ''", join),
  sort: withOptionalLambda('Variant[Array, String] $items', ({ block }: Call, source: Val) => {
    const sorted = itemsOf(source).toSorted(comparator(block, compare));
    return typeof source === 'string' ? sorted.join('') : sorted;
  }),
  unique: withOptionalLambda('Iterable $items', ({ block }: Call, source: Val) => {
    const by = (item: Val): Val => (block ? block.call(item) : item);
    if (source instanceof Hash) return uniqueEntries(source, by);
    const items = unique(itemsOf(source), by);
    return typeof source === 'string' ? items.join('') : items;
  }),
  index: withOptionalLambda('Iterable $items, *$value', ({ block }: Call, source: Val, wanted: Val[]) =>
    index(source, wanted, block),
  ),
  compare: pure('$a, $b, Boolean $ignore_case = true', (a: Val, b: Val, ignoreCase: boolean) =>
    BigInt((ignoreCase ? compareLoosely : compare)(a, b)),
  ),
  min: extreme(-1),
  max: extreme(1),
  dig: pure('Optional[Collection] $data, *$steps', (data: Val, steps: Val[]) => dig(data, steps) ?? null),
  get: withOptionalLambda(
    "$data, String $path = '', $default = undef",
    ({ block }: Call, data: Val, path: string, fallback: Val) => get(data, path, fallback, block),
  ),
  getvar: withOptionalLambda(
    'String[1] $path, $default = undef',
    ({ scope, block }: Call, path: string, fallback: Val) => {
      const [, name = '', rest = ''] =
        /^((?:::)?(?:\w+::)*\w+)(?:\.(.+))?$/s.exec(path) ??
        fail(`getvar(): '${path}' does not start with a variable's name`);
      return get(scope.find(name) ?? null, rest, fallback, block);
    },
  ),
};

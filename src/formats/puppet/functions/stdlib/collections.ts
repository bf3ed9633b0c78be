import { fail } from '../../errors.ts';
import type { Call } from '../../evaluate/scope.ts';
import { checkLimit } from '../../limits.ts';
import { contains, itemsOf, listOf, pairsToHash } from '../../values/collections.ts';
import { equals } from '../../values/compare.ts';
import { rubyText } from '../../values/display.ts';
import { Regexp } from '../../values/rich/regexp.ts';
import { describeKind, flatten, Hash, unique, type Val } from '../../values/value.ts';
import { type Functions, pure, withOptionalLambda } from '../define.ts';

const isGiven = (value: Val): boolean => value !== null && value !== '';

function keep(source: Val[] | Hash, test: (value: Val, key: Val) => boolean): Val {
  if (Array.isArray(source)) return source.filter((item) => test(item, item));
  return new Hash(source.entries().filter(([key, value]) => test(value, key)));
}

function hashesIn(values: Val[], name: string): Hash[] {
  return values
    .filter(isGiven)
    .map((value) => (value instanceof Hash ? value : fail(`${name}() takes hashes, not ${describeKind(value)}`)));
}

function deepMerge(base: Hash, over: Hash): Hash {
  const merged = new Hash(base.entries());
  for (const [key, value] of over.entries()) {
    const old = merged.get(key);
    merged.set(key, old instanceof Hash && value instanceof Hash ? deepMerge(old, value) : value);
  }
  return merged;
}

function merge({ block }: Call, values: Val[]): Hash {
  if (!block) return hashesIn(values, 'merge').reduce((merged, hash) => merged.merge(hash), new Hash());
  const [source = []] = values;
  return itemsOf(source).reduce<Hash>((merged, item, index) => {
    const pair = source instanceof Hash ? (item as Val[]) : [BigInt(index), item];
    const result = block.arity > 2 ? block.call(merged, ...pair) : block.call(merged, item);
    return result instanceof Hash ? merged.merge(result) : merged;
  }, new Hash());
}

function affix(source: Val[] | Hash, change: (text: string) => string): Val {
  if (Array.isArray(source)) return source.map((item) => change(rubyText(item)));
  return new Hash(source.entries().map(([key, value]) => [change(rubyText(key)), value]));
}

/** Counts numbers, letters, or the number at the end of a name such as `web01`. */
function range(first: Val, last: Val, step: bigint | string): Val[] {
  const [start = '', end = ''] = last === null ? rubyText(first).split(/\.\.\.?|-/) : [first, last].map(rubyText);
  const stride = Math.abs(Number(step)) || fail('range() needs a step that is a whole number other than 0');
  const count = (from: number, to: number): number[] => {
    const length = Math.floor((to - from - Number(last === null && rubyText(first).includes('...'))) / stride) + 1;
    checkLimit('items', length);
    return Array.from({ length }, (_, index) => from + index * stride);
  };
  if (/^-?\d{1,15}$/.test(start) && /^-?\d{1,15}$/.test(end)) return count(Number(start), Number(end)).map(BigInt);
  if (start.length === 1 && end.length === 1)
    return count(start.charCodeAt(0), end.charCodeAt(0)).map((code) => String.fromCharCode(code));
  const [[, stem, low = ''], [, other, high]] = [/^(.*?)(\d+)$/.exec(start) ?? [], /^(.*?)(\d+)$/.exec(end) ?? []];
  if (!stem || stem !== other) fail(`range() cannot count from '${start}' to '${end}'`);
  return count(Number(low), Number(high)).map((number) => stem + String(number).padStart(low.length, '0'));
}

function valuesAt(items: Val[], selectors: Val[]): Val[] {
  return flatten(selectors).flatMap((selector) => {
    const [, from, dots, to = from] =
      /^(\d+)(?:(\.\.\.?|-)(\d+))?$/.exec(rubyText(selector)) ??
      fail('values_at() takes indexes, or ranges such as 1-3');
    if (Number(to) >= items.length) fail(`values_at(): the array has no index ${to}`);
    return items.slice(Number(from), Number(to) + (dots === '...' ? 0 : 1));
  });
}

function digOr(data: Val, path: Val[], fallback: Val): Val {
  const step = (value: Val, key: Val): Val => {
    if (value instanceof Hash) return value.get(key) ?? null;
    return Array.isArray(value) ? (value.at(Number(rubyText(key))) ?? null) : null;
  };
  return path.reduce(step, data) ?? fallback;
}

const matching = (pattern: Val): ((item: Val) => boolean) => {
  const regexp = pattern instanceof Regexp ? pattern : new Regexp(rubyText(pattern));
  return (item) => typeof item === 'string' && regexp.match(item) !== undefined;
};

const COLLECTION = 'Variant[Array, Hash] $collection';

export const COLLECTIONS: Functions = {
  any2array: pure('*$values', (values: Val[]) => {
    const [only = []] = values;
    if (values.length > 1) return values;
    if (only instanceof Hash) return only.entries().flat();
    return isGiven(only) ? listOf(only) : [];
  }),
  concat: pure('Array $first, $second, *$rest', (first: Val[], second: Val, rest: Val[]) => {
    // Puppet passes undef to functions of its old API as an empty string.
    const all = [first, second, ...rest].flatMap((value) => listOf(value ?? ''));
    checkLimit('items', all.length);
    return all;
  }),
  count: pure(`${COLLECTION}, $value = undef`, (source: Val, value: Val) =>
    BigInt(itemsOf(source).filter(value === null ? isGiven : (item) => equals(item, value, true)).length),
  ),
  deep_merge: pure('$first, $second, *$rest', (first: Val, second: Val, rest: Val[]) =>
    hashesIn([first, second, ...rest], 'deep_merge').reduce(deepMerge, new Hash()),
  ),
  delete: pure('Variant[Array, Hash, String] $collection, $items', (source: Val[] | Hash | string, items: Val) =>
    typeof source === 'string'
      ? listOf(items).reduce<string>(
          (text, item) =>
            (item instanceof Regexp ? item : Regexp.literally(rubyText(item))).replace(text, true, () => ''),
          source,
        )
      : keep(source, (_, key) => !contains(listOf(items), key)),
  ),
  delete_at: pure(
    'Array $items, Variant[Integer, Pattern[/\\A\\d+\\z/]] $index',
    (items: Val[], index: bigint | string) =>
      Math.abs(Number(index) + 0.5) < items.length
        ? items.toSpliced(Number(index), 1)
        : fail(`delete_at(): the array has no index ${index}`),
  ),
  delete_regex: pure(`${COLLECTION}, $patterns`, (source: Val[] | Hash, patterns: Val) =>
    keep(source, (_, key) => !listOf(patterns).some((pattern) => matching(`\\A${rubyText(pattern)}\\z`)(key))),
  ),
  delete_undef_values: pure(COLLECTION, (source: Val[] | Hash) => keep(source, (value) => value !== null)),
  delete_values: pure('Hash $hash, $value', (hash: Hash, unwanted: Val) =>
    keep(hash, (value) => !equals(value, unwanted, true)),
  ),
  difference: pure('Array $a, Array $b', (a: Val[], b: Val[]) => a.filter((item) => !contains(b, item))),
  dig44: pure(`${COLLECTION}, Array $path, $default = undef`, digOr),
  grep: pure('Array $items, Variant[String, Regexp] $pattern', (items: Val[], pattern: Val) =>
    items.filter(matching(pattern)),
  ),
  has_key: pure('Hash $hash, $key', (hash: Hash, key: Val) => hash.has(key)),
  hash: pure('Array $items', (items: Val[]) => pairsToHash(flatten(items))),
  intersection: pure('Array $a, Array $b', (a: Val[], b: Val[]) => unique(a.filter((item) => contains(b, item)))),
  join_keys_to_values: pure('Hash $hash, String $separator', (hash: Hash, separator: string) =>
    hash.entries().flatMap(([key, value]) => listOf(value).map((item) => rubyText(key) + separator + rubyText(item))),
  ),
  member: pure('Array $items, Variant[String, Integer, Array[Any, 1]] $wanted', (items: Val[], wanted: Val) =>
    listOf(wanted).every((item) => contains(items, item)),
  ),
  merge: withOptionalLambda('*$hashes', merge),
  pick: pure(
    '*$values',
    (values: Val[]) => values.find(isGiven) ?? fail("pick() needs one value that is not undef or ''"),
  ),
  pick_default: pure('$first, *$rest', (first: Val, rest: Val[]) => {
    const values = [first, ...rest];
    return values.find(isGiven) ?? values.at(-1) ?? '';
  }),
  prefix: pure(`${COLLECTION}, Optional[String] $text = undef`, (source: Val[] | Hash, text: string | null) =>
    affix(source, (item) => (text ?? '') + item),
  ),
  range: pure('$first, $last = undef, Variant[Integer, String] $step = 1', range),
  reject: pure('Array $items, Variant[String, Regexp] $pattern', (items: Val[], pattern: Val) => {
    const matches = matching(pattern);
    return items.filter((item) => !matches(item));
  }),
  reverse: pure('Variant[Array, String] $items', (source: Val[] | string) =>
    Array.isArray(source) ? source.toReversed() : [...source].reverse().join(''),
  ),
  suffix: pure(`${COLLECTION}, Optional[String] $text = undef`, (source: Val[] | Hash, text: string | null) =>
    affix(source, (item) => item + (text ?? '')),
  ),
  union: pure('Array $first, Array *$rest', (first: Val[], rest: Val[][]) => unique(first.concat(...rest))),
  values_at: pure('Array $items, *$selectors', valuesAt),
  zip: pure('Array $a, Array $b, Boolean $flatten = false', (a: Val[], b: Val[], flat: boolean) => {
    const pairs = a.map((item, index) => [item, b[index] ?? null]);
    return flat ? flatten(pairs) : pairs;
  }),
};

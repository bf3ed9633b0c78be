import { fail } from '../../errors.ts';
import { checkLimit } from '../../limits.ts';
import { contains, join } from '../../values/collections.ts';
import { compare, equals } from '../../values/compare.ts';
import { dig } from '../../values/dig.ts';
import { inspect, rubyText } from '../../values/display.ts';
import { type Entry, flatten, Hash, isNumeric, isTruthy, unique, type Val } from '../../values/value.ts';
import { Range, raise } from '../objects.ts';
import {
  argument,
  blockOf,
  countArgument,
  type Invocation,
  listArgument,
  type Methods,
  section,
  textArgument,
  upTo,
} from './method.ts';

/** The test that an argument or a block makes; with neither, an item's own truth. */
function testOf({ args, block, send }: Invocation): (item: Val) => boolean {
  if (args.length > 0) return (item) => isTruthy(send(args[0] as Val, '===', [item]));
  return (item) => isTruthy(block ? block(item) : item);
}

/** With no block, a method gives the items, which stand in for Ruby's enumerator. */
function mapped(items: Val[], { block }: Invocation): Val[] {
  return block ? items.map((item) => block(item)) : items;
}

function sortedBy(items: Val[], call: Invocation): Val[] {
  const keyed = items.map((item): Entry => [blockOf(call)(item), item]);
  return keyed.sort(([a], [b]) => compare(a, b)).map(([, item]) => item);
}

function sorted(items: Val[], { block }: Invocation): Val[] {
  return items.toSorted((a, b) => {
    const result = block ? block(a, b) : compare(a, b);
    return isNumeric(result) ? Number(result) : fail('the block of a sort must give a number');
  });
}

function toHash(pairs: Val[]): Hash {
  return pairs.every((pair) => Array.isArray(pair) && pair.length === 2)
    ? new Hash(pairs as Entry[])
    : fail('cannot make a Hash of anything but pairs');
}

function replace(self: Val[], items: Val[]): Val[] {
  checkLimit('items', items.length);
  self.length = 0;
  for (const item of items) self.push(item);
  return self;
}

/** For arrays, ranges and hashes, whose items are pairs. */
export const ENUMERABLE: Methods<Val[]> = {
  'each each_pair each_entry': (items, call) => mapped(items, call) && items,
  reverse_each: (items, call) => mapped(items.toReversed(), call),
  each_with_index: (items, { block }) =>
    items.map((item, index) => (block ? block(item, BigInt(index)) : [item, BigInt(index)])),
  with_index: (items, call) =>
    items.map((item, index) => blockOf(call)(item, BigInt(index + countArgument(call, 0, 0n)))),
  each_with_object: (items, call) => items.map((item) => blockOf(call)(item, argument(call))) && argument(call),
  each_slice: (items, call) => {
    const size = Math.max(1, countArgument(call));
    return mapped(
      Array.from({ length: Math.ceil(items.length / size) }, (_, index) =>
        items.slice(index * size, (index + 1) * size),
      ),
      call,
    );
  },
  'map collect': mapped,
  'flat_map collect_concat': (items, call) => mapped(items, call).flat(),
  'select filter find_all': (items, call) => items.filter((item) => isTruthy(blockOf(call)(item))),
  reject: (items, call) => items.filter((item) => !isTruthy(blockOf(call)(item))),
  filter_map: (items, call) => mapped(items, call).filter(isTruthy),
  'take_while drop_while': (items, call) => {
    const end = items.findIndex((item) => !isTruthy(blockOf(call)(item)));
    const count = end < 0 ? items.length : end;
    return call.name === 'take_while' ? items.slice(0, count) : items.slice(count);
  },
  grep_v: (items, call) =>
    mapped(
      items.filter((item) => !testOf(call)(item)),
      call,
    ),
  grep: (items, call) => mapped(items.filter(testOf(call)), call),
  partition: (items, call) => {
    const results = items.map(testOf(call));
    return [true, false].map((wanted) => items.filter((_, index) => results[index] === wanted));
  },
  group_by: (items, call) => {
    const groups = new Hash();
    for (const [index, key] of mapped(items, call).entries())
      groups.set(key, [...((groups.get(key) ?? []) as Val[]), items[index] as Val]);
    return groups;
  },
  'find detect': (items, call) => items.find(testOf(call)) ?? null,
  'index find_index': (items, call) => {
    const index = items.findIndex(call.block ? testOf(call) : (item) => equals(item, argument(call), true));
    return index < 0 ? null : BigInt(index);
  },
  'any?': (items, call) => items.some(testOf(call)),
  'all?': (items, call) => items.every(testOf(call)),
  'none?': (items, call) => !items.some(testOf(call)),
  'include? member?': (items, call) => contains(items, argument(call)),
  count: (items, call) => {
    if (call.args.length > 0) return BigInt(items.filter((item) => equals(item, argument(call), true)).length);
    return BigInt((call.block ? items.filter(testOf(call)) : items).length);
  },
  'size length': (items) => BigInt(items.length),
  'empty?': (items) => items.length === 0,
  'first take': (items, call) => (call.args.length > 0 ? items.slice(0, countArgument(call)) : (items[0] ?? null)),
  last: (items, call) =>
    call.args.length > 0 ? items.slice(Math.max(0, items.length - countArgument(call))) : (items.at(-1) ?? null),
  drop: (items, call) => items.slice(countArgument(call)),
  sort: sorted,
  sort_by: sortedBy,
  min: upTo(0, (items, call) => sorted(items, call)[0] ?? null),
  max: upTo(0, (items, call) => sorted(items, call).at(-1) ?? null),
  min_by: upTo(0, (items, call) => sortedBy(items, call)[0] ?? null),
  max_by: upTo(0, (items, call) => sortedBy(items, call).at(-1) ?? null),
  sum: (items, call) => mapped(items, call).reduce((sum, item) => call.send(sum, '+', [item]), call.args[0] ?? 0n),
  'inject reduce': (items, call) => {
    const { args, block = (memo, item) => call.send(memo, rubyText(args.at(-1) ?? null), [item]) } = call;
    const all = [...args.slice(0, call.block ? 1 : -1), ...items];
    return all.length === 0 ? null : all.reduce((memo, item) => block(memo, item));
  },
  uniq: (items, { block }) => unique(items, block),
  zip: upTo(1, (items, call) => items.map((item, index) => [item, listArgument(call)[index] ?? null])),
  'to_a entries': (items) => items,
  to_h: (items, call) => toHash(mapped(items, call)),
};

export const ARRAY: Methods<Val[]> = {
  '[] slice at': (self, call) =>
    call.args.length > 1 || call.args[0] instanceof Range
      ? section(self, call)
      : (self.at(countArgument(call)) ?? null),
  '[]=': upTo(2, (self, call) => {
    const index = countArgument(call);
    checkLimit('items', index);
    while (self.length <= index) self.push(null);
    self.splice(index, 1, argument(call, 1));
    return argument(call, 1);
  }),
  '+': (self, call) => replace([], self.concat(listArgument(call))),
  '-': (self, call) => self.filter((item) => !contains(listArgument(call), item)),
  '&': (self, call) => unique(self.filter((item) => contains(listArgument(call), item))),
  '|': (self, call) => unique(self.concat(listArgument(call))),
  'join *': (self, call) => join(self, textArgument(call, 0, '')),
  '<< push append': (self, { args }) => {
    checkLimit('items', self.push(...args));
    return self;
  },
  'unshift prepend': (self, { args }) => replace(self, args.concat(self)),
  concat: upTo(1, (self, call) => replace(self, self.concat(listArgument(call)))),
  replace: (self, call) => replace(self, [...listArgument(call)]),
  shift: (self, call) => (call.args.length > 0 ? self.splice(0, countArgument(call)) : (self.shift() ?? null)),
  pop: (self, call) =>
    call.args.length > 0 ? self.splice(Math.max(0, self.length - countArgument(call))) : (self.pop() ?? null),
  delete: (self, call) =>
    self.length >
    replace(
      self,
      self.filter((item) => !equals(item, argument(call), true)),
    ).length
      ? argument(call)
      : null,
  flatten: (self, call) => {
    const depth = countArgument(call, 0, -1n);
    return depth < 0 ? flatten(self) : ((self as unknown[]).flat(depth) as Val[]);
  },
  delete_at: (self, call) =>
    self.at(countArgument(call)) === undefined ? null : (self.splice(countArgument(call), 1)[0] as Val),
  insert: (self, call) => {
    const index = countArgument(call);
    return replace(self, self.toSpliced(index < 0 ? self.length + index + 1 : index, 0, ...call.args.slice(1)));
  },
  product: (self, call) =>
    call.args.reduce<Val[][]>(
      (rows, argument) => {
        const items = listArgument({ ...call, args: [argument] });
        checkLimit('items', rows.length * items.length);
        return rows.flatMap((row) => items.map((item) => [...row, item]));
      },
      self.map((item) => [item]),
    ),
  transpose: (self) => {
    const [first = []] = self;
    if (!Array.isArray(first) || !self.every((row) => Array.isArray(row) && row.length === first.length))
      return fail('cannot transpose anything but arrays of one length');
    return first.map((_, index) => self.map((row) => (row as Val[])[index] as Val));
  },
  values_at: (self, call) => call.args.map((_, index) => self.at(countArgument(call, index)) ?? null),
  compact: (self) => self.filter((item) => item !== null),
  reverse: (self) => self.toReversed(),
  each_index: (self, call) =>
    mapped(
      self.map((_, index) => BigInt(index)),
      call,
    ),
  dig: (self, { args }) => dig(self, args) ?? null,
  'dup clone': (self) => [...self],
};

const hashArgument = (call: Invocation): Hash =>
  call.args[0] instanceof Hash ? call.args[0] : fail(`Ruby's ${call.name} needs a Hash`);

export const HASH: Methods<Hash> = {
  '[]': (self, call) => self.get(argument(call)) ?? null,
  '[]= store': (self, call) => self.set(argument(call), argument(call, 1)) && argument(call, 1),
  fetch: (self, call) => {
    const key = argument(call);
    if (self.has(key)) return self.get(key) as Val;
    if (call.block) return call.block(key);
    if (call.args.length > 1) return argument(call, 1);
    return raise(`the hash has no key ${inspect(key)}`, 'KeyError', 'IndexError');
  },
  dig: (self, { args }) => dig(self, args) ?? null,
  'key? has_key? include? member?': (self, call) => self.has(argument(call)),
  'value? has_value?': (self, call) => contains(self.values(), argument(call)),
  'keys each_key': (self, call) => mapped(self.keys(), call),
  'values each_value': (self, call) => mapped(self.values(), call),
  values_at: (self, { args }) => args.map((key) => self.get(key) ?? null),
  'select filter': (self, call) => new Hash(self.entries().filter((pair) => isTruthy(blockOf(call)(...pair)))),
  reject: (self, call) => new Hash(self.entries().filter((pair) => !isTruthy(blockOf(call)(...pair)))),
  compact: (self) => new Hash(self.entries().filter(([, value]) => value !== null)),
  transform_values: (self, call) => new Hash(self.entries().map(([key, value]) => [key, blockOf(call)(value)])),
  transform_keys: (self, call) => new Hash(self.entries().map(([key, value]) => [blockOf(call)(key), value])),
  slice: (self, { args }) => new Hash(args.filter((key) => self.has(key)).map((key) => [key, self.get(key) as Val])),
  except: (self, { args }) => new Hash(self.entries().filter(([key]) => !contains(args, key))),
  key: (self, call) => self.entries().find(([, value]) => equals(value, argument(call), true))?.[0] ?? null,
  invert: (self) => new Hash(self.entries().map(([key, value]) => [value, key])),
  merge: upTo(1, (self, call) => {
    const pairs = hashArgument(call).entries();
    return self.merge(
      new Hash(
        pairs.map(([key, value]) => [
          key,
          call.block && self.has(key) ? call.block(key, self.get(key) as Val, value) : value,
        ]),
      ),
    );
  }),
  replace: (self, call) => {
    const pairs = hashArgument(call).entries();
    for (const key of self.keys()) self.delete(key);
    for (const pair of pairs) self.set(...pair);
    return self;
  },
  delete: (self, call) => {
    const value = self.get(argument(call)) ?? null;
    self.delete(argument(call));
    return value;
  },
  'dup clone to_hash': (self) => new Hash(self.entries()),
};

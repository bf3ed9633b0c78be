import { fail } from '../../errors.ts';
import { callFunction, catching, Jump } from '../../evaluate/call.ts';
import type { Call, Closure } from '../../evaluate/scope.ts';
import { checkLimit } from '../../limits.ts';
import { itemsOf } from '../../values/collections.ts';
import { type Entry, Hash, isTruthy, Sequence, type Val } from '../../values/value.ts';
import { type Functions, pure, withLambda, withOptionalLambda } from '../define.ts';

/** Calls a lambda with each item, or with its index or key too if it takes two. Stops when `visit` says true. */
function iterate(source: Val, block: Closure, visit: (result: Val, item: Val, index: number) => unknown): void {
  const callBlock = (item: Val, index: number): Val => {
    if (block.arity < 2) return block.call(item);
    return source instanceof Hash ? block.call(...(item as Entry)) : block.call(BigInt(index), item);
  };
  catching(['break'], () => itemsOf(source).some((item, index) => visit(callBlock(item, index), item, index) === true));
}

/** The index of the first item for which a lambda's truth is `wanted`, or -1. */
export function findIndex(source: Val, block: Closure, wanted: boolean): number {
  let found = -1;
  iterate(source, block, (result, _item, index) => {
    if (isTruthy(result) === wanted) found = index;
    return found >= 0;
  });
  return found;
}

function groupBy(source: Val, block: Closure, keyOf: (result: Val) => Val): Hash {
  const groups = new Hash();
  iterate(source, block, (result, item) => {
    const key = keyOf(result);
    if (!groups.has(key)) groups.set(key, []);
    (groups.get(key) as Val[]).push(item);
  });
  return groups;
}

function visitOrDefer(items: Val[], block: Closure | undefined): Val {
  if (!block) return new Sequence(items);
  iterate(items, block, () => false);
  return null;
}

function jump(kind: Jump['kind'], value: Val): never {
  throw new Jump(kind, value);
}

/** A collection's items with their keys or indexes, or `undefined` for any other value. */
function childrenOf(value: Val): Entry[] | undefined {
  if (value instanceof Hash) return value.entries();
  return Array.isArray(value) ? value.map((item, index): Entry => [BigInt(index), item]) : undefined;
}

function walkTree(tree: Val, options: Hash): Entry[] {
  const include = (name: string): boolean => options.get(`include_${name}`) !== false;
  const breadthFirst = options.get('order') === 'breadth_first';
  const found: Entry[] = [];
  const todo: [path: Val[], value: Val][] = [[[], tree]];
  for (let next = todo.shift(); next; next = todo.shift()) {
    const [path, value] = next;
    const children = childrenOf(value);
    if (children ? include('containers') && (path.length > 0 || include('root')) : include('values'))
      checkLimit('items', found.push([path, value]));
    todo.splice(
      breadthFirst ? todo.length : 0,
      0,
      ...(children ?? []).map(([key, item]): [Val[], Val] => [[...path, key], item]),
    );
  }
  return found;
}

const ITEMS = 'Iterable $items';

export const ITERATION: Functions = {
  each: withLambda(ITEMS, (block, source: Val) => {
    iterate(source, block, () => false);
    return source;
  }),
  map: withLambda(ITEMS, (block, source: Val) => {
    const results: Val[] = [];
    iterate(source, block, (result) => results.push(result));
    return results;
  }),
  filter: withLambda(ITEMS, (block, source: Val) => {
    const kept = (groupBy(source, block, isTruthy).get(true) ?? []) as Entry[];
    return source instanceof Hash ? new Hash(kept) : kept;
  }),
  partition: withLambda('Collection $items', (block, source: Val) => {
    const groups = groupBy(source, block, isTruthy);
    return [groups.get(true) ?? [], groups.get(false) ?? []];
  }),
  group_by: withLambda('Collection $items', (block, source: Val) => groupBy(source, block, (result) => result)),
  any: withLambda(ITEMS, (block, source: Val) => findIndex(source, block, true) >= 0),
  all: withLambda(ITEMS, (block, source: Val) => findIndex(source, block, false) < 0),
  reduce: withLambda(`${ITEMS}, *$start`, (block, source: Val, start: Val[]) => {
    if (start.length > 1) fail('reduce() takes 1 to 2 arguments');
    let [memo = null, ...items] = start.concat(itemsOf(source));
    catching(['break'], () => {
      for (const item of items) memo = block.call(memo, item);
      return null;
    });
    return memo;
  }),
  slice: withOptionalLambda(`${ITEMS}, Integer[1] $size`, ({ block }: Call, source: Val, size: bigint) => {
    const [items, width] = [itemsOf(source), Number(size)];
    const slices = Array.from({ length: Math.ceil(items.length / width) }, (_, index) =>
      items.slice(index * width, (index + 1) * width),
    );
    if (!block) return slices;
    if (block.arity !== 1 && block.arity !== width) fail(`the lambda of slice() must take 1 or ${width} parameters`);
    const filler = source instanceof Hash ? [] : null;
    for (const slice of slices)
      block.call(...(block.arity === 1 ? [slice] : [...slice, ...Array<Val>(width - slice.length).fill(filler)]));
    return source;
  }),
  reverse_each: withOptionalLambda(ITEMS, ({ block }: Call, source: Val) =>
    visitOrDefer(itemsOf(source).toReversed(), block),
  ),
  step: withOptionalLambda(`${ITEMS}, Integer[1] $step`, ({ block }: Call, source: Val, step: bigint) =>
    visitOrDefer(
      itemsOf(source).filter((_, index) => index % Number(step) === 0),
      block,
    ),
  ),
  tree_each: withOptionalLambda(
    `Collection $tree, Struct[{Optional[order] => Enum[depth_first, breadth_first], Optional[include_root] => Boolean,
      Optional[include_containers] => Boolean, Optional[include_values] => Boolean}] $options = {}`,
    ({ block }: Call, tree: Val, options: Hash) => {
      const entries = walkTree(tree, options);
      if (!block) return new Sequence(entries);
      for (const [path, value] of entries) block.call(...(block.arity < 2 ? [value] : [path, value]));
      return tree;
    },
  ),
  with: withLambda('*$values', (block, values: Val[]) => block.call(...values)),
  // biome-ignore lint/suspicious/noThenProperty: it is the function's name, and this table is never awaited
  then: withLambda('$value', (block, value: Val) => (value === null ? null : block.call(value))),
  lest: withLambda('$value', (block, value: Val) => value ?? block.call()),
  call: withOptionalLambda(
    'Variant[String, Deferred] $function, *$arguments',
    (call: Call, target: string | { name: string; args: Val[] }, args: Val[]) =>
      typeof target === 'string'
        ? callFunction({ ...call, name: target }, args)
        : callFunction({ ...call, name: target.name }, target.args),
  ),
  break: pure('', () => jump('break', null)),
  next: pure('$value = undef', (value: Val) => jump('next', value)),
  return: pure('$value = undef', (value: Val) => jump('return', value)),
};

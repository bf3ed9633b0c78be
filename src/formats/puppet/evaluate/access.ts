import { fail } from '../errors.ts';
import { parameterize } from '../types/create.ts';
import { Reference, Type } from '../types/type.ts';
import { describeKind, flatten, Hash, type Val } from '../values/value.ts';
import type { Scope } from './scope.ts';

/** Evaluates `target[keys]`. */
export function access(target: Val, keys: Val[], scope: Scope): Val {
  if (target instanceof Hash) {
    if (keys.length === 1) return target.get(keys[0] as Val) ?? null;
    return keys.map((key) => target.get(key) ?? null).filter((value) => value !== null);
  }
  if (Array.isArray(target)) {
    const [start, count] = indexes(keys, 'an Array');
    return count === undefined ? (target.at(start) ?? null) : section(target, start, count);
  }
  if (typeof target === 'string') {
    const [start, count = 1] = indexes(keys, 'a String');
    return section([...target], start, count).join('');
  }
  if (target instanceof Reference && target.title !== undefined) {
    const resource =
      scope.compiler.resources.find(target) ?? fail(`cannot read an attribute of ${target}: it is not declared yet`);
    const values = flatten(keys).map((key) =>
      typeof key === 'string' ? resource.get(key) : fail("an attribute's name must be a String"),
    );
    return values.length === 1 ? (values[0] as Val) : values;
  }
  if (target instanceof Type) return parameterize(target, keys);
  return fail(`cannot use [] on ${describeKind(target)}`);
}

function indexes(keys: Val[], what: string): [start: number, count?: number] {
  const numbers = flatten(keys);
  if (numbers.length < 1 || numbers.length > 2) fail(`[] on ${what} takes an index, and perhaps a count`);
  return numbers.map((key) =>
    typeof key === 'bigint' ? Number(key) : fail(`an index of ${what} must be an Integer, not ${describeKind(key)}`),
  ) as [number];
}

/** A negative start counts from the end, and a negative count is where to stop. */
function section<T>(items: T[], start: number, count: number): T[] {
  const from = start < 0 ? items.length + start : start;
  const to = count < 0 ? items.length + count + 1 : from + count;
  return items.slice(Math.max(from, 0), Math.max(to, 0));
}

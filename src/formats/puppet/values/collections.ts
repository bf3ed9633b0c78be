// What the operators, the functions and ERB all do with arrays and hashes.
import { fail } from '../errors.ts';
import { checkLimit } from '../limits.ts';
import { Type } from '../types/type.ts';
import { equals } from './compare.ts';
import { rubyText } from './display.ts';
import { type Entry, flatten, Hash, Sequence, type Val } from './value.ts';

export function listOf(value: Val): Val[] {
  return Array.isArray(value) ? value : [value];
}

/** Whether `items` has `value`. As in Ruby, case matters. */
export function contains(items: Val[], value: Val): boolean {
  return items.some((item) => equals(item, value, true));
}

/** Reads `[[key, value], …]` or `[key, value, …]`. */
export function pairsToHash(items: Val[]): Hash {
  if (items.every((item) => Array.isArray(item) && item.length === 2)) return new Hash(items as Entry[]);
  if (items.length % 2 === 1) fail('cannot make a Hash of an Array with an odd number of items');
  return new Hash(
    Array.from({ length: items.length / 2 }, (_, index) => items.slice(2 * index, 2 * index + 2) as Entry),
  );
}

/** What iterating over an Iterable gives. A hash gives its pairs. */
export function itemsOf(value: Val): Val[] {
  if (Array.isArray(value)) return value;
  if (value instanceof Hash) return value.entries();
  if (value instanceof Sequence) return value.items;
  if (typeof value === 'string') return [...value];
  if (value instanceof Type && value.actual.name === 'Enum') return value.actual.values.filter((item) => item !== true);
  const [first, last] =
    value instanceof Type ? [BigInt(value.actual.min), BigInt(value.actual.max)] : [0n, (value as bigint) - 1n];
  checkLimit('items', last - first + 1n);
  return Array.from({ length: Number(last - first + 1n) }, (_, index) => first + BigInt(index));
}

export function join(items: Val[], separator: string): string {
  const text = flatten(items).map(rubyText).join(separator);
  checkLimit('characters', text.length);
  return text;
}

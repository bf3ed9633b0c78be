import { fail } from '../errors.ts';
import { describeKind, Hash, isNumeric, Rich, type Val } from './value.ts';

/** Lower-cases ASCII letters only, since Puppet's comparisons ignore the case of no others. */
export function foldCase(text: string): string {
  return text.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());
}

/** The language's `==`, or with `exact` Ruby's, to which case matters. */
export function equals(a: Val, b: Val, exact = false): boolean {
  if (a === b) return true;
  if (typeof a === 'string')
    return !exact && typeof b === 'string' && a.length === b.length && foldCase(a) === foldCase(b);
  if (isNumeric(a)) return isNumeric(b) && a <= b && a >= b;
  if (Array.isArray(a)) {
    return Array.isArray(b) && a.length === b.length && a.every((item, index) => equals(item, b[index] as Val, exact));
  }
  if (a instanceof Hash) {
    if (!(b instanceof Hash) || a.size !== b.size) return false;
    return a.entries().every(([key, value]) => b.has(key) && equals(value, b.get(key) as Val, exact));
  }
  return a instanceof Rich && b instanceof Rich && a.kind === b.kind && a.identity() === b.identity();
}

export function order<T extends string | number | bigint>(a: T, b: T): number {
  return a < b ? -1 : a > b ? 1 : 0;
}

/** Ruby's `<=>`: case matters, and arrays compare item by item. */
export function compare(a: Val, b: Val): number {
  if ((typeof a === 'string' && typeof b === 'string') || (isNumeric(a) && isNumeric(b))) return order(a, b);
  if (Array.isArray(a) && Array.isArray(b)) {
    for (let index = 0; index < Math.min(a.length, b.length); index++) {
      const result = compare(a[index] as Val, b[index] as Val);
      if (result !== 0) return result;
    }
    return order(a.length, b.length);
  }
  if (a instanceof Rich && b instanceof Rich && a.kind === b.kind && a.compare) return a.compare(b);
  return fail(`cannot compare ${describeKind(a)} with ${describeKind(b)}`);
}

/** The order for the language's `<`, `<=`, `>` and `>=`, which ignore case. */
export function compareLoosely(a: Val, b: Val): number {
  if (Array.isArray(a)) fail(`cannot compare an Array with ${describeKind(b)}`);
  return typeof a === 'string' && typeof b === 'string' ? order(foldCase(a), foldCase(b)) : compare(a, b);
}

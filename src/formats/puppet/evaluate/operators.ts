import { fail } from '../errors.ts';
import { checkLimit } from '../limits.ts';
import type { BinaryOperator } from '../syntax/ast.ts';
import { isAssignable } from '../types/assignable.ts';
import { isInstance } from '../types/instance.ts';
import { Type } from '../types/type.ts';
import { listOf, pairsToHash } from '../values/collections.ts';
import { compareLoosely, equals, foldCase } from '../values/compare.ts';
import { calculate, checkInteger, type Numeric, parseNumber } from '../values/numbers.ts';
import { Regexp } from '../values/rich/regexp.ts';
import { SemVer, SemVerRange } from '../values/rich/semver.ts';
import { calculateTime, Time, Timespan } from '../values/rich/time.ts';
import { DEFAULT, describeKind, Hash, isNumeric, type Val } from '../values/value.ts';
import type { Scope } from './scope.ts';

export function operate(operator: Exclude<BinaryOperator, 'and' | 'or'>, a: Val, b: Val, scope: Scope): Val {
  switch (operator) {
    case '==':
      return areEqual(a, b);
    case '!=':
      return !areEqual(a, b);
    case '<':
    case '<=':
    case '>':
    case '>=':
      if (a instanceof Type && b instanceof Type) {
        const [lesser, greater] = operator[0] === '<' ? [a, b] : [b, a];
        return isAssignable(greater, lesser) && (operator.length === 2 || !isAssignable(lesser, greater));
      }
      return operator.includes('<=>'.charAt(compareLoosely(...comparable(a, b)) + 1));
    case '=~':
      return matches(a, b, scope);
    case '!~':
      return !matches(a, b, scope);
    case 'in':
      return isIn(a, b, scope);
    default:
      if (Array.isArray(a)) return arrayOperation(operator, a, b);
      return a instanceof Hash ? hashOperation(operator, a, b) : arithmetic(operator, a, b);
  }
}

function areEqual(a: Val, b: Val): boolean {
  return a instanceof Type && b instanceof Type
    ? isAssignable(a, b) && isAssignable(b, a)
    : equals(...comparable(a, b));
}

/** Prepares two values for comparison. A time that is compared with a number counts as its seconds. */
function comparable(a: Val, b: Val): [Val, Val] {
  return [a instanceof Time && isNumeric(b) ? a.seconds : a, b instanceof Time && isNumeric(a) ? b.seconds : b];
}

function capture(pattern: Regexp, value: Val, scope: Scope): boolean {
  const match = typeof value === 'string' ? pattern.match(value) : undefined;
  if (match) scope.captures = match.captures;
  return match !== undefined;
}

function inRange(value: Val, range: SemVerRange): boolean {
  const version = typeof value === 'string' && /^\d+\.\d+\.\d+([-+]|$)/.test(value) ? new SemVer(value) : value;
  return version instanceof SemVer && range.includes(version);
}

function matches(value: Val, pattern: Val, scope: Scope): boolean {
  if (pattern instanceof Type) return isInstance(pattern, value);
  if (pattern instanceof SemVerRange) return inRange(value, pattern);
  const regexp = typeof pattern === 'string' ? new Regexp(pattern) : pattern;
  if (!(regexp instanceof Regexp))
    fail(`cannot match against ${describeKind(pattern)}: use a regular expression or a type`);
  if (typeof value !== 'string')
    fail(`cannot match ${describeKind(value)} against a regular expression: it must be a String`);
  return capture(regexp, value, scope);
}

/** Whether an option of a `case` or a selector takes this value. */
export function matchesOption(value: Val, option: Val, scope: Scope): boolean {
  if (option instanceof Regexp) return capture(option, value, scope);
  if (option instanceof Type) return isInstance(option, value);
  if (option instanceof SemVerRange) return inRange(value, option);
  if (Array.isArray(option)) {
    return (
      Array.isArray(value) &&
      value.length === option.length &&
      option.every((item, index) => matchesOption(value[index] as Val, item, scope))
    );
  }
  if (option instanceof Hash) {
    return (
      value instanceof Hash &&
      option.entries().every(([key, item]) => matchesOption(value.get(key) ?? null, item, scope))
    );
  }
  return option === DEFAULT || equals(value, option);
}

function isIn(needle: Val, haystack: Val, scope: Scope): boolean {
  if (haystack instanceof SemVerRange) return inRange(needle, haystack);
  if (typeof haystack === 'string') {
    if (needle instanceof Regexp) return capture(needle, haystack, scope);
    return typeof needle === 'string' && foldCase(haystack).includes(foldCase(needle));
  }
  // Look the key up first: `$facts` then refuses a fact that billet cannot gather, which its list of keys would just
  // omit.
  if (haystack instanceof Hash && typeof needle === 'string' && haystack.has(needle)) return true;
  const items = haystack instanceof Hash ? haystack.keys() : haystack;
  if (!Array.isArray(items)) return false;
  const isPattern = needle instanceof Regexp || needle instanceof Type;
  return items.some((item) => (isPattern ? matchesOption(item, needle, scope) : equals(item, needle)));
}

function arrayOperation(operator: string, array: Val[], other: Val): Val[] {
  let items = [other];
  if (operator !== '<<') items = other instanceof Hash ? other.entries() : listOf(other);
  if (operator === '-') {
    // Here case matters, but 1.0 is 1.
    const key = (item: Val): Val => (Number.isInteger(item) ? BigInt(item as number) : item);
    const unwanted = new Hash(items.map((item) => [key(item), true]));
    return array.filter((item) => !unwanted.has(key(item)));
  }
  if (operator !== '+' && operator !== '<<') fail(`cannot apply "${operator}" to an Array`);
  checkLimit('items', array.length + items.length);
  return array.concat(items);
}

function hashOperation(operator: string, hash: Hash, other: Val): Hash {
  if (operator === '-') {
    const rest = new Hash(hash.entries());
    for (const key of other instanceof Hash ? other.keys() : listOf(other)) rest.delete(key);
    return rest;
  }
  const addition = Array.isArray(other) ? pairsToHash(other) : other;
  if (operator !== '+' || !(addition instanceof Hash))
    fail(`cannot apply "${operator}" to a Hash and ${describeKind(other)}`);
  return hash.merge(addition);
}

function toNumber(value: Val, operator: string): Numeric {
  const number = typeof value === 'string' ? parseNumber(value) : value;
  if (isNumeric(number)) return number;
  const hint = typeof value === 'string' && operator === '+' ? '; to join strings, interpolate them' : '';
  return fail(
    `cannot apply "${operator}" to ${typeof value === 'string' ? 'a String that is not a number' : describeKind(value)}${hint}`,
  );
}

export function negate(value: Val): Val {
  if (value instanceof Timespan) return new Timespan(-value.nanoseconds);
  const number = toNumber(value, '-');
  return typeof number === 'bigint' ? checkInteger(-number) : -number;
}

function arithmetic(operator: '+' | '-' | '*' | '/' | '%' | '<<' | '>>', left: Val, right: Val): Val {
  if (left instanceof Time || right instanceof Time) {
    return (
      calculateTime(operator, left, right) ??
      fail(`cannot apply "${operator}" to ${describeKind(left)} and ${describeKind(right)}`)
    );
  }
  const [a, b] = [toNumber(left, operator), toNumber(right, operator)];
  if (operator === '<<' || operator === '>>' || operator === '%') {
    if (typeof a !== 'bigint' || typeof b !== 'bigint') fail(`cannot apply "${operator}" to a Float`);
    // Shifting further than this gives the same result, or the same overflow.
    const places = b > 64n ? 64n : b < -64n ? -64n : b;
    if (operator !== '%') return checkInteger(operator === '<<' ? a << places : a >> places);
  }
  const result = calculate(operator as '+', a, b);
  if (typeof result === 'bigint') return checkInteger(result);
  return Number.isFinite(result)
    ? result
    : fail(Number(b) === 0 ? 'cannot divide by zero' : 'the result is too large for a Float');
}

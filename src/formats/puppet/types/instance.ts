import { literal } from '../values/display.ts';
import type { Numeric } from '../values/numbers.ts';
import type { Regexp } from '../values/rich/regexp.ts';
import type { SemVer, SemVerRange } from '../values/rich/semver.ts';
import { describeKind, Hash, identityOf, isNumeric, kindOf, Sensitive, Sequence, type Val } from '../values/value.ts';
import { isAssignable, SCALAR_DATA, SCALARS, tupleBounds } from './assignable.ts';
import { ANY, Type } from './type.ts';

const within = ({ min, max }: Pick<Type, 'min' | 'max'>, value: Numeric): boolean => !(value < min || value > max);

export function isInstance(written: Type, value: Val): boolean {
  const type = written.actual;
  const first = type.of[0] ?? ANY;
  switch (type.name) {
    case 'Any':
      return true;
    case 'String':
      if (typeof value !== 'string') return false;
      return type.values.length > 0
        ? type.values[0] === value
        : type.shown.length === 0 || within(type, [...value].length);
    case 'Integer':
    case 'Float':
      return kindOf(value) === type.name && within(type, value as Numeric);
    case 'Numeric':
      return isNumeric(value) && within(type, value);
    case 'Optional':
      return value === null || isInstance(first, value);
    case 'NotUndef':
      return value !== null && isInstance(first, value);
    case 'Variant':
      return type.of.some((option) => option.actual !== type && isInstance(option, value));
    case 'Enum':
      if (typeof value !== 'string') return false;
      return type.values.length === 0 || type.values.includes(type.values.includes(true) ? value.toLowerCase() : value);
    case 'Pattern':
      return (
        typeof value === 'string' &&
        (type.values.length === 0 || type.values.some((pattern) => (pattern as Regexp).match(value)))
      );
    case 'Array':
      return Array.isArray(value) && within(type, value.length) && value.every((item) => isInstance(first, item));
    case 'Tuple':
      return (
        Array.isArray(value) &&
        within(tupleBounds(type), value.length) &&
        value.every((item, index) => isInstance(elementType(type, index), item))
      );
    case 'Hash':
      if (!(value instanceof Hash)) return false;
      if (type.shown.length === 0) return true;
      return (
        within(type, value.size) &&
        value.entries().every(([key, item]) => isInstance(first, key) && isInstance(type.of[1] ?? ANY, item))
      );
    case 'Struct':
      return value instanceof Hash && (type.shown.length === 0 || structMismatch(type, value) === undefined);
    case 'Collection':
      return Array.isArray(value) ? within(type, value.length) : value instanceof Hash && within(type, value.size);
    case 'Scalar':
      return SCALARS.includes(kindOf(value));
    case 'ScalarData':
      return SCALAR_DATA.includes(kindOf(value));
    case 'Type':
      return value instanceof Type && isAssignable(first, value);
    case 'Sensitive':
      return value instanceof Sensitive && isInstance(first, value.value);
    case 'Iterable':
      return isIterable(value);
    case 'SemVer':
      return (
        kindOf(value) === 'SemVer' &&
        (type.values.length === 0 || type.values.some((range) => (range as SemVerRange).includes(value as SemVer)))
      );
    default:
      return kindOf(value) === type.name && type.values.every((only) => identityOf(only) === identityOf(value));
  }
}

function isIterable(value: Val): boolean {
  if (value instanceof Type) {
    const { name, min, max } = value.actual;
    return name === 'Enum' || (name === 'Integer' && min !== -Infinity && max !== Infinity);
  }
  if (typeof value === 'bigint') return value >= 0n;
  return typeof value === 'string' || Array.isArray(value) || value instanceof Hash || value instanceof Sequence;
}

function elementType({ of }: Type, index: number): Type {
  return of[index] ?? of.at(-1) ?? ANY;
}

function structMismatch({ members }: Type, hash: Hash): string | undefined {
  for (const { key, type, optional } of members) {
    const item = hash.get(key);
    if (item === undefined && !optional) return `needs the key '${key}'`;
    if (item !== undefined && !isInstance(type, item)) return `entry '${key}' ${describeMismatch(type, item)}`;
  }
  const extra = hash.keys().find((key) => !members.some((member) => member.key === key));
  return extra === undefined ? undefined : `has the unknown key ${literal(extra)}`;
}

/** Says why a value is not of a type, pointing inside it where that helps: "index 1 expects String, not an Integer". */
export function describeMismatch(written: Type, value: Val): string {
  const type = written.actual;
  const [first = ANY, second = ANY] = type.of;
  if (type.name === 'Optional' && (Array.isArray(value) || value instanceof Hash))
    return describeMismatch(first, value);
  if (Array.isArray(value) && (type.name === 'Array' || type.name === 'Tuple')) {
    const index = value.findIndex((item, at) => !isInstance(elementType(type, at), item));
    if (index >= 0) return `index ${index} ${describeMismatch(elementType(type, index), value[index] as Val)}`;
    return `expects ${written.label}, not an Array of size ${value.length}`;
  }
  if (value instanceof Hash && type.name === 'Struct') return structMismatch(type, value) as string;
  if (value instanceof Hash && type.name === 'Hash') {
    const entry = value.entries().find(([, item]) => !isInstance(second, item));
    if (entry) return `entry ${literal(entry[0])} ${describeMismatch(second, entry[1])}`;
  }
  // A string is shown only against a list of choices: elsewhere it may be a password.
  const shown = isNumeric(value) || (typeof value === 'string' && (type.name === 'Enum' || first.name === 'Enum'));
  if (shown) return `expects ${written.label}, not ${literal(value)}`;
  return `expects ${written.label}, not ${value === '' ? 'an empty String' : describeKind(value)}`;
}

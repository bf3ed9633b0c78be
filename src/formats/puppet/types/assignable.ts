import type { Regexp } from '../values/rich/regexp.ts';
import { identityOf } from '../values/value.ts';
import { Alias, ANY, compose, enumOf, Reference, Type } from './type.ts';

export const SCALAR_DATA = ['String', 'Enum', 'Pattern', 'Integer', 'Float', 'Numeric', 'Boolean', 'ScalarData'];
export const SCALARS = [...SCALAR_DATA, 'Regexp', 'SemVer', 'Timespan', 'Timestamp', 'Scalar'];
const COLLECTIONS = ['Array', 'Tuple', 'Hash', 'Struct', 'Collection'];
const UNDEF = new Type('Undef');

type Bounds = Pick<Type, 'min' | 'max'>;

export function tupleBounds(type: Type): Bounds {
  return type.shown.length > type.of.length || type.of.length === 0
    ? type
    : { min: type.of.length, max: type.of.length };
}

function sizeBounds(type: Type): Bounds {
  if (type.name === 'Struct')
    return { min: type.members.filter(({ optional }) => !optional).length, max: type.members.length };
  const { min, max } = type.name === 'Tuple' ? tupleBounds(type) : type;
  return { min: Math.max(Number(min), 0), max };
}

const covers = (outer: Bounds, inner: Bounds): boolean => outer.min <= inner.min && outer.max >= inner.max;

/** Whether every value of `from` is also one of `to`. `assumed` holds the aliases being compared, which may recur. */
export function isAssignable(to: Type, from: Type, assumed: string[] = []): boolean {
  if (to instanceof Alias || from instanceof Alias) {
    const pair = `${to.label} ${from.label}`;
    return assumed.includes(pair) || isAssignable(to.actual, from.actual, [...assumed, pair]);
  }
  const fits = (outer: Type = ANY, inner: Type = ANY): boolean => isAssignable(outer, inner, assumed);
  if (to === from || to.name === 'Any') return true;
  if (from.name === 'Variant') return from.of.every((option) => fits(to, option));
  if (from.name === 'Optional') return fits(to, UNDEF) && fits(to, from.of[0]);
  if (from.name === 'NotUndef' && to.name !== 'NotUndef') return fits(to, from.of[0]);
  if (from.name === 'Enum' && from.values.length > 1 && to.name === 'Variant') {
    return from.values.every((value) => fits(to, enumOf(String(value))));
  }
  const strings = from.name === 'Enum' || from.name === 'String' ? from.values.map(String) : [];
  const sized = (): boolean => covers(sizeBounds(to), sizeBounds(from));
  switch (to.name) {
    case 'Variant':
      return to.of.some((option) => fits(option, from));
    case 'Optional':
      return from.name === 'Undef' || fits(to.of[0], from);
    case 'NotUndef':
      return from.name === 'NotUndef' ? fits(to.of[0], from.of[0]) : !fits(from, UNDEF) && fits(to.of[0], from);
    case 'Scalar':
      return SCALARS.includes(from.name);
    case 'ScalarData':
      return SCALAR_DATA.includes(from.name);
    case 'Numeric':
      return ['Integer', 'Float', 'Numeric'].includes(from.name) && covers(to, from);
    case 'String':
      if (to.values.length > 0) return strings.length === 1 && strings[0] === to.values[0];
      if (strings.length > 0) return strings.every(({ length }) => covers(to, { min: length, max: length }));
      return ['String', 'Enum', 'Pattern'].includes(from.name) && sized();
    case 'Enum':
    case 'Pattern':
      if (to.values.length === 0) return ['String', 'Enum', 'Pattern'].includes(from.name);
      if (strings.length === 0) return from.name === to.name && hasValues(to, from);
      return strings.every((text) =>
        to.values.some((item) => (to.name === 'Enum' ? item === text : (item as Regexp).match(text))),
      );
    case 'Collection':
      return COLLECTIONS.includes(from.name) && sized();
    case 'Iterable':
      return [...COLLECTIONS, 'String', 'Iterator', 'Iterable'].includes(from.name);
    case 'Array':
    case 'Tuple': {
      if ((from.name !== 'Array' && from.name !== 'Tuple') || !sized()) return false;
      const length = from.max === 0n ? 0 : Math.max(to.of.length, from.of.length, 1);
      return Array.from({ length }).every((_, index) =>
        fits(to.of[index] ?? to.of.at(-1), from.of[index] ?? from.of.at(-1)),
      );
    }
    case 'Hash':
      if (from.name === 'Struct')
        return sized() && from.members.every(({ key, type }) => fits(to.of[0], enumOf(key)) && fits(to.of[1], type));
      return (
        from.name === 'Hash' &&
        sized() &&
        (from.max === 0n || (fits(to.of[0], from.of[0]) && fits(to.of[1], from.of[1])))
      );
    case 'Struct':
      if (from.name !== 'Struct' || !from.members.every(({ key }) => to.members.some((member) => member.key === key)))
        return false;
      return to.members.every(({ key, type, optional }) => {
        const other = from.members.find((member) => member.key === key);
        return other ? (optional || !other.optional) && fits(type, other.type) : optional;
      });
    case 'CatalogEntry':
      return from instanceof Reference || from.name === to.name;
    case 'Resource':
      return to instanceof Reference && from instanceof Reference && refersTo(to, from);
    default:
      if (from.name !== to.name || !covers(to, from)) return false;
      return (
        (to.values.length === 0 || hasValues(to, from)) &&
        (to.of.length === 0 || fits(compose('Variant', ...to.of), from.of[0]))
      );
  }
}

function hasValues(to: Type, from: Type): boolean {
  const known = to.values.map(identityOf);
  return from.values.length > 0 && from.values.every((value) => known.includes(identityOf(value)));
}

function refersTo(to: Reference, from: Reference): boolean {
  if (to.type === '') return from.type !== 'class';
  return to.type === from.type && (to.title === undefined || to.title === from.title);
}

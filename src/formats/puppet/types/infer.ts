import { order } from '../values/compare.ts';
import { Regexp } from '../values/rich/regexp.ts';
import { Hash, isNumeric, kindOf, Sensitive, type Val } from '../values/value.ts';
import { isAssignable } from './assignable.ts';
import { named, parameterize, struct } from './create.ts';
import { ANY, compose, enumOf, Type } from './type.ts';

export type Fidelity = 'detailed' | 'reduced' | 'generalized';

const make = (name: string, ...args: Val[]): Type => parameterize(named(name), args) as Type;

/** The type of a value, as `type()` gives it. */
export function typeOf(value: Val, fidelity: Fidelity): Type {
  const inner = (item: Val): Type => typeOf(item, fidelity);
  const general = fidelity === 'generalized';
  const size = (count: number): Val[] => (general ? [] : [BigInt(count), BigInt(count)]);
  if (Array.isArray(value) && value.length > 0) {
    if (fidelity === 'detailed') return make('Tuple', ...value.map(inner));
    return make('Array', common(value.map(inner)), ...size(value.length));
  }
  if (value instanceof Hash && value.size > 0) {
    if (fidelity === 'detailed' && value.keys().every((key) => typeof key === 'string' && key !== '')) {
      return struct(new Hash(value.entries().map(([key, item]) => [key, inner(item)])));
    }
    return make('Hash', common(value.keys().map(inner)), common(value.values().map(inner)), ...size(value.size));
  }
  if (value instanceof Type) return compose('Type', value);
  if (value instanceof Sensitive) return compose('Sensitive', typeOf(value.value, 'generalized'));
  const kind = kindOf(value);
  if (general) return named(kind);
  if (typeof value === 'string') return new Type(kind, { values: [value], min: value.length, max: value.length });
  if (isNumeric(value)) return make(kind, value, value);
  if (kind === 'Array' || kind === 'Hash') return make(kind, 0n, 0n);
  return typeof value === 'boolean' || value instanceof Regexp ? make(kind, value) : named(kind);
}

function common(types: Type[]): Type {
  return types.reduce((a, b) => {
    if (isAssignable(a, b)) return a;
    if (isAssignable(b, a)) return b;
    if (a.name === b.name && (a.name === 'Integer' || a.name === 'Float')) {
      const ends = [a.min, a.max, b.min, b.max].sort(order);
      return make(a.name, ends[0] as Val, ends[3] as Val);
    }
    const strings = [a, b].every(({ name }) => name === 'String' || name === 'Enum');
    if (strings) return enumOf(...(a.values.concat(b.values) as string[]));
    if (a.name === b.name && (a.name === 'Array' || a.name === 'Hash')) {
      return compose(a.name, ...a.of.map((type, index) => common([type, b.of[index] ?? type])));
    }
    const wider = ['Numeric', 'ScalarData', 'Scalar', 'Data', 'RichData'].map(named);
    return wider.find((type) => isAssignable(type, a) && isAssignable(type, b)) ?? ANY;
  });
}

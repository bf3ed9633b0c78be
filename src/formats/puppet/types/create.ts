import { fail, refuse } from '../errors.ts';
import { display, literal, quote } from '../values/display.ts';
import type { Numeric } from '../values/numbers.ts';
import { Regexp } from '../values/rich/regexp.ts';
import { SemVerRange } from '../values/rich/semver.ts';
import { DEFAULT, describeKind, flatten, Hash, isNumeric, type Val } from '../values/value.ts';
import { isInstance } from './instance.ts';
import { Alias, compose, type Details, enumOf, type Member, normalizeName, Reference, Type } from './type.ts';

const NAMES =
  `Any Array Binary Boolean Callable CatalogEntry Collection Default Deferred Enum Float Hash Integer Iterable
  Iterator NotUndef Numeric Optional Pattern Regexp Scalar ScalarData SemVer SemVerRange Sensitive String Struct Timespan
  Timestamp Tuple Type Undef Variant`.split(/\s+/);
const UNSUPPORTED = new Set(['error', 'init', 'object', 'runtime', 'typeset', 'uri']);

function recursive(name: string, leaves: string, keys: string): Type {
  const types = (names: string): Type[] => names.split(' ').map(named);
  const self: Type = new Alias(name, () =>
    compose(
      'Variant',
      ...types(leaves),
      compose('Array', self),
      compose('Hash', compose('Variant', ...types(keys)), self),
    ),
  );
  return self;
}

const BUILT_IN = new Map<string, Type>(
  [
    ...NAMES.map((name) => new Type(name)),
    recursive('Data', 'ScalarData Undef', 'String'),
    recursive('RichData', 'Scalar SemVerRange Binary Sensitive Type Deferred Default Undef', 'String Numeric'),
  ].map((type) => [type.name.toLowerCase(), type]),
)
  .set('resource', new Reference(''))
  .set('class', new Reference('class'));

export function builtInType(name: string): Type | undefined {
  const key = name.toLowerCase();
  if (UNSUPPORTED.has(key)) refuse(`the type ${name}`, 'use a String or a Struct');
  return BUILT_IN.get(key);
}

export function named(name: string): Type {
  return BUILT_IN.get(name.toLowerCase()) as Type;
}

/** Evaluates `Type[…]`. Several titles give an array of references. */
export function parameterize(base: Type, args: Val[]): Val {
  if (base instanceof Reference) return reference(base, args);
  if (base instanceof Alias || base.shown.length > 0) fail(`${base.label} cannot be given parameters`);
  const { name } = base;
  const wrong = (wanted: string): never => fail(`${name}[…] takes ${wanted}, not ${args.map(describeKind).join(', ')}`);
  const types = (items: Val[], wanted: string): Type[] =>
    items.map((item) => (item instanceof Type ? item : wrong(wanted)));
  const sized = (count: number, wanted: string): Type => {
    const of = types(args.slice(0, count), wanted);
    if (of.length < count) wrong(wanted);
    const range = bounds(name, args.slice(count), 'size');
    const inner =
      of.length > 0 && of.every((type) => type.name === 'Any') && name !== 'Tuple' && !range.shown?.length ? [] : of;
    return new Type(name, { ...range, of, shown: [...inner.map(({ label }) => label), ...(range.shown ?? [])] });
  };
  switch (name) {
    case 'Integer':
    case 'Float':
    case 'Numeric':
      return new Type(name, bounds(name, args, name));
    case 'String':
    case 'Collection':
      return sized(0, 'a least and a greatest size');
    case 'Array':
      return sized(args[0] instanceof Type ? 1 : 0, 'a type and sizes');
    case 'Hash':
      return sized(args[0] instanceof Type ? 2 : 0, 'a type for keys, a type for values, and sizes');
    case 'Tuple':
    case 'Callable':
      return sized(args.filter((arg) => arg instanceof Type).length, 'types and sizes');
    case 'Variant': {
      const of = [...new Map(types(flatten(args), 'types').map((type) => [type.label, type])).values()];
      return of.length === 1 ? (of[0] as Type) : compose(name, ...of);
    }
    case 'Optional':
    case 'NotUndef':
    case 'Type':
    case 'Sensitive':
    case 'Iterable':
    case 'Iterator': {
      const [only] = args;
      if (args.length > 1) wrong('one type');
      if (typeof only === 'string') return new Type(name, { of: [enumOf(only)], shown: [quote(only)] });
      return only === named('Any') ? base : compose(name, ...types(args, 'one type'));
    }
    case 'Enum': {
      const items = flatten(args);
      const ignoreCase = typeof items.at(-1) === 'boolean' && items.pop();
      const strings = items.map((item) => (typeof item === 'string' ? item : wrong('strings')));
      if (!ignoreCase) return enumOf(...strings);
      const { values, shown } = enumOf(...strings.map((item) => item.toLowerCase()));
      return new Type(name, { values: [...values, true], shown: [...shown, 'true'] });
    }
    case 'Pattern':
    case 'Regexp': {
      const values = flatten(args).flatMap((item) => {
        if (item instanceof Type && ['Pattern', 'Regexp'].includes(item.actual.name)) return item.actual.values;
        if (item instanceof Regexp) return item;
        return typeof item === 'string' ? new Regexp(item) : wrong('regular expressions');
      });
      return new Type(name, { values, shown: values.map(display) });
    }
    case 'Boolean':
      return args.length === 1 && typeof args[0] === 'boolean'
        ? new Type(name, { values: args, shown: args.map(display) })
        : wrong('true or false');
    case 'SemVer': {
      const values = args.map((arg) => {
        if (arg instanceof SemVerRange) return arg;
        return typeof arg === 'string' ? new SemVerRange(arg) : wrong('ranges');
      });
      return new Type(name, { values, shown: values.map((range) => quote(String(range))) });
    }
    case 'Struct':
      return args.length === 1 && args[0] instanceof Hash ? struct(args[0]) : wrong('one hash');
    case 'Timestamp':
    case 'Timespan':
      return refuse(`bounds on ${name}`, 'compare the values instead');
    default:
      return fail(`${name} cannot be given parameters`);
  }
}

function bounds(name: string, args: Val[], of: string): Details {
  const [inner] = args;
  if (of === 'size' && inner instanceof Type && inner.name === 'Integer') return inner;
  const whole = of === 'size' || of === 'Integer';
  if (args.length > 2) fail(`${name}[…] takes at most two bounds`);
  const [min = -Infinity, max = Infinity] = args.map((arg): Numeric | undefined => {
    if (arg === DEFAULT) return undefined;
    if (typeof arg === 'bigint' || (!whole && isNumeric(arg))) return of === 'Float' ? Number(arg) : arg;
    return fail(
      `a bound of ${name}[…] must be ${whole ? 'an Integer' : 'a number'} or default, not ${describeKind(arg)}`,
    );
  });
  if (min > max) fail(`the bounds of ${name}[${min}, ${max}] are the wrong way round`);
  if (min === -Infinity && max === Infinity) return { min, max, shown: [] };
  const noMinimum = of === 'size' ? '0' : 'default';
  const low = min === -Infinity ? noMinimum : display(min);
  return { min, max, shown: max === Infinity ? [low] : [low, display(max)] };
}

export function struct(hash: Hash): Type {
  const members = hash.entries().map(([key, type]): Member => {
    if (!(type instanceof Type)) return fail(`each value in Struct[…] must be a type, not ${describeKind(type)}`);
    // `optional` is computed lazily, since computing it now would resolve an alias that is still being defined.
    if (typeof key === 'string')
      return {
        key,
        type,
        get optional(): boolean {
          return isInstance(type, null);
        },
      };
    const [name] = key instanceof Type ? (key.of[0] ?? key).values : [];
    if (typeof name !== 'string') fail('each key in Struct[…] must be a string, Optional[string] or NotUndef[string]');
    return { key: name, type, optional: (key as Type).name === 'Optional' };
  });
  const pairs = hash.entries().map(([key, type]) => `${literal(key)} => ${(type as Type).label}`);
  return new Type('Struct', { members, shown: [`{${pairs.join(', ')}}`] });
}

function reference(base: Reference, args: Val[]): Val {
  if (base.type === '') {
    const [first = null, ...titles] = args;
    if (!(first instanceof Reference) && typeof first !== 'string') {
      fail(`Resource[…] takes the name of a type, not ${describeKind(first)}`);
    }
    const type = first instanceof Reference ? first.type : normalizeName(first);
    return titles.length === 0 ? new Reference(type) : reference(new Reference(type), titles);
  }
  const references = flatten(args).map((title) => {
    if (base.type === 'class' && title instanceof Reference) return new Reference('class', title.title ?? title.type);
    return typeof title === 'string'
      ? new Reference(base.type, title)
      : fail(`the title in ${base.label}[…] must be a String, not ${describeKind(title)}`);
  });
  return args.length === 1 && !Array.isArray(args[0]) ? (references[0] as Reference) : references;
}

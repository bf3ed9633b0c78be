// `new`, also written `Type(value)`.
import { own } from '../../../model/value.ts';
import { fail, refuse } from '../errors.ts';
import { itemsOf, pairsToHash } from '../values/collections.ts';
import { display, literal } from '../values/display.ts';
import { absolute, checkInteger, type Numeric, parseNumber, truncate } from '../values/numbers.ts';
import { Regexp } from '../values/rich/regexp.ts';
import { SemVer, SemVerRange } from '../values/rich/semver.ts';
import { nanoseconds, Time, Timespan, Timestamp } from '../values/rich/time.ts';
import { Binary, DEFAULT, Deferred, describeKind, Hash, isNumeric, Sensitive, type Val } from '../values/value.ts';
import { named } from './create.ts';
import { describeMismatch, isInstance } from './instance.ts';
import { toText } from './to-text.ts';
import type { Type } from './type.ts';

/** Converts a value, or returns undefined if it cannot. */
type Converter = (value: Val, rest: Val[]) => Val | undefined;

function toInteger(text: string, radix: Val): bigint | undefined {
  const [, sign, prefix = '', digits = ''] =
    /^\s*([-+]?)\s*(0[xX](?=.)|0[bB](?=.)|0(?=\d))?([\da-fA-F]+)$/.exec(text) ?? [];
  const implied = { '0x': 16, '0b': 2, '0': 8 }[prefix.toLowerCase()] ?? 10;
  const base = typeof radix === 'bigint' ? Number(radix) : implied;
  const marker = { 2: '0b', 8: '0o', 10: '', 16: '0x' }[base] ?? fail('a radix must be 2, 8, 10 or 16');
  const all = base === implied ? digits : prefix + digits;
  if (!all || [...all].some((digit) => !(parseInt(digit, 36) < base))) return undefined;
  return (sign === '-' ? -1n : 1n) * BigInt(marker + all);
}

function toNumeric(value: Val): Numeric | undefined {
  if (typeof value === 'string') return toInteger(value, DEFAULT) ?? parseNumber(value.replace(/e\+/i, 'e'));
  if (typeof value === 'boolean') return BigInt(value);
  if (value instanceof Time) return value.seconds;
  return isNumeric(value) ? value : undefined;
}

const unsigned = (value: Numeric | undefined, abs: Val | undefined): Numeric | undefined =>
  abs === true && value !== undefined ? absolute(value) : value;

function toArray(value: Val, [wrap]: Val[]): Val | undefined {
  if (wrap === true) return Array.isArray(value) ? value : [value];
  if (value instanceof Binary) return Array.from(value.bytes, BigInt);
  return isInstance(named('Iterable'), value) ? itemsOf(value) : undefined;
}

function toHash(value: Val, [option]: Val[]): Val | undefined {
  if (option !== undefined) refuse(`Hash(…, ${literal(option)})`, 'build the hash with reduce()');
  if (value instanceof Hash) return value;
  return isInstance(named('Iterable'), value) ? pairsToHash(itemsOf(value)) : undefined;
}

const SPAN_UNITS = {
  days: 86_400,
  hours: 3600,
  minutes: 60,
  seconds: 1,
  milliseconds: 1e-3,
  microseconds: 1e-6,
  nanoseconds: 1e-9,
};

function toTimespan(value: Val, rest: Val[]): Val | undefined {
  if (typeof value === 'string')
    return rest.length > 0
      ? refuse('a format for reading a Timespan', 'write it as DAYS-HH:MM:SS')
      : Timespan.parse(value);
  if (isNumeric(value) && rest.length === 0) return new Timespan(nanoseconds(value));
  const parts = value instanceof Hash ? Object.keys(SPAN_UNITS).map((unit) => value.get(unit) ?? 0n) : [value, ...rest];
  if (!parts.every((part) => typeof part === 'bigint')) return value instanceof Timespan ? value : undefined;
  const total = Object.values(SPAN_UNITS).reduce(
    (sum, size, index) => sum + nanoseconds(size) * (parts[index] ?? 0n),
    0n,
  );
  return new Timespan(value instanceof Hash && value.get('negative') === true ? -total : total);
}

const CONVERTERS: Record<string, Converter> = {
  Integer: (value, [radix = DEFAULT, abs]) => {
    const number = unsigned(typeof value === 'string' ? toInteger(value, radix) : toNumeric(value), abs);
    return number === undefined ? undefined : checkInteger(truncate(number));
  },
  Float: (value, [abs]) => {
    const number = unsigned(toNumeric(typeof value === 'string' ? value.replace(/^0+(?=\d)/, '') : value), abs);
    return number === undefined ? undefined : Number(number);
  },
  Numeric: (value, [abs]) => unsigned(toNumeric(value), abs),
  Boolean: (value) => {
    if (typeof value === 'string')
      return /^(true|yes|y)$/i.test(value) || (/^(false|no|n)$/i.test(value) ? false : undefined);
    if (isNumeric(value)) return Number(value) !== 0;
    return typeof value === 'boolean' ? value : undefined;
  },
  String: (value, [format = DEFAULT]) => toText(value, format),
  Array: toArray,
  Tuple: toArray,
  Hash: toHash,
  Struct: toHash,
  Regexp: (value, [literally]) => {
    if (typeof value !== 'string') return value;
    return literally === true ? Regexp.literally(value) : new Regexp(value);
  },
  Sensitive: (value) => (value instanceof Sensitive ? value : new Sensitive(value)),
  Deferred: (name, [args = []]) =>
    typeof name === 'string' && Array.isArray(args) ? new Deferred(name, args) : undefined,
  Binary: (value, [format]) => {
    if (Array.isArray(value)) return new Binary(Buffer.from(value.map((byte) => Number(display(byte)))));
    if (typeof value !== 'string') return undefined;
    if (format === '%s' || format === '%r') return new Binary(Buffer.from(value));
    return /^[\w+/\s-]*=*\s*$/.test(value) ? new Binary(Buffer.from(value, 'base64')) : undefined;
  },
  SemVer: (value, [minor, patch, prerelease, build]) => {
    if (typeof value === 'string') return new SemVer(value);
    const suffix = (mark: string, part: Val | undefined): string => (part ? mark + display(part) : '');
    return typeof value === 'bigint'
      ? new SemVer(
          [value, minor ?? null, patch ?? null].map(display).join('.') + suffix('-', prerelease) + suffix('+', build),
        )
      : value;
  },
  SemVerRange: (value) => (typeof value === 'string' ? new SemVerRange(value) : undefined),
  Timespan: toTimespan,
  Timestamp: (value, rest) => {
    if (rest.length > 0) refuse('a format for reading a Timestamp', 'write it as 2030-01-31T12:00:00 UTC');
    if (typeof value === 'string') return Timestamp.parse(value);
    return isNumeric(value) ? new Timestamp(nanoseconds(value)) : value;
  },
};

export function convert(type: Type, args: Val[]): Val {
  const { name, of } = type.actual;
  if (name === 'Timestamp' && args.length === 0) return Timestamp.now();
  if ((name === 'Optional' || name === 'NotUndef') && of[0]) return convert(of[0], args);
  const converter = own(CONVERTERS, name) ?? fail(`cannot make a new ${type.label}: that type has no conversion`);
  const [value = fail(`cannot make a new ${type.label} out of nothing`), ...rest] = args;
  const result = converter(value, rest);
  if (result === undefined)
    fail(`cannot convert ${typeof value === 'string' ? literal(value) : describeKind(value)} to ${type.label}`);
  return isInstance(type, result) ? result : fail(`the converted value ${describeMismatch(type, result)}`);
}

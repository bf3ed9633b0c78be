// What modules used to check their parameters with, before the language had types.

import { readAddress } from '../../../../system/ruby/ip-address.ts';
import { fail } from '../../errors.ts';
import { callFunction } from '../../evaluate/call.ts';
import type { BuiltIn, Call } from '../../evaluate/scope.ts';
import { typeOf } from '../../types/infer.ts';
import { isInstance } from '../../types/instance.ts';
import type { Type } from '../../types/type.ts';
import { listOf } from '../../values/collections.ts';
import { rubyText } from '../../values/display.ts';
import { Regexp } from '../../values/rich/regexp.ts';
import { describeKind, flatten, Hash, isNumeric, type Val } from '../../values/value.ts';
import { typeFrom } from '../core/types.ts';
import { type Functions, pure, scoped } from '../define.ts';

type Test = (value: Val) => boolean;

const like =
  (pattern: RegExp): Test =>
  (value) =>
    typeof value === 'string' && pattern.test(value);
const address =
  (...sizes: number[]): Test =>
  (value) =>
    typeof value === 'string' && sizes.includes(readAddress(value)?.bits ?? 0);

const isInteger: Test = (value) => typeof value === 'bigint' || like(/^-?(0|[1-9]\d*)$/)(value);
const isNumber: Test = (value) => isNumeric(value) || like(/^-?(0|[1-9]\d*)(\.\d+)?([eE]-?\d+)?$/)(value);
const isAbsolute = like(/^(\/|[a-z]:[\\/]|\\\\)/i);
const isDomain: Test = (value) =>
  like(/^(?=.{1,255}$)(?!.*\.\d[^.]*\.?$)(([a-z\d]([a-z\d-]{0,61}[a-z\d])?)(\.|$))+$/i)(value) || value === '.';

/** Each entry defines two functions, `is_NAME` and `validate_NAME`. */
const KINDS: Record<string, [wanted: string, test: Test]> = {
  array: ['an Array', Array.isArray],
  bool: ['a Boolean', (value) => typeof value === 'boolean'],
  domain_name: ['a domain name', isDomain],
  email_address: ['an email address', like(/^[\w.!#$%&'*+/=?^`{|}~-]+@[a-z\d-]+(\.[a-z\d-]+)*$/i)],
  hash: ['a Hash', (value) => value instanceof Hash],
  ip_address: ['an IP address', address(32, 128)],
  ipv4_address: ['an IPv4 address', address(32)],
  ipv6_address: ['an IPv6 address', address(128)],
};

function check(name: string, values: Val[], wanted: string, test: Test): null {
  const wrong = values.find((value) => !test(value));
  if (wrong === undefined) return null;
  return fail(`${name}() expects ${wanted}, not ${typeof wrong === 'string' ? `'${wrong}'` : describeKind(wrong)}`);
}

const validator = (wanted: string, test: Test): BuiltIn =>
  scoped('$first, *$rest', ({ name }: Call, first: Val, rest: Val[]) => check(name, [first, ...rest], wanted, test));

/** Checks a value, or each in an array, and that its `measure` is within bounds. */
const bounded = (wanted: string, test: Test, measure: (value: Val) => number = Number): BuiltIn =>
  scoped('$value, $most = undef, $least = undef', ({ name }: Call, value: Val, most: Val, least: Val) => {
    const [high = Infinity, low = -Infinity] = [most, least].map((bound) =>
      isNumber(bound) ? Number(bound) : undefined,
    );
    check(name, listOf(value), wanted, test);
    const outside = listOf(value)
      .map(measure)
      .find((size) => size > high || size < low);
    return outside === undefined
      ? null
      : fail(`${name}(): ${outside} is ${outside > high ? `above ${high}` : `below ${low}`}`);
  });

function validateLegacy(call: Call, written: Type | string, old: string, value: Val, rest: Val[]): null {
  const { scope, at } = call;
  const type = typeFrom(call, written);
  if (isInstance(type, value)) return null;
  callFunction({ ...call, name: old }, [value, ...rest]);
  scope.compiler.log('debug', `${old}() accepts this value, but it is not of the type ${type.label}`, at);
  return null;
}

export const CHECKS: Functions = {
  ...Object.fromEntries(
    Object.entries(KINDS).flatMap(([kind, [wanted, test]]) => [
      [`is_${kind}`, pure('$value', test)],
      [`validate_${kind}`, validator(wanted, test)],
    ]),
  ),
  is_a: pure('$value, Type $type', (value: Val, type: Type) => isInstance(type, value)),
  is_absolute_path: pure('$value', isAbsolute),
  is_float: pure('$value', (value: Val) => typeof value === 'number' || like(/^-?(0|[1-9]\d*)\.\d+$/)(value)),
  is_integer: pure('$value', isInteger),
  is_mac_address: pure('$value', like(/^[\da-f]{1,2}((:[\da-f]{1,2}){5}|(:[\da-f]{1,2}){19})$/i)),
  is_numeric: pure('$value', isNumber),
  is_string: pure('$value', (value: Val) => typeof value === 'string' && !/^-?(0|[1-9]\d*)(\.\d+)?$/.test(value)),
  type_of: pure('$value', (value: Val) => typeOf(value, 'detailed')),
  validate_absolute_path: scoped('$first, *$rest', ({ name }: Call, first: Val, rest: Val[]) =>
    check(name, flatten([first, rest]), 'an absolute path', isAbsolute),
  ),
  validate_integer: bounded('an Integer', isInteger),
  validate_legacy: scoped('Variant[Type, String] $type, String $function, $value, *$rest', validateLegacy),
  validate_numeric: bounded('a number', isNumber),
  validate_re: pure(
    'String $text, Variant[String, Regexp, Array] $patterns, Optional[String] $message = undef',
    (text: string, patterns: Val, message: string | null) =>
      flatten(patterns).some((pattern) => new Regexp(rubyText(pattern)).match(text))
        ? null
        : fail(message ?? `validate_re(): '${text}' does not match ${rubyText(patterns)}`),
  ),
  validate_slength: bounded('a String', like(/^/), (text) => [...String(text)].length),
  validate_string: validator('a String', (value) => value === null || typeof value === 'string'),
};

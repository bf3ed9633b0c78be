import { dirname } from 'node:path';
import { fail, PuppetError } from '../../errors.ts';
import { checkLimit } from '../../limits.ts';
import { convert } from '../../types/convert.ts';
import { named } from '../../types/create.ts';
import { pairsToHash } from '../../values/collections.ts';
import { compare, equals } from '../../values/compare.ts';
import { inspect, rubyText } from '../../values/display.ts';
import { absolute, calculate, type Numeric, round, truncate } from '../../values/numbers.ts';
import { escapeRegexp, Regexp } from '../../values/rich/regexp.ts';
import { sprintf } from '../../values/sprintf.ts';
import { basename } from '../../values/text.ts';
import { Hash, isNumeric, isTruthy, type Sensitive, type Val } from '../../values/value.ts';
import { ancestorsOf, LIBRARIES, Named, Range, type Rescued, raise } from '../objects.ts';
import { ARRAY, ENUMERABLE, HASH } from './collections.ts';
import { IP_ADDRESS, LIBRARY_CLASSES, SERIALIZERS } from './libraries.ts';
import {
  argument,
  countArgument,
  type Invocation,
  listArgument,
  type Method,
  type Methods,
  textArgument,
  unsupported,
  upTo,
} from './method.ts';
import { SCOPE } from './scope.ts';
import { MATCH_DATA, REGEXP, STRING } from './strings.ts';

const OBJECT: Methods<Val> = {
  '== === eql? equal?': (self, call) => equals(self, argument(call), true),
  '!=': (self, call) => !equals(self, argument(call), true),
  '!': (self) => !isTruthy(self),
  '=~': () => null,
  '!~': (self, call) => call.send(self, '=~', call.args) === null,
  '<=>': (self, call) => BigInt(compare(self, argument(call))),
  '< <= > >=': (self, call) => call.name.includes('<=>'.charAt(compare(self, argument(call)) + 1)),
  'between?': (self, call) => compare(self, argument(call)) >= 0 && compare(self, argument(call, 1)) <= 0,
  'nil?': (self) => self === null,
  'is_a? kind_of?': (self, call) => ancestorsOf(self).includes(rubyText(argument(call))),
  'instance_of?': (self, call) => ancestorsOf(self)[0] === rubyText(argument(call)),
  'respond_to?': (self, call) => findMethod(self, rubyText(argument(call))) !== undefined,
  class: (self) => new Named('Class', ancestorsOf(self)[0] as string),
  to_s: rubyText,
  inspect,
  ...SERIALIZERS,
  'dup clone freeze itself': (self) => self,
};

const NIL: Methods<null> = { to_a: () => [], to_h: () => new Hash(), to_i: () => 0n, to_f: () => 0 };

function numberArgument(call: Invocation): Numeric {
  const value = argument(call);
  return isNumeric(value) ? value : fail(`Ruby's ${call.name} needs a number, not ${ancestorsOf(value)[0]}`);
}

/** Fails for a huge integer. Ruby has no limit, but a loop that doubles a number's digits at each step must stop. */
const bounded = (value: Numeric): Numeric =>
  typeof value === 'bigint' && absolute(value) > 1e300 ? fail('this number is too large') : value;

const NUMERIC: Methods<Numeric> = {
  '+ - * / %': (self, call) => bounded(calculate(call.name as '+', self, numberArgument(call))),
  '**': (self, call) => {
    const power = numberArgument(call);
    return bounded(
      typeof self === 'bigint' && typeof power === 'bigint' && power >= 0n
        ? self ** (power < 2000n ? power : 2000n + (power % 2n))
        : Number(self) ** Number(power),
    );
  },
  '-@': (self) => -self,
  abs: absolute,
  'to_i truncate': upTo(0, truncate),
  to_f: Number,
  floor: upTo(0, (self) => (typeof self === 'bigint' ? self : truncate(Math.floor(self)))),
  ceil: upTo(0, (self) => (typeof self === 'bigint' ? self : truncate(Math.ceil(self)))),
  round: (self, call) => {
    const scale = 10 ** countArgument(call, 0, 0n);
    if (typeof self === 'bigint' && scale >= 1) return self;
    return scale > 1 ? round(Number(self) * scale) / scale : truncate(round(round(Number(self) * scale) / scale));
  },
  'zero?': (self) => Number(self) === 0,
  'positive?': (self) => self > 0,
  'negative?': (self) => self < 0,
};

const INTEGER: Methods<bigint> = {
  '.. ...': (self, call) =>
    new Range(self, call.args[0] === null ? null : BigInt(countArgument(call)), call.name === '...'),
  'times upto downto': (self, call) => {
    const end = call.name === 'times' ? 0n : BigInt(countArgument(call));
    const items =
      call.name === 'upto' ? new Range(self, end, false).items() : new Range(end, self, call.name === 'times').items();
    for (const item of call.name === 'downto' ? items.reverse() : items) call.block?.(item);
    return call.block ? self : items;
  },
  '&': (self, call) => self & truncate(numberArgument(call)),
  '|': (self, call) => self | truncate(numberArgument(call)),
  '<< >>': (self, call) => bounded(self << BigInt(Math.min(2000, (call.name === '<<' ? 1 : -1) * countArgument(call)))),
  'even?': (self) => self % 2n === 0n,
  'odd?': (self) => self % 2n !== 0n,
  'succ next': (self) => self + 1n,
  to_s: (self, call) => self.toString(countArgument(call, 0, 10n)),
};

const RANGE: Methods<Range> = {
  '=== include? cover? member?': (self, call) => self.includes(argument(call)),
  step: (self, call) =>
    self
      .items()
      .filter((_, index) => index % countArgument(call) === 0)
      .map((item) => call.block?.(item) ?? item),
};

/** `scope.function_versioncmp([a, b])`. */
const callByPrefix: Method<Val> = (_, call) => call.callPuppet(call.name.slice('function_'.length), listArgument(call));

/** Class methods, keyed by the class's name and the method's. */
const CLASS: Methods<Named> = {
  '===': (self, call) => ancestorsOf(argument(call)).includes(self.name),
  name: (self) => self.name,
  ...LIBRARY_CLASSES,
  'Array.new': (_, call) => {
    checkLimit('items', countArgument(call, 0, 0n));
    return Array.from({ length: countArgument(call, 0, 0n) }, (_item, index) =>
      call.block ? call.block(BigInt(index)) : (call.args[1] ?? null),
    );
  },
  'Hash.new': ({ name }, { args, block }) =>
    args.length > 0 || block ? fail(`a default for ${name}.new is not supported; use fetch`) : new Hash(),
  'Hash.[]': (_, { args }) => pairsToHash(args.length === 1 && Array.isArray(args[0]) ? args[0] : args),
  'String.new': (_, call) => textArgument(call, 0, ''),
  'Regexp.new': upTo(1, (_, call) => new Regexp(textArgument(call))),
  'Regexp.escape Regexp.quote': (_, call) => escapeRegexp(textArgument(call)),
  'File.basename': (_, call) => basename(textArgument(call), textArgument(call, 1, '')),
  'File.dirname': upTo(1, (_, call) => dirname(textArgument(call))),
  'File.join': (_, { args }) => args.flat().map(rubyText).join('/').replace(/\/+/g, '/'),
};

/** The methods that are called with no receiver. */
const KERNEL: Methods<null> = {
  scope: () => new Named('Scope', 'scope'),
  'has_variable?': (_, call) => call.scope.find(rubyText(argument(call))) !== undefined,
  Array: (_, call) => (argument(call) === null ? [] : (enumerate(argument(call)) ?? [argument(call)])),
  String: (_, call) => rubyText(argument(call)),
  'Integer Float': (_, { name, args }) => {
    try {
      return convert(named(name), args);
    } catch (error) {
      if (!(error instanceof PuppetError)) throw error;
      return raise(error.message, typeof args[0] === 'string' ? 'ArgumentError' : 'TypeError');
    }
  },
  require: (_, call) => LIBRARIES.includes(textArgument(call)) || unsupported(`the library ${textArgument(call)}`),
  'sprintf format': (_, call) => sprintf(textArgument(call), call.args.slice(1)),
  'raise fail': (_, { args }) =>
    raise(
      rubyText(args.at(-1) ?? 'the template raised an error'),
      args[0] instanceof Named ? args[0].name : 'RuntimeError',
    ),
};

/** All that a template can call, by class. */
export const METHODS: Record<string, Methods<never>> = {
  Array: ARRAY,
  Class: CLASS,
  Enumerable: ENUMERABLE,
  Exception: { message: (self: Rescued) => self.message },
  Hash: HASH,
  Integer: INTEGER,
  IPAddr: IP_ADDRESS,
  Kernel: KERNEL,
  MatchData: MATCH_DATA,
  NilClass: NIL,
  Numeric: NUMERIC,
  Object: OBJECT,
  Range: RANGE,
  Regexp: REGEXP,
  Scope: SCOPE,
  String: STRING,
  Sensitive: { unwrap: (self: Sensitive) => self.value },
};

let index: Map<string, Method<Val>> | undefined;

/** Finds a method of a class. The index is built on first use, since most runs render no ERB. */
export function methodOf(owner: string, name: string): Method<Val> | undefined {
  index ??= new Map(
    Object.entries(METHODS).flatMap(([table, methods]) =>
      Object.entries(methods).flatMap(([names, method]) =>
        names.split(' ').map((each) => [`${table} ${each}`, method as Method<Val>]),
      ),
    ),
  );
  return index.get(`${owner} ${name}`);
}

export function enumerate(value: Val): Val[] | undefined {
  if (Array.isArray(value)) return value;
  if (value instanceof Hash) return value.entries();
  return value instanceof Range ? value.items() : undefined;
}

export function findMethod(receiver: Val, name: string): Method<Val> | undefined {
  if (receiver instanceof Named) {
    if (receiver.kind === 'Scope' && name.startsWith('function_')) return callByPrefix;
    const ofClass = methodOf('Class', `${receiver.name}.${name}`);
    if (ofClass) return ofClass;
  }
  for (const owner of ancestorsOf(receiver)) {
    const method = methodOf(owner, name);
    if (method && owner === 'Enumerable') return (self, call) => method(enumerate(self) as Val[], call);
    if (method) return method;
  }
  return undefined;
}

const IN_PLACE = new Map([
  ['delete_if', 'reject'],
  ['keep_if', 'select'],
  ['update', 'merge'],
]);

/** For a method that changes its receiver in place, the method that computes the new value: `sort` for `sort!`. */
export function plainFormOf(name: string): string | undefined {
  return IN_PLACE.get(name) ?? (/\w!$/.test(name) ? name.slice(0, -1) : undefined);
}

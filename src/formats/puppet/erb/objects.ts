// The values that Ruby has and Puppet does not.

import { type Address, formatAddress } from '../../../system/ruby/ip-address.ts';
import { fail, PuppetError } from '../errors.ts';
import { checkLimit } from '../limits.ts';
import { inspect } from '../values/display.ts';
import type { Match } from '../values/rich/regexp.ts';
import { kindOf, Rich, type Val } from '../values/value.ts';

export class RubySymbol extends Rich {
  readonly kind = 'Symbol';
  readonly name: string;

  constructor(name: string) {
    super();
    this.name = name;
  }

  toString(): string {
    return this.name;
  }

  override inspect(): string {
    return `:${/^[a-zA-Z_]\w*[?!]?$/.test(this.name) ? this.name : inspect(this.name)}`;
  }
}

/** A class such as `Array`, or the template's `scope`. */
export class Named extends Rich {
  readonly kind: 'Class' | 'Scope';
  readonly name: string;

  constructor(kind: Named['kind'], name: string) {
    super();
    this.kind = kind;
    this.name = name;
  }

  toString(): string {
    return this.name;
  }
}

export class Range extends Rich {
  readonly kind = 'Range';
  readonly first: bigint;
  /** Null for an endless range. */
  readonly last: bigint | null;
  readonly exclusive: boolean;

  constructor(first: bigint, last: bigint | null, exclusive: boolean) {
    super();
    this.first = first;
    this.last = last;
    this.exclusive = exclusive;
  }

  toString(): string {
    return `${this.first}${this.exclusive ? '...' : '..'}${this.last ?? ''}`;
  }

  includes(value: Val): boolean {
    if ((typeof value !== 'bigint' && typeof value !== 'number') || value < this.first) return false;
    return this.last === null || (this.exclusive ? value < this.last : value <= this.last);
  }

  items(): bigint[] {
    const count = (this.last ?? fail('cannot list a range that has no end')) - this.first + (this.exclusive ? 0n : 1n);
    checkLimit('items', count);
    return Array.from({ length: Math.max(0, Number(count)) }, (_, index) => this.first + BigInt(index));
  }
}

export class MatchData extends Rich {
  readonly kind = 'MatchData';
  readonly match: Match;

  constructor(match: Match) {
    super();
    this.match = match;
  }

  toString(): string {
    return this.match.captures[0] ?? '';
  }

  override inspect(): string {
    return `#<MatchData ${inspect(this.toString())}>`;
  }
}

export class IpAddress extends Rich {
  readonly kind = 'IPAddr';
  readonly address: Address;

  constructor(address: Address) {
    super();
    this.address = address;
  }

  toString(): string {
    return formatAddress(this.address);
  }
}

/**
 * An exception that Ruby would raise too, and so the only kind of error that `rescue` catches. A template must not
 * carry on down another path because billet lacks a method or has reached a limit.
 */
export class Raised extends PuppetError {
  /** The exception's class, and its superclasses. */
  readonly classes: string[];

  constructor(message: string, ...classes: string[]) {
    super(message);
    this.classes = [...classes, 'StandardError', 'Exception'];
  }
}

export function raise(message: string, ...classes: string[]): never {
  throw new Raised(message, ...classes);
}

/** What `rescue => name` gives. */
export class Rescued extends Rich {
  readonly kind = 'Exception';
  readonly message: string;

  constructor(message: string) {
    super();
    this.message = message;
  }

  toString(): string {
    return this.message;
  }
}

/** The classes and modules that a value belongs to, its own first. */
export function ancestorsOf(value: Val): string[] {
  if (value === null) return ['NilClass', 'Object'];
  if (typeof value === 'boolean') return [value ? 'TrueClass' : 'FalseClass', 'Object'];
  const kind = kindOf(value);
  if (kind === 'Integer' || kind === 'Float') return [kind, 'Numeric', 'Object'];
  return kind === 'Array' || kind === 'Hash' || kind === 'Range' ? [kind, 'Enumerable', 'Object'] : [kind, 'Object'];
}

const CLASSES =
  /^(Array|Enumerable|Exception|FalseClass|File|Float|Hash|Integer|IPAddr|JSON|NilClass|Numeric|Object|Range|Regexp|String|Symbol|TrueClass|YAML|[\w:]*Error)$/;

export const isClass = (name: string): boolean => CLASSES.test(name);

/** The libraries that `require` accepts. They are always loaded. */
export const LIBRARIES = ['ipaddr', 'json', 'yaml'];

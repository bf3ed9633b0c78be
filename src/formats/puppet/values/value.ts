import { checkLimit } from '../limits.ts';

/** A value of the language. `null` is undef, a `bigint` is an Integer and a `number` is a Float. */
export type Val = null | boolean | bigint | number | string | Val[] | Hash | Rich;

/** Any value that is not plain data. */
export abstract class Rich {
  /** The name of the value's type. */
  abstract readonly kind: string;

  /** The value as interpolation writes it. */
  abstract toString(): string;

  /** Equal for two values of one kind exactly when they are the same. */
  identity(): string {
    return this.toString();
  }

  /** As it appears in Ruby's `inspect`. */
  inspect(): string {
    return this.toString();
  }

  /** Compares with a value of the same kind. Only kinds that have an order implement it. */
  compare?(other: this): number;
}

export const DEFAULT: Rich = new (class extends Rich {
  readonly kind = 'Default';

  toString(): string {
    return 'default';
  }

  override inspect(): string {
    return ':default';
  }
})();

export class Sensitive extends Rich {
  readonly kind = 'Sensitive';
  readonly value: Val;

  constructor(value: Val) {
    super();
    this.value = value;
  }

  toString(): string {
    return 'Sensitive [value redacted]';
  }

  override inspect(): string {
    return `#<${this}>`;
  }

  override identity(): string {
    return identityOf(this.value);
  }
}

export function unwrapped(value: Val): Val {
  return value instanceof Sensitive ? value.value : value;
}

export class Binary extends Rich {
  readonly kind = 'Binary';
  readonly bytes: Buffer;

  constructor(bytes: Buffer) {
    super();
    this.bytes = bytes;
  }

  toString(): string {
    return this.bytes.toString('base64');
  }
}

/** What `reverse_each` and `step` give when they have no lambda. */
export class Sequence extends Rich {
  readonly kind = 'Iterator';
  readonly items: Val[];

  constructor(items: Val[]) {
    super();
    this.items = items;
  }

  toString(): string {
    return 'Iterator-Value';
  }
}

/** Equal for two values exactly when they are the same as keys of a hash: case counts, and 1 is not 1.0. */
export function identityOf(value: Val): string {
  if (typeof value === 'string') return JSON.stringify(value);
  if (Array.isArray(value)) return `[${value.map(identityOf)}]`;
  if (value instanceof Hash) return `{${value.entries().map(identityOf).sort()}}`;
  if (value instanceof Rich) return `${value.kind}(${value.identity()})`;
  return typeof value === 'number' ? `${value}f` : String(value);
}

export type Entry = [key: Val, value: Val];

/** Keeps its keys in the order of insertion. Any value can be a key. */
export class Hash {
  readonly #map = new Map<Val, Val>();
  /** The one object that stands for all compound keys with the same identity. */
  #compound: Map<string, Val> | undefined;

  constructor(entries: Iterable<readonly [Val, Val]> = []) {
    for (const [key, value] of entries) this.set(key, value);
  }

  static of(record: Record<string, Val>): Hash {
    return new Hash(Object.entries(record));
  }

  get size(): number {
    return this.#map.size;
  }

  get(key: Val): Val | undefined {
    return this.#map.get(this.#intern(key));
  }

  has(key: Val): boolean {
    return this.get(key) !== undefined;
  }

  set(key: Val, value: Val): this {
    this.#map.set(this.#intern(key), value);
    return this;
  }

  delete(key: Val): void {
    this.#map.delete(this.#intern(key));
  }

  entries(): Entry[] {
    return [...this.#map];
  }

  keys(): Val[] {
    return this.entries().map(([key]) => key);
  }

  values(): Val[] {
    return this.entries().map(([, value]) => value);
  }

  merge(other: Hash): Hash {
    checkLimit('items', this.size + other.size);
    return new Hash(this.entries().concat(other.entries()));
  }

  #intern(key: Val): Val {
    if (typeof key !== 'object' || key === null) return key;
    this.#compound ??= new Map();
    const identity = identityOf(key);
    if (!this.#compound.has(identity)) this.#compound.set(identity, key);
    return this.#compound.get(identity) as Val;
  }
}

/** A function call to be made when the catalog is applied. */
export class Deferred extends Rich {
  readonly kind = 'Deferred';
  readonly name: string;
  readonly args: Val[];

  constructor(name: string, args: Val[]) {
    super();
    this.name = name;
    this.args = args;
  }

  toString(): string {
    return `Deferred({'name' => '${this.name}'})`;
  }

  override identity(): string {
    return identityOf([this.name, this.args]);
  }
}

export function isTruthy(value: Val | undefined): boolean {
  return value !== false && value !== null && value !== undefined;
}

export function isNumeric(value: Val | undefined): value is bigint | number {
  return typeof value === 'bigint' || typeof value === 'number';
}

export function flatten(value: Val, into: Val[] = []): Val[] {
  if (!Array.isArray(value)) checkLimit('items', into.push(value));
  else for (const item of value) flatten(item, into);
  return into;
}

export function unique(items: Val[], by: (item: Val) => Val = (item) => item): Val[] {
  const seen = new Hash();
  return items.filter((item) => seen.size !== seen.set(by(item), true).size);
}

/** Copies arrays and hashes, with `change` applied to everything else in them. */
export function mapLeaves(value: Val, change: (leaf: Val) => Val): Val {
  if (Array.isArray(value)) return value.map((item) => mapLeaves(item, change));
  if (!(value instanceof Hash)) return change(value);
  return new Hash(value.entries().map((entry) => mapLeaves(entry, change) as Entry));
}

export function kindOf(value: Val): string {
  if (value === null) return 'Undef';
  if (Array.isArray(value)) return 'Array';
  if (value instanceof Hash) return 'Hash';
  if (value instanceof Rich) return value.kind;
  if (typeof value === 'string') return 'String';
  if (typeof value === 'boolean') return 'Boolean';
  return typeof value === 'bigint' ? 'Integer' : 'Float';
}

/** "an Integer", for messages. It never shows the value, which may be a secret. */
export function describeKind(value: Val): string {
  const kind = kindOf(value);
  return value === null ? 'undef' : `${/^[AEIOU]/.test(kind) ? 'an' : 'a'} ${kind}`;
}

/** Reads JSON-like data, where a whole number is an Integer. */
export function fromData(data: unknown): Val {
  if (Array.isArray(data)) return data.map(fromData);
  if (typeof data === 'number') return Number.isInteger(data) ? BigInt(data) : data;
  if (typeof data !== 'object' || data === null) return (data ?? null) as Val;
  return new Hash(Object.entries(data).map(([key, value]) => [key, fromData(value)]));
}

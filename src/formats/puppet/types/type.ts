import { capitalizeSegments } from '../../../model/catalog/catalog.ts';
import { fail } from '../errors.ts';
import { literal, quote } from '../values/display.ts';
import type { Numeric } from '../values/numbers.ts';
import { Rich, type Val } from '../values/value.ts';

export interface Member {
  key: string;
  /** Whether a hash may lack this key. */
  optional: boolean;
  type: Type;
}

export interface Details {
  /** The type's parameters that are types: of elements, of keys and values, or alternatives. */
  of?: Type[];
  /** The strings of an Enum, the expressions of a Pattern, the one value of a Boolean, and so on. */
  values?: Val[];
  /** The bounds of a number or a size. */
  min?: Numeric;
  max?: Numeric;
  members?: Member[];
  /** The parameters as they are displayed between the type's brackets. */
  shown?: string[];
}

export class Type extends Rich {
  readonly kind = 'Type';
  readonly name: string;
  readonly of: Type[];
  readonly values: Val[];
  readonly min: Numeric;
  readonly max: Numeric;
  readonly members: Member[];
  readonly shown: string[];

  constructor(name: string, details: Details = {}) {
    super();
    this.name = name;
    this.of = details.of ?? [];
    this.values = details.values ?? [];
    this.min = details.min ?? -Infinity;
    this.max = details.max ?? Infinity;
    this.members = details.members ?? [];
    this.shown = details.shown ?? [];
  }

  /** The type itself, or what an alias stands for. */
  get actual(): Type {
    return this;
  }

  /** The type as it is written inside another type or in a message. */
  get label(): string {
    return this.shown.length > 0 ? `${this.name}[${this.shown.join(', ')}]` : this.name;
  }

  toString(): string {
    return this.label;
  }
}

export const ANY = new Type('Any');

export function compose(name: string, ...of: Type[]): Type {
  return new Type(name, { of, shown: of.map(({ label }) => label) });
}

export function enumOf(...strings: string[]): Type {
  const values = [...new Set(strings)].sort();
  return new Type('Enum', { values, shown: values.map(literal) });
}

/** A type alias. It is resolved on first use, so that it may refer to itself. */
export class Alias extends Type {
  readonly #resolve: () => Type;
  #actual: Type | 'resolving' | undefined;

  constructor(name: string, resolve: () => Type) {
    super(name);
    this.#resolve = resolve;
  }

  override get actual(): Type {
    if (this.#actual === 'resolving') fail(`the type alias ${this.name} stands for nothing but itself`);
    if (!this.#actual) {
      this.#actual = 'resolving';
      this.#actual = this.#resolve().actual;
    }
    return this.#actual;
  }

  override toString(): string {
    return this.name === 'Data' || this.name === 'RichData' ? this.name : `${this.name} = ${this.actual.label}`;
  }
}

/** A resource or a class; with no title, its whole type. The language counts both as types. */
export class Reference extends Type {
  /** In lower case; empty for `Resource` itself. */
  readonly type: string;
  readonly title: string | undefined;

  constructor(type: string, title?: string) {
    super('Resource');
    this.type = type;
    this.title = type === 'class' && title !== undefined ? normalizeName(title) : title;
  }

  override get label(): string {
    const type = capitalizeSegments(this.type) || 'Resource';
    if (this.title === undefined) return type;
    return `${type}[${this.type === 'class' ? this.title : quote(this.title)}]`;
  }
}

/** The canonical spelling of a class's or a type's name. */
export function normalizeName(name: string): string {
  return (name.startsWith('::') ? name.slice(2) : name).toLowerCase();
}

/** Takes a reference that has a title, or one written in a string as `Type[title]`. */
export function asReference(value: Val): (Reference & { title: string }) | undefined {
  const [, type, title] = (typeof value === 'string' && /^([\w:]+)\[(.+)\]$/s.exec(value)) || [];
  const reference = type ? new Reference(normalizeName(type), title) : value;
  return reference instanceof Reference && reference.title !== undefined
    ? (reference as Reference & { title: string })
    : undefined;
}

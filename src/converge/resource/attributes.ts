import type { Command } from '../../model/blueprint/workload.ts';
import type { Resource } from '../../model/catalog/catalog.ts';
import {
  type AttributeKind,
  kindOf,
  type RESOURCE_TYPES,
  type ResourceSchema,
} from '../../model/catalog/resource-types.ts';
import { BilletError } from '../../model/errors.ts';
import type { Value } from '../../model/value.ts';

interface Kinds {
  text: string;
  texts: string[];
  boolean: boolean;
  number: number;
  numbers: number[];
  mode: string;
  source: string[];
  command: Command;
  commands: Command[];
  value: Value;
}

type ValueOf<Kind> = Kind extends keyof Kinds ? Kinds[Kind] : Kind extends readonly (infer Word)[] ? Word : never;
type KindsOf<Type extends keyof typeof RESOURCE_TYPES> = (typeof RESOURCE_TYPES)[Type]['attributes'];

/** The attributes of a built-in type, as `readAttributes` gives them. */
export type AttributesOf<Type extends keyof typeof RESOURCE_TYPES> = {
  [Name in keyof KindsOf<Type>]?: ValueOf<KindsOf<Type>[Name]>;
};

export function refuse(message: string): never {
  throw new BilletError('invalid', message);
}

const BOOLEANS = new Map<Value, boolean>([
  [true, true],
  ['true', true],
  ['yes', true],
  [false, false],
  ['false', false],
  ['no', false],
]);

function text(value: Value): string | undefined {
  return typeof value === 'object' ? undefined : String(value);
}

function number(value: Value): number | undefined {
  return /^\d+(\.\d+)?$/.test(text(value) ?? '') ? Number(value) : undefined;
}

function listOf<Item>(items: Value[], read: (item: Value) => Item | undefined): Item[] | undefined {
  const all = items.filter((item) => item !== null).map(read);
  return all.includes(undefined) ? undefined : (all as Item[]);
}

function flat(value: Value): Value[] {
  return Array.isArray(value) ? value.flatMap(flat) : [value];
}

function command(value: Value): Command | undefined {
  const read = Array.isArray(value) ? listOf(value, text) : text(value);
  return read?.length ? read : undefined;
}

interface Reader<T> {
  expected: string;
  read(value: Value): T | undefined;
}

const READERS: { [Kind in keyof Kinds]: Reader<Kinds[Kind]> } = {
  // Puppet accepts a list of one item in place of that item.
  text: {
    expected: 'a string',
    read: (value) => text(Array.isArray(value) && value.length === 1 ? (value[0] ?? null) : value),
  },
  texts: { expected: 'a string or a list of strings', read: (value) => listOf(flat(value), text) },
  boolean: { expected: 'true or false', read: (value) => BOOLEANS.get(value) },
  number: { expected: 'a number, zero or more', read: number },
  numbers: { expected: 'a number or a list of numbers', read: (value) => listOf(flat(value), number) },
  mode: {
    expected: "a string in quotes, such as '0644'",
    read: (value) => (typeof value === 'string' ? value : undefined),
  },
  source: { expected: 'a path or a URL', read: (value) => listOf(flat(value), text) },
  command: { expected: 'a command', read: command },
  commands: {
    expected: 'a command or a list of commands',
    read: (value) => listOf(Array.isArray(value) ? value : [value], command),
  },
  value: { expected: 'a value', read: (value) => value },
};

function readerOf(kind: AttributeKind): Reader<unknown> {
  if (typeof kind === 'string') return READERS[kind];
  return { expected: `one of ${kind.join(', ')}`, read: (value) => kind.find((word) => word === text(value)) };
}

/** Converts each attribute to the kind in the schema. Throws with every attribute that is unknown or does not fit. */
export function readAttributes(resource: Resource, schema: ResourceSchema): Record<string, unknown> {
  const attributes: Record<string, unknown> = {};
  const problems: string[] = [];
  for (const written in resource.parameters) {
    const value = resource.parameters[written] ?? null;
    if (value === null) continue;
    const name = written === 'name' ? schema.nameAttribute : written;
    const kind = kindOf(schema, name);
    if (!kind) {
      const known = Object.keys(schema.attributes).join(', ');
      problems.push(`the attribute "${name}" is not supported; ${resource.type} takes ${known}`);
      continue;
    }
    const { expected, read } = readerOf(kind);
    attributes[name] = read(value);
    if (attributes[name] !== undefined) continue;
    const shown = resource.sensitive?.includes(written) ? 'this sensitive value' : JSON.stringify(value).slice(0, 80);
    problems.push(
      name === 'provider'
        ? `the provider ${shown} is not supported; billet has ${(kind as string[]).join(', ').replace(/, (?=\w+$)/, ' and ')}`
        : `${name} must be ${expected}, not ${shown}`,
    );
  }
  if (problems.length === 0) return attributes;
  throw new BilletError(
    'invalid',
    problems.map((message) => ({ message })),
  );
}

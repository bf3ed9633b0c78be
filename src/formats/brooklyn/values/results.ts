// The value of an expression. Some of it is known now, and the rest becomes Liquid for billet to fill in.
import type { Value } from '../../../model/value.ts';
import { literalTemplate } from '../../template/template.ts';
import type { Place } from '../../yaml/node.ts';
import type { Entity } from '../entities/entity.ts';
import { refuse } from '../refusal.ts';

/** A part of some text that is filled in later. */
export interface Hole {
  /** What the hole stands for, which is used to name a variable. */
  name: string;
  template: string;
  /** The template without its braces, if it is a single expression. */
  expression?: string;
  /** For a list whose items are quoted: the same with no quotes, for where a shell would have taken them off. */
  unquoted?: string;
  /** The hole's value, if it depends on inputs alone. Calling this builds those inputs into the translation. */
  resolveStatic?(place: Place): Value;
  /** An input's current value, without building it in, for where the template will stand in the blueprint anyway. */
  peek?(place: Place): Value;
  isCollection?: boolean;
}

export type Part = string | Hole;

/** One item for each unit in the list `over`, which the item's holes call `member`. */
export interface Loop {
  name: string;
  over: string;
  item: Result;
}

/**
 * An entry of a mapping. It is evaluated only when read, since a subtype may replace an entry that cannot be evaluated.
 */
export interface Lazy {
  place: Place;
  get(): Result;
}

export type Result =
  | { kind: 'plain'; value: null | boolean | number | string }
  | { kind: 'text'; parts: Part[] }
  | { kind: 'list'; items: Result[]; loop?: Loop }
  | { kind: 'mapping'; entries: Map<string, Lazy> }
  /** With `isFirst`, the entity is a cluster's member, and stands for the copy in the lowest slot. */
  | { kind: 'entity'; entity: Entity; id(): Result; isFirst?: boolean };

export const MEMBER = 'member';

export function known(value: Value, place: Place): Result {
  if (Array.isArray(value)) return { kind: 'list', items: value.map((item) => known(item, place)) };
  if (value === null || typeof value !== 'object') return { kind: 'plain', value };
  const entries = Object.entries(value).map(([key, item]) => [key, { place, get: () => known(item, place) }] as const);
  return { kind: 'mapping', entries: new Map(entries) };
}

export function late(name: string, expression: string, more: Partial<Hole> = {}): Result {
  return { kind: 'text', parts: [{ name, expression, template: `{{ ${expression} }}`, ...more }] };
}

export function textFrom(parts: Part[]): Result {
  const merged: Part[] = [];
  for (const part of parts) {
    const last = merged.at(-1);
    if (typeof part === 'string' && typeof last === 'string') merged[merged.length - 1] = last + part;
    else if (part !== '') merged.push(part);
  }
  return merged.every((part) => typeof part === 'string')
    ? { kind: 'plain', value: merged.join('') }
    : { kind: 'text', parts: merged };
}

export function holeIn(result: Result): Hole | undefined {
  const [only, other] = result.kind === 'text' ? result.parts : [];
  return typeof only === 'object' && other === undefined ? only : undefined;
}

export function isNothing(result: Result): boolean {
  return result.kind === 'plain' && result.value === null;
}

/** A result as text. A list or a mapping is written as JSON, as Brooklyn does in a variable. */
export function partsOf(result: Result): Part[] {
  if (result.kind === 'plain') return [String(result.value ?? '')];
  if (result.kind === 'entity') return partsOf(result.id());
  return result.kind === 'text' && !holeIn(result)?.isCollection ? result.parts : jsonOf(result);
}

export function templateOf(parts: Part[]): string {
  const text = textFrom(parts);
  const merged = text.kind === 'text' ? text.parts : partsOf(text);
  return merged.map((part) => (typeof part === 'string' ? literalTemplate(part) : part.template)).join('');
}

function nameOf(parts: Part[]): string {
  return parts.find((part) => typeof part === 'object')?.name ?? 'value';
}

/** The text after a Liquid filter. `apply` does the same to a value that is known. */
export function filtered(result: Result, filter: string, apply: (value: Value) => Value): Result {
  const parts = result.kind === 'text' ? result.parts : partsOf(result);
  if (parts.every((part) => typeof part === 'string')) return textFrom([String(apply(parts.join('')))]);
  const isEarly = parts.every((part) => typeof part === 'string' || part.resolveStatic);
  const resolveStatic = isEarly ? (place: Place): Value => apply(staticValue(result, place)) : undefined;
  const expression = holeIn(result)?.expression;
  if (expression) return late(nameOf(parts), `${expression} | ${filter}`, { resolveStatic });
  const template = `{% capture text %}${templateOf(parts)}{% endcapture %}{{ text | ${filter} }}`;
  return { kind: 'text', parts: [{ name: nameOf(parts), template, resolveStatic }] };
}

function jsonOf(result: Result): Part[] {
  switch (result.kind) {
    case 'plain':
      return [JSON.stringify(result.value)];
    case 'entity':
      return jsonOf(result.id());
    case 'text':
      return partsOf(filtered(result, 'json', JSON.stringify));
    case 'list':
      return ['[', ...joined(result, ',', jsonOf), ']'];
    case 'mapping': {
      const entries = [...result.entries].map(([key, { get }]) => [`${JSON.stringify(key)}:`, ...jsonOf(get())]);
      return ['{', ...entries.flatMap((parts, index) => (index ? [',', ...parts] : parts)), '}'];
    }
  }
}

/** The items of a list, each written by `write`, with `separator` between them. */
export function joined(list: Result & { kind: 'list' }, separator: string, write: (item: Result) => Part[]): Part[] {
  const parts = list.items.flatMap((item, index) => [index ? separator : '', ...write(item)]);
  if (!list.loop) return parts;
  const { name, over, item } = list.loop;
  const between = literalTemplate(separator);
  const lead = list.items.length > 0 ? between : `{% unless forloop.first %}${between}{% endunless %}`;
  const loop = (each: Part[]): string => `{% for ${MEMBER} in ${over} %}${lead}${templateOf(each)}{% endfor %}`;
  return [...parts, { name, template: loop(write(item)), unquoted: loop(partsOf(item)) }];
}

/** The value of a result that must be known while the file is read. */
export function staticValue(result: Result, place: Place): Value {
  const unknown = (name: string): never =>
    refuse(place, `this is needed before anything runs, so it cannot rest on ${name}; use a fixed value`);
  const fill = ({ name, resolveStatic }: Hole): Value => (resolveStatic ? resolveStatic(place) : unknown(name));
  switch (result.kind) {
    case 'plain':
      return result.value;
    case 'entity':
      return staticValue(result.id(), place);
    case 'list':
      return result.loop ? unknown(result.loop.name) : result.items.map((item) => staticValue(item, place));
    case 'mapping':
      return Object.fromEntries(
        [...result.entries].map(([key, entry]) => [key, staticValue(entry.get(), entry.place)]),
      );
    case 'text': {
      const only = holeIn(result);
      return only ? fill(only) : result.parts.map((part) => (typeof part === 'string' ? part : fill(part))).join('');
    }
  }
}

/** Replaces an input that holds a list or a mapping with its value, so that its parts can be read. */
export function opened(result: Result, place: Place): Result {
  return holeIn(result)?.isCollection ? known(staticValue(result, place), place) : result;
}

export function entriesIn(result: Result, place: Place): Map<string, Lazy> {
  const open = opened(result, place);
  if (open.kind === 'mapping') return open.entries;
  return isNothing(open) ? new Map() : refuse(place, 'this must be a mapping');
}

/** A result as a value in a native blueprint. */
export function nativeOf(result: Result): string | number | boolean {
  if (result.kind === 'plain' && result.value !== null && typeof result.value !== 'string') return result.value;
  return templateOf(partsOf(result));
}

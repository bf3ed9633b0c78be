// A YAML document as a tree in which every node knows where it was written, so that errors in merged files have
// positions.
import type { Position } from '../../model/errors.ts';
import type { Value } from '../../model/value.ts';

export interface Origin {
  file: string;
  text: string;
}

/** Where something was written. `positionOf` turns it into a line and a column. */
export interface Place {
  origin: Origin;
  offset: number;
}

export interface Scalar extends Place {
  kind: 'scalar';
  value: null | boolean | number | string;
  /** As written, without quotes. */
  text: string;
  /** Neither quoted nor a block, so that a format may read `yes` as true. */
  plain: boolean;
}

export interface List extends Place {
  kind: 'list';
  items: Node[];
}

export interface Entry {
  name: string;
  key: Place;
  value: Node;
}

export interface Mapping extends Place {
  kind: 'mapping';
  entries: Map<string, Entry>;
}

export type Node = Scalar | List | Mapping;

export function isNull(node: Node): boolean {
  return node.kind === 'scalar' && node.value === null;
}

export function isEmptyCollection(node: Node): boolean {
  return node.kind === 'list' ? node.items.length === 0 : node.kind === 'mapping' && node.entries.size === 0;
}

// The next four functions ignore a node of the wrong shape, so that a reader can go on and find the other errors.

export function entryOf(node: Node | undefined, key: string): Entry | undefined {
  return node?.kind === 'mapping' ? node.entries.get(key) : undefined;
}

/** The value under a key. A key that is left empty counts as absent. */
export function get(node: Node | undefined, key: string): Node | undefined {
  const value = entryOf(node, key)?.value;
  return value && !isNull(value) ? value : undefined;
}

export function entriesOf(node: Node | undefined): Entry[] {
  return node?.kind === 'mapping' ? [...node.entries.values()] : [];
}

/** The items of a list. A single value counts as a list of one. */
export function itemsOf(node: Node | undefined): Node[] {
  if (!node || isNull(node)) return [];
  return node.kind === 'list' ? node.items : [node];
}

export function textOf(node: Node | undefined): string | undefined {
  return node?.kind === 'scalar' && node.value !== null ? node.text : undefined;
}

export function namesOf(node: Node | undefined): string[] {
  return entriesOf(node).map(({ name }) => name);
}

/** A record of what `read` makes of each entry, leaving out entries for which it returns undefined. */
export function mapEntries<T>(node: Node | undefined, read: (entry: Entry) => T | undefined): Record<string, T> {
  const entries: [string, T][] = [];
  for (const entry of entriesOf(node)) {
    const value = read(entry);
    if (value !== undefined) entries.push([entry.name, value]);
  }
  return Object.fromEntries(entries);
}

export function mappingOf({ origin, offset }: Place, entries: Entry[]): Mapping {
  return { kind: 'mapping', origin, offset, entries: new Map(entries.map((entry) => [entry.name, entry])) };
}

export function scalarOf({ origin, offset }: Place, text: string): Scalar {
  return { kind: 'scalar', origin, offset, value: text, text, plain: false };
}

export function toValue(node: Node, read: (scalar: Scalar) => Value = ({ value }) => value): Value {
  if (node.kind === 'scalar') return read(node);
  if (node.kind === 'list') return node.items.map((item) => toValue(item, read));
  return mapEntries(node, ({ value }) => toValue(value, read));
}

/** Makes a node from a computed value, as if it had been written at `place`. */
export function toNode(value: Value, place: Place): Node {
  const { origin, offset } = place;
  if (Array.isArray(value)) return { kind: 'list', origin, offset, items: value.map((item) => toNode(item, place)) };
  if (value === null || typeof value !== 'object') return { ...scalarOf(place, String(value ?? '')), value };
  const entries = Object.entries(value).map(([name, item]) => ({ name, key: place, value: toNode(item, place) }));
  return mappingOf(place, entries);
}

export function positionOf({ origin: { file, text }, offset }: Place): Position {
  let line = 1;
  let start = 0;
  for (let end = text.indexOf('\n'); end >= 0 && end < offset; end = text.indexOf('\n', start)) {
    line++;
    start = end + 1;
  }
  return { file, line, column: offset - start + 1 };
}

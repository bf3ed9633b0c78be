// Makes the tree of a native blueprint, each part with the place in the Brooklyn file that it came from.
import type { Value } from '../../model/value.ts';
import { type Entry, isEmptyCollection, mappingOf, type Node, type Place, toNode } from '../yaml/node.ts';

export type Tree = Placed | Value | undefined | Tree[] | { [key: string]: Tree };

class Placed {
  readonly node: Node;

  constructor(node: Node) {
    this.node = node;
  }
}

/**
 * Makes a node. Undefined values are left out, and so is a section that is then empty, unless it has a place of its
 * own.
 */
export function nodeOf(place: Place, tree: Tree): Node {
  if (tree instanceof Placed) return tree.node;
  if (tree === null || typeof tree !== 'object') return toNode(tree ?? null, place);
  if (Array.isArray(tree)) {
    const items = tree.filter((item) => item !== undefined).map((item) => nodeOf(place, item));
    return { kind: 'list', origin: place.origin, offset: place.offset, items };
  }
  const entries: Entry[] = [];
  for (const [name, item] of Object.entries(tree)) {
    if (item === undefined) continue;
    const value = nodeOf(place, item);
    if (item instanceof Placed || !isEmptyCollection(value)) entries.push({ name, key: value, value });
  }
  return mappingOf(place, entries);
}

export function at(place: Place, tree: Tree): Tree {
  return tree === undefined ? undefined : new Placed(nodeOf(place, tree));
}

/** A value exactly as it is, empty parts included. */
export function verbatim(place: Place, value: Value): Tree {
  return new Placed(toNode(value, place));
}

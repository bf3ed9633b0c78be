// Makes the tree of a native blueprint, each part with the place in the Brooklyn file that it came from.
import type { Value } from '../../model/value.ts';
import { isEmptyCollection, mappingOf, type Node, type Place, toNode } from '../yaml/node.ts';

export type Tree = Placed | Value | undefined | Tree[] | { [key: string]: Tree };

class Placed {
  readonly node: Node;

  constructor(node: Node) {
    this.node = node;
  }
}

/** What is undefined is left out, and so is a section that is then empty, unless it has a place of its own. */
export function nodeOf(place: Place, tree: Tree): Node {
  if (tree instanceof Placed) return tree.node;
  if (tree === null || typeof tree !== 'object') return toNode(tree ?? null, place);
  if (Array.isArray(tree)) {
    const items = tree.flatMap((item) => (item === undefined ? [] : nodeOf(place, item)));
    return { kind: 'list', origin: place.origin, offset: place.offset, items };
  }
  const entries = Object.entries(tree).flatMap(([name, item]) => {
    const value = item === undefined ? undefined : nodeOf(place, item);
    return value && (item instanceof Placed || !isEmptyCollection(value)) ? [{ name, key: value, value }] : [];
  });
  return mappingOf(place, entries);
}

export function at(place: Place, tree: Tree): Tree {
  return tree === undefined ? undefined : new Placed(nodeOf(place, tree));
}

/** A value exactly as it is, empty parts included. */
export function verbatim(place: Place, value: Value): Tree {
  return new Placed(toNode(value, place));
}

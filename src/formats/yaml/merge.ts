// Merges one YAML tree over another: an overlay over a file, or an application over its recipe.
import { splitEndpoint } from '../../model/blueprint/blueprint.ts';
import {
  type Entry,
  entriesOf,
  entryOf,
  get,
  isEmptyCollection,
  isNull,
  itemsOf,
  mappingOf,
  type Node,
  textOf,
} from './node.ts';

export type Merge = (base: Node, over: Node) => Node;

const replace: Merge = (_base, over) => over;

export function without(node: Node, unwanted: (entry: Entry) => boolean): Node {
  if (node.kind !== 'mapping') return node;
  return mappingOf(
    node,
    entriesOf(node).filter((entry) => !unwanted(entry)),
  );
}

/** Merges two mappings key by key, each by its own rule or else by `rest`. An empty value removes its key. */
export function byKey(rules: Record<string, Merge> = {}, rest: Merge = replace): Merge {
  const ruleFor = new Map(Object.entries(rules));
  return (base, over) => {
    if (base.kind !== 'mapping' || over.kind !== 'mapping') return over;
    const merged = mappingOf(over, entriesOf(base));
    for (const entry of entriesOf(over)) {
      const old = get(base, entry.name);
      const merge = ruleFor.get(entry.name) ?? rest;
      if (isNull(entry.value)) merged.entries.delete(entry.name);
      else merged.entries.set(entry.name, old ? { ...entry, value: merge(old, entry.value) } : entry);
    }
    return merged;
  };
}

/** Appends one list to another. An item with the identity of an earlier item replaces that item. */
export function appending(identify: (item: Node) => string): Merge {
  return (base, over) => {
    if (isEmptyCollection(over)) return base;
    if (base.kind !== 'list' || over.kind !== 'list') return over;
    const items = [...base.items];
    const indexes = new Map(items.map((item, index) => [identify(item), index]));
    for (const item of over.items) {
      items[indexes.get(identify(item)) ?? items.length] = item;
      indexes.delete(identify(item));
    }
    return { ...over, items };
  };
}

function endsOf(relation: Node): string[] {
  return itemsOf(relation).map((end) => textOf(end) ?? '');
}

/** Juju's rules for overlays, which blueprints share. `rules` are for the other top-level keys. */
export function overlaying(application: Merge, rules: Record<string, Merge> = {}): Merge {
  const merge = byKey({
    ...rules,
    applications: byKey({}, application),
    relations: appending((relation) => endsOf(relation).sort().join(' ')),
  });
  return (base, over) => {
    const entries = ['applications', 'saas'].flatMap((section) => entriesOf(get(over, section)));
    const removed = new Set(entries.filter(({ value }) => isNull(value)).map(({ name }) => name));
    const relations = entryOf(base, 'relations');
    let rest = base;
    if (relations?.value.kind === 'list') {
      const items = relations.value.items.filter(
        (relation) => !endsOf(relation).some((end) => removed.has(splitEndpoint(end).application)),
      );
      rest = mappingOf(base, [...entriesOf(base), { ...relations, value: { ...relations.value, items } }]);
    }
    // An empty top-level section of an overlay changes nothing.
    return merge(
      rest,
      without(over, ({ value }) => isNull(value)),
    );
  };
}

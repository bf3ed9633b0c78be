import { same } from '../../model/value.ts';
import { Groups } from './groups.ts';
import { atomically, Readers } from './tracking.ts';

/**
 * Finds items without scanning the others. A collection builds an index at its first use and then keeps it up to date,
 * so an index must be a constant.
 */
export interface Index<Item> {
  /** The item's group, computed from the item alone. An item with no group is left out of the index. */
  keyOf(item: Item): string | undefined;
}

/** Picks a part of an item, for a reader that should not run again when the rest changes. It must be a constant. */
export interface Selector<Item, Part> {
  partOf(item: Item): Part;
}

export type ReadonlyCollection<Item> = Omit<Collection<Item>, 'set'>;

interface BuiltIndex<Item> {
  groups: Groups<Item>;
  /** By group. `undefined` stands for every group. */
  readers: Readers;
}

/** Items by id, with indexes. Every read is tracked; see tracking.ts. */
export class Collection<Item> {
  readonly #items = new Map<string, Item>();
  /** By id. `undefined` stands for every item. */
  readonly #readers = new Readers();
  readonly #indexes = new Map<Index<Item>, BuiltIndex<Item>>();
  readonly #selectors = new Map<Selector<Item, unknown>, Readers>();
  readonly #listeners = new Set<(id: string) => void>();

  get(id: string): Item | undefined {
    this.#readers.read(id);
    return this.#items.get(id);
  }

  select<Part>(selector: Selector<Item, Part>, id: string): Part | undefined {
    let readers = this.#selectors.get(selector);
    if (!readers) {
      readers = new Readers();
      this.#selectors.set(selector, readers);
    }
    readers.read(id);
    const item = this.#items.get(id);
    return item === undefined ? undefined : selector.partOf(item);
  }

  values(): IterableIterator<Item> {
    this.#readers.read(undefined);
    return this.#items.values();
  }

  get size(): number {
    this.#readers.read(undefined);
    return this.#items.size;
  }

  /** The items of one group, or without a key those of every group, in no order. */
  *where(index: Index<Item>, key?: string): Generator<Item> {
    for (const group of this.#groups(index, key)) yield* group.values();
  }

  count(index: Index<Item>, key?: string): number {
    return this.#groups(index, key).reduce((count, group) => count + group.size, 0);
  }

  /** Calls `listener` with the id of each item that is set from now on. */
  onSet(listener: (id: string) => void): void {
    this.#listeners.add(listener);
  }

  /** Adds or replaces an item, or with `undefined` deletes it. */
  set(id: string, item: Item | undefined): void {
    const before = this.#items.get(id);
    if (before === item) return;
    if (item === undefined) this.#items.delete(id);
    else this.#items.set(id, item);
    atomically(() => {
      this.#readers.changed(id);
      this.#readers.changed(undefined);
      for (const [index, built] of this.#indexes) reindex(built, index, id, before, item);
      for (const [selector, readers] of this.#selectors) {
        if (!readers.has(id)) continue;
        const isSame =
          before !== undefined && item !== undefined && same(selector.partOf(before), selector.partOf(item));
        if (!isSame) readers.changed(id);
      }
      for (const listener of this.#listeners) listener(id);
    });
  }

  #groups(index: Index<Item>, key: string | undefined): ReadonlyMap<string, Item>[] {
    let built = this.#indexes.get(index);
    if (!built) {
      built = { groups: new Groups(), readers: new Readers() };
      for (const [id, item] of this.#items) reindex(built, index, id, undefined, item);
      this.#indexes.set(index, built);
    }
    const { groups, readers } = built;
    readers.read(key);
    return key === undefined ? [...groups.keys()].map((each) => groups.of(each)) : [groups.of(key)];
  }
}

function reindex<Item>(
  { groups, readers }: BuiltIndex<Item>,
  index: Index<Item>,
  id: string,
  before: Item | undefined,
  after: Item | undefined,
): void {
  const from = before === undefined ? undefined : index.keyOf(before);
  const to = after === undefined ? undefined : index.keyOf(after);
  if (from !== undefined && from !== to) {
    groups.delete(from, id);
    readers.changed(from);
  }
  if (after !== undefined && to !== undefined) {
    groups.set(to, id, after);
    readers.changed(to);
  }
  if (from !== undefined || to !== undefined) readers.changed(undefined);
}

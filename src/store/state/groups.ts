const NONE: ReadonlyMap<string, never> = new Map<string, never>();

/** Items by id, in named groups. A group lasts only while it has an item. */
export class Groups<Item> {
  readonly #groups = new Map<string, Map<string, Item>>();

  of(key: string): ReadonlyMap<string, Item> {
    return this.#groups.get(key) ?? NONE;
  }

  keys(): Iterable<string> {
    return this.#groups.keys();
  }

  set(key: string, id: string, item: Item): void {
    const group = this.#groups.get(key);
    if (group) group.set(id, item);
    else this.#groups.set(key, new Map([[id, item]]));
  }

  delete(key: string, id: string): void {
    const group = this.#groups.get(key);
    if (group?.delete(id) && group.size === 0) this.#groups.delete(key);
  }
}

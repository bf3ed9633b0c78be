/** Groups items by key. Groups are in the order of their first items, and items keep their order. */
export function groupBy<T, Key>(items: Iterable<T>, keyOf: (item: T) => Key): Map<Key, T[]> {
  const groups = new Map<Key, T[]>();
  for (const item of items) append(groups, keyOf(item), item);
  return groups;
}

export function append<Key, T>(groups: Map<Key, T[]>, key: Key, item: T): void {
  const group = groups.get(key);
  if (group) group.push(item);
  else groups.set(key, [item]);
}

export function increase<Key>(counts: Map<Key, number>, key: Key, by = 1): void {
  counts.set(key, (counts.get(key) ?? 0) + by);
}

/** Returns a function that gives the next number, from `first` up, that is not taken. */
export function freeNumbers(first: number, taken: ReadonlySet<number | undefined>): () => number {
  let next = first;
  return () => {
    while (taken.has(next)) next++;
    return next++;
  };
}

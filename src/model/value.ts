/** Anything that JSON can hold. */
export type Value = null | boolean | number | string | Value[] | { [key: string]: Value };

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Looks up a key that a user chose, which may be `constructor`. */
export function own<T>(record: Readonly<Record<string, T>>, key: string): T | undefined {
  return Object.hasOwn(record, key) ? record[key] : undefined;
}

export function mapValues<T, U>(record: Record<string, T>, change: (value: T, key: string) => U): Record<string, U> {
  // Start from a copy, in which even `__proto__` is an own key, so that assigning to it is safe.
  const mapped: Record<string, unknown> = { ...record };
  for (const key of Object.keys(record)) mapped[key] = change(record[key] as T, key);
  return mapped as Record<string, U>;
}

/** JSON with sorted keys: equal values give equal text. */
export function canonical(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map((item) => canonical(item ?? null)).join()}]`;
  if (!isRecord(value)) return JSON.stringify(value);
  let text = '';
  for (const key of Object.keys(value).sort())
    if (value[key] !== undefined) text += `${text && ','}${JSON.stringify(key)}:${canonical(value[key])}`;
  return `{${text}}`;
}

/** Whether two values are equal as JSON, where a key whose value is `undefined` counts as absent. */
export function same(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (Array.isArray(a) && Array.isArray(b))
    return a.length === b.length && a.every((item, index) => same(item ?? null, b[index] ?? null));
  if (!isRecord(a) || !isRecord(b)) return Object.is(a, b);
  for (const key in a) if (!same(a[key], own(b, key))) return false;
  for (const key in b) if (b[key] !== undefined && !Object.hasOwn(a, key)) return false;
  return true;
}

/** Copies `value`, with each part that `matches` replaced. Replacements are not looked into. */
export function replaceParts<Part>(
  value: unknown,
  matches: (part: unknown) => part is Part,
  replace: (part: Part) => unknown,
): unknown {
  if (matches(value)) return replace(value);
  if (Array.isArray(value)) return value.map((item) => replaceParts(item, matches, replace));
  return isRecord(value) ? mapValues(value, (item) => replaceParts(item, matches, replace)) : value;
}

export function isUrl(source: string): boolean {
  return /^https?:\/\//i.test(source);
}

/** A source as messages show it. A URL loses its user, password and query, which may hold credentials. */
export function formatSource(source: string): string {
  if (!isUrl(source)) return source;
  const { origin, pathname } = new URL(source);
  return origin + pathname;
}

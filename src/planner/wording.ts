const MAX_NAMES = 12;

/** Joins names as `a, b and c`, cut short when there are too many to read. */
export function listOf(names: readonly string[]): string {
  if (names.length > MAX_NAMES) return `${names.slice(0, MAX_NAMES).join(', ')} and ${names.length - MAX_NAMES} more`;
  return names.length > 1 ? `${names.slice(0, -1).join(', ')} and ${names.at(-1)}` : names.join('');
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

/** Lists the valid names, for an error about an unknown name. */
export function choices(owner: string, names: readonly string[]): string {
  return `${owner} has ${names.length > 0 ? listOf(names) : 'none'}`;
}

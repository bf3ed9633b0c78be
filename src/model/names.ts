/**
 * A valid name for a deployment or an application. It is safe as a directory name, and never looks like a flag or a
 * machine.
 */
export const NAME = /^[a-zA-Z][a-zA-Z0-9_-]{0,62}$/;

export type ContainerType = 'lxd' | 'kvm';

/** `web` for `web/4`. */
export function applicationOf(unit: string): string {
  return unit.slice(0, unit.lastIndexOf('/'));
}

/** 4 for `web/4`, 1 for `3/lxd/1`, 3 for `3`. */
export function numberOf(id: string): number {
  return Number(id.slice(id.lastIndexOf('/') + 1));
}

/** `3` for both `3` and `3/lxd/0`. */
export function hostOf(machine: string): string {
  const slash = machine.indexOf('/');
  return slash < 0 ? machine : machine.slice(0, slash);
}

export function isContainer(machine: string): boolean {
  return machine.includes('/');
}

/** Compares ids by their numbers, so that `web/2` comes before `web/10`, and the same way in every locale. */
export function compareIds(a: string, b: string): number {
  if (a === b) return 0;
  // Large models are sorted often, so only the part that differs is cut out.
  let start = 0;
  for (let index = 0; a[index] === b[index]; index++) if (a[index] === '/') start = index + 1;
  const [x, y] = [partAt(a, start), partAt(b, start)];
  if (x === y) return a.length - b.length;
  return Number(x) - Number(y) || (x < y ? -1 : 1);
}

function partAt(id: string, start: number): string {
  const end = id.indexOf('/', start);
  return id.slice(start, end < 0 ? undefined : end);
}

/** Deployments and applications. Safe as a folder name, and never mistaken for a flag or a machine. */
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

/** Orders ids as people count, `web/2` before `web/10`, and the same in every locale. */
export function compareIds(a: string, b: string): number {
  const left = a.split('/');
  const right = b.split('/');
  for (const [index, x] of left.entries()) {
    const y = right[index];
    if (y === undefined) return 1;
    if (x !== y) return Number(x) - Number(y) || (x < y ? -1 : 1);
  }
  return left.length - right.length;
}

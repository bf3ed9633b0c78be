import { get, type Node, namesOf } from '../yaml/node.ts';

/** An old Juju bundle has `services` too, but as a mapping. */
export function isBrooklyn(document: Node): boolean {
  return get(document, 'services')?.kind === 'list' || namesOf(document).some((name) => name.startsWith('brooklyn.'));
}

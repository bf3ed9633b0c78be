import type { Problems } from '../../problems/problems.ts';
import { without } from '../../yaml/merge.ts';
import { entryOf, type Node } from '../../yaml/node.ts';

/**
 * Handles the keys for which "unknown key" would be the wrong error, before the schema sees them. Returns the document
 * without its `x-` keys, which are there to hold anchors.
 */
export function checkSpecialKeys(root: Node, applications: Node[], problems: Problems): Node {
  for (const application of applications) {
    const juju = entryOf(application, 'num_units');
    if (juju) problems.add(juju.key, '"num_units" belongs in a Juju bundle; in a blueprint, write "units"');
  }
  return without(root, ({ name }) => name.startsWith('x-'));
}

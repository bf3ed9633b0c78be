import { without } from '../merge.ts';
import { type Problems, quote } from '../problems.ts';
import { entriesOf, get, type Node } from '../yaml/node.ts';

const NOT_YET = ['rollout', 'heal', 'scale'];
const NOT_YET_HOOKS = ['migrate'];
const JUJU_WORDS = new Map([['num_units', 'units']]);

/**
 * Deals with the keys for which "unknown key" would be the wrong answer, before the schema sees them.
 * Gives the document without its `x-` keys, which are there to hold anchors.
 */
export function screen(root: Node, applications: Node[], problems: Problems): Node {
  const refuse = (node: Node | undefined, names: string[]): void => {
    for (const { name, key } of entriesOf(node)) {
      const word = JUJU_WORDS.get(name);
      if (names.includes(name)) problems.add(key, `${quote(name)} is not supported yet; remove it for now`);
      else if (word) problems.add(key, `${quote(name)} belongs in a Juju bundle; in a blueprint, write "${word}"`);
    }
  };
  for (const application of applications) {
    refuse(application, NOT_YET);
    refuse(get(application, 'hooks'), NOT_YET_HOOKS);
  }
  return without(root, ({ name }) => name.startsWith('x-'));
}

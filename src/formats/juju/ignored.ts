// Warns once for each key that is read but not acted on, however often it appears.
import { own } from '../../model/value.ts';
import { type Problems, quote } from '../problems/problems.ts';
import { nearest } from '../problems/suggest.ts';
import { entriesOf, get, isNull, type Node, type Place } from '../yaml/node.ts';
import { TOP_LEVEL_KEYS } from './layout.ts';
import { APPLICATION_KEYS, MACHINE_KEYS } from './schema.ts';

const IMAGE = "machines run their location's image";
const STORE = 'billet fetches no charms';
const MODELS = 'billet makes no relations between deployments';

const REASONS = {
  series: IMAGE,
  base: IMAGE,
  'default-base': IMAGE,
  channel: STORE,
  revision: STORE,
  saas: MODELS,
  offers: MODELS,
  'exposed-endpoints': '"expose" opens all of a charm\'s ports, to everyone',
  annotations: 'billet keeps none',
  bindings: "every endpoint is bound to its machine's address",
  storage: 'billet attaches no volumes',
  devices: 'billet attaches no devices',
  trust: 'billet gives charms no credentials',
  plan: 'billet has no billing plans',
};

export function warnOfIgnoredKeys(root: Node, problems: Problems): void {
  const found = new Map<string, { place: Place; count: number }>();
  const visit = (node: Node, known: string[]): void => {
    for (const { name, key, value } of entriesOf(node)) {
      const reason = own(REASONS, name);
      if (known.includes(name) && (!reason || isNull(value))) continue;
      const near = known.includes(name) ? undefined : nearest(name, known);
      const message = known.includes(name)
        ? `${quote(name)} is not acted on: ${reason}`
        : `unknown key ${quote(name)} is ignored${near ? `; did you mean "${near}"?` : ''}`;
      const { place = key, count = 0 } = found.get(message) ?? {};
      found.set(message, { place, count: count + 1 });
    }
  };
  visit(root, TOP_LEVEL_KEYS);
  for (const { value } of entriesOf(get(root, 'machines'))) visit(value, MACHINE_KEYS);
  for (const { value } of entriesOf(get(root, 'applications'))) visit(value, APPLICATION_KEYS);
  for (const [message, { place, count }] of found) {
    problems.warn(place, count > 1 ? `${message} (${count} places)` : message);
  }
}

// Recognizes a bundle by its content, and brings each of its spellings to one layout.

import { type Problems, quote } from '../problems/problems.ts';
import { byKey, overlaying, without } from '../yaml/merge.ts';
import { type Entry, entriesOf, entryOf, get, mappingOf, type Node, textOf } from '../yaml/node.ts';

const DESCRIPTIVE_KEYS = ['name', 'description', 'tags', 'docs', 'issues', 'source', 'website', 'variables'];
export const TOP_LEVEL_KEYS = [
  'applications',
  'services',
  'machines',
  'relations',
  'saas',
  'series',
  'default-base',
  'bundle',
  ...DESCRIPTIVE_KEYS,
];
const BLUEPRINT_KEYS = ['units', 'recipe', 'service', 'ports', 'needs', 'hooks', 'env', 'manifest', 'protect'];
const MAPPINGS = [
  'options',
  'annotations',
  'bindings',
  'storage',
  'devices',
  'resources',
  'offers',
  'exposed-endpoints',
];

/**
 * The applications of a bare bundle, a fragment that has them at the top level. An overlay may also name the
 * applications in `known`.
 */
function bareApplications(document: Node, known?: Node): Entry[] {
  if (entryOf(document, 'applications') || entryOf(document, 'services')) return [];
  return entriesOf(document).filter(
    ({ name, value }) =>
      !TOP_LEVEL_KEYS.includes(name) &&
      (entryOf(known, name) || ['charm', 'num_units', 'to'].some((key) => entryOf(value, key))),
  );
}

export function isBare(document: Node): boolean {
  return bareApplications(document).length > 0;
}

export function isBundle(document: Node): boolean {
  if (entryOf(document, 'bundle')) return true;
  const sections = ['applications', 'services'].flatMap((section) => entriesOf(get(document, section)));
  const applications = [...sections, ...bareApplications(document)];
  const any = (keys: string[]): boolean => applications.some(({ value }) => keys.some((key) => entryOf(value, key)));
  if (any(['num_units']) && any(['charm'])) return true;
  const isEverywhere =
    applications.some(({ value }) => textOf(get(value, 'to')) === 'all') &&
    !applications.some(({ name }) => name === 'all');
  if (any(BLUEPRINT_KEYS) || isEverywhere || entryOf(document, 'inputs') || entryOf(document, 'location')) return false;
  return any(['charm', 'num_units']) || isBare(document);
}

/** Finds the first bundle of a juju-deployer file, which has its bundles under names, each with its own `services`. */
export function deployerBundle(document: Node): Entry | undefined {
  if (get(document, 'applications') || get(document, 'services')) return undefined;
  return entriesOf(document).find(({ value }) =>
    entriesOf(get(value, 'services')).some((each) => get(each.value, 'charm') ?? get(each.value, 'branch')),
  );
}

export function refuseDeployerLayout(document: Node, problems: Problems): void {
  const named = deployerBundle(document);
  if (!named) return;
  problems.stop(
    named.key,
    `cannot read the juju-deployer layout; move what is under ${quote(named.name)} to the top level`,
  );
}

/** Renames the entry `from` to `to`, unless that name is taken. */
function rename(node: Node, from: string, to: string): Node {
  if (!entryOf(node, from) || entryOf(node, to)) return node;
  return mappingOf(
    node,
    entriesOf(node).map((entry) => (entry.name === from ? { ...entry, name: to } : entry)),
  );
}

/** The document with its applications under `applications`, and their counts under `num_units`. */
function normalize(document: Node, problems: Problems, known?: Node): Node {
  const bare = new Set(bareApplications(document, known));
  const root = rename(
    without(document, (entry) => bare.has(entry)),
    'services',
    'applications',
  );
  const old = entryOf(root, 'services');
  if (old) problems.add(old.key, '"services" is the old spelling of "applications"; keep one');
  const section = bare.size > 0 ? mappingOf(document, [...bare]) : get(root, 'applications');
  if (section?.kind !== 'mapping') return root;
  const applications = entriesOf(section).map((entry) => ({
    ...entry,
    value: rename(entry.value, 'scale', 'num_units'),
  }));
  const key = entryOf(root, 'applications')?.key ?? document;
  return mappingOf(root, [...entriesOf(root), { name: 'applications', key, value: mappingOf(section, applications) }]);
}

export function refuseKubernetes(root: Node, problems: Problems): void {
  const kind = get(root, 'bundle') ?? (textOf(get(root, 'series')) === 'kubernetes' ? get(root, 'series') : undefined);
  if (!kind) return;
  if (textOf(kind) !== 'kubernetes') problems.add(kind, '"bundle" can only be kubernetes; for machines, remove it');
  else problems.stop(kind, 'cannot use a Kubernetes bundle ("bundle: kubernetes"): billet deploys onto machines only');
}

const overlayBundle = overlaying(byKey(Object.fromEntries(MAPPINGS.map((key) => [key, byKey()]))), {
  saas: byKey(),
});

/** Merges a bundle and its overlays into one normalized document. */
export function mergeBundle(base: Node, overlays: Node[], problems: Problems): Node {
  return overlays.reduce(
    (root, overlay) => overlayBundle(root, normalize(overlay, problems, get(root, 'applications'))),
    normalize(base, problems),
  );
}

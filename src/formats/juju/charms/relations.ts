// Finds the endpoints that a relation between two charms stands for.
import { type Relation, splitEndpoint } from '../../../model/blueprint/blueprint.ts';
import { type Endpoint, endpointsOf, JUJU_INFO } from '../../../model/blueprint/charm.ts';
import { own } from '../../../model/value.ts';
import type { Problems } from '../../problems/problems.ts';
import { unknown } from '../../problems/suggest.ts';
import { itemsOf, type Node, textOf } from '../../yaml/node.ts';
import type { Metadata } from './metadata.ts';

/**
 * Charm metadata by application. The built-in `ubuntu` has an entry with no metadata, and a missing charm has no entry.
 */
export type Known = Map<string, Metadata | undefined>;

interface Candidate extends Endpoint {
  text: string;
  isImplicit: boolean;
}

function candidates(end: string, known: Known, node: Node | undefined, problems: Problems): Candidate[] {
  const { application, name } = splitEndpoint(end);
  const declared = known.get(application)?.charm.endpoints ?? {};
  const all = Object.entries(endpointsOf(declared)).filter(([, { role }]) => role !== 'peers');
  const named = all.filter(([endpoint]) => name === undefined || endpoint === name);
  if (named.length === 0) {
    const names = all.map(([endpoint]) => endpoint);
    problems.add(node, `${application} has no such end: ${unknown('endpoint', name ?? '', names)}`);
  }
  return named.map(([endpoint, rest]) => ({
    ...rest,
    text: `${application}:${endpoint}`,
    isImplicit: endpoint === JUJU_INFO && !own(declared, JUJU_INFO),
  }));
}

function infer(relation: Relation, known: Known, node: Node | undefined, problems: Problems): Relation | undefined {
  const [left = [], right = []] = relation.map((end) => candidates(end, known, node, problems));
  if (left.length === 0 || right.length === 0) return undefined;
  const all = left
    .flatMap((a) => right.map((b) => [a, b] as const))
    .filter(([a, b]) => a.interface === b.interface && a.role !== b.role);
  const explicit = all.filter((pair) => !pair.some(({ isImplicit }) => isImplicit));
  const [pair, ...others] = explicit.length > 0 ? explicit : all;
  const cannot = `cannot relate ${relation.join(' to ')}`;
  if (!pair) return problems.add(node, `${cannot}: neither provides an interface that the other requires`);
  if (others.length > 0) {
    const examples = [pair, ...others].slice(0, 3).map(([a, b]) => `[${a.text}, ${b.text}]`);
    return problems.add(node, `the relation can be read in more than one way; write ${examples.join(' or ')}`);
  }
  const hasSubordinate = relation.some((end) => known.get(splitEndpoint(end).application)?.charm.subordinate);
  if (pair.some(({ container }) => container) && !hasSubordinate)
    return problems.add(node, `${cannot}: with "scope: container", one of them must be a subordinate`);
  return [pair[0].text, pair[1].text];
}

/** Names both endpoints of each relation. A relation with an end whose charm is missing stays as it was written. */
export function inferRelations(
  relations: Relation[],
  section: Node | undefined,
  known: Known,
  problems: Problems,
): Relation[] {
  const keyOf = (ends: (string | undefined)[]): string => ends.toSorted().join(' ');
  const nodes = new Map(itemsOf(section).map((node) => [keyOf(itemsOf(node).map((end) => textOf(end)?.trim())), node]));
  const seen = new Set<string>();
  const uses = new Map<string, number>();
  const inferred: Relation[] = [];
  for (const written of relations) {
    const names = written.map((end) => splitEndpoint(end).application);
    if (!names.every((name) => known.has(name)) || !names.some((name) => known.get(name))) {
      inferred.push(written);
      continue;
    }
    const node = nodes.get(keyOf(written));
    const relation = infer(written, known, node, problems);
    // An overlay may name in full what its base left to be inferred.
    if (!relation || seen.has(keyOf(relation))) continue;
    seen.add(keyOf(relation));
    for (const end of relation) {
      const { application, name = '' } = splitEndpoint(end);
      const limit = own(known.get(application)?.limits ?? {}, name);
      uses.set(end, (uses.get(end) ?? 0) + 1);
      if (limit && (uses.get(end) ?? 0) > limit)
        problems.add(node, `${end} has too many relations: its charm allows ${limit}`);
    }
    inferred.push(relation);
  }
  return inferred;
}

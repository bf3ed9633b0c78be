import { type Relation, splitEndpoint } from '../model/blueprint/blueprint.ts';
import { groupBy } from '../model/util/collections.ts';
import { maxWeightMatching } from './matching/hungarian.ts';

/** A relation's key, which is the same for either order of its ends. */
function keyOf(relation: Relation, part = (endpoint: string): string => endpoint): string {
  return relation.map(part).sort().join(' ');
}

function applicationsOf(relation: Relation): string {
  return keyOf(relation, (endpoint) => splitEndpoint(endpoint).application);
}

/**
 * Whether two endpoints can be the same. Juju infers an endpoint that has no name, so such an endpoint agrees with any.
 */
function agree(a: string, b: string): boolean {
  const [left, right] = [splitEndpoint(a), splitEndpoint(b)];
  return left.application === right.application && (!left.name || !right.name || left.name === right.name);
}

function fits([a, b]: Relation, [c, d]: Relation): boolean {
  return (agree(a, c) && agree(b, d)) || (agree(a, d) && agree(b, c));
}

export function inOrder(relations: Relation[]): Relation[] {
  return relations.toSorted((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1));
}

/** Matches wanted relations with existing relations, one to one, and returns what is left of each. */
export function compareRelations(wanted: Relation[], live: Relation[]): { missing: Relation[]; extra: Relation[] } {
  const rows = inOrder(Array.from(groupBy(wanted, (ends) => keyOf(ends)).values(), ([first]) => first as Relation));
  const columns = inOrder(live);
  const between = groupBy(columns.entries(), ([, relation]) => applicationsOf(relation));
  const shares = maxWeightMatching({
    rows: rows.map(() => 1),
    columns: columns.map(() => 1),
    edges(row) {
      const relation = rows[row] as Relation;
      const fitting = (between.get(applicationsOf(relation)) ?? []).filter(([, other]) => fits(relation, other));
      // The weights favour the most pairs first, and then the most ends that are written alike.
      return {
        columns: fitting.map(([column]) => column),
        bounds: fitting.map(([, other]) => 2 * rows.length + 1 + relation.filter((end) => other.includes(end)).length),
      };
    },
  });
  const used = new Set(shares.flatMap((share) => [...share.keys()]));
  return {
    missing: rows.filter((_, row) => shares[row]?.size === 0),
    extra: columns.filter((_, column) => !used.has(column)),
  };
}

import { splitEndpoint } from '../../model/blueprint/blueprint.ts';
import { type Problems, quote } from '../problems/problems.ts';
import { unknown } from '../problems/suggest.ts';
import { type Node, positionOf, textOf } from '../yaml/node.ts';

export interface End {
  text: string;
  application: string;
  name?: string;
  node: Node;
}

/** Reads the entries of `relations`. An entry that is not a valid pair is reported, and returned with no ends. */
export function readPairs(
  section: Node | undefined,
  names: string[],
  problems: Problems,
): { node: Node; ends: End[] }[] {
  const known = new Set(names);
  const seen = new Map<string, Node>();
  return (section?.kind === 'list' ? section.items : []).map((node) => {
    const items = node.kind === 'list' ? node.items : [];
    const ends: End[] = [];
    for (const item of items) {
      const text = textOf(item)?.trim() ?? '';
      if (/^[^\s:]+(:[^\s:]+)?$/.test(text)) ends.push({ text, ...splitEndpoint(text), node: item });
    }
    const [a, b] = ends;
    if (!a || !b || items.length !== 2) {
      problems.add(
        node,
        'a relation must be a list of two ends, such as [web:db, pg:sql], with no space after a colon',
      );
      return { node, ends: [] };
    }
    for (const { application, node: end } of ends) {
      if (!known.has(application)) problems.add(end, () => unknown('application', application, names));
    }
    const id = [a.text, b.text].sort().join(' ');
    const first = seen.get(id);
    seen.set(id, node);
    if (first) problems.add(node, () => `duplicate relation, first on line ${positionOf(first).line}; keep one`);
    if (a.application !== b.application) return { node, ends };
    problems.add(node, `cannot relate ${quote(a.application)} to itself; its units know each other as peers`);
    return { node, ends: [] };
  });
}

import type { Place } from '../yaml/node.ts';
import type { Problems } from './problems.ts';

export interface Edge {
  from: string;
  to: string;
  place: Place;
}

/** Reports each edge that closes a cycle, with the path round it. Returns whether there was a cycle. */
export function reportCycles(edges: Edge[], problems: Problems, explain: (path: string) => string): boolean {
  const graph = new Map<string, Map<string, Edge>>();
  for (const edge of edges) {
    const out = graph.get(edge.from) ?? new Map();
    if (!out.has(edge.to)) graph.set(edge.from, out.set(edge.to, edge));
  }
  const states = new Map<string, 'open' | 'done'>();
  // The search keeps its own stack, since a chain may be deeper than the call stack.
  const path: { name: string; rest: Iterator<Edge> | undefined }[] = [];
  const enter = (name: string): void => {
    if (states.has(name)) return;
    states.set(name, 'open');
    path.push({ name, rest: graph.get(name)?.values() });
  };
  let found = false;
  for (const start of graph.keys()) {
    enter(start);
    for (let top = path.at(-1); top; top = path.at(-1)) {
      const edge: Edge | undefined = top.rest?.next().value;
      if (!edge) {
        states.set(top.name, 'done');
        path.pop();
      } else if (states.get(edge.to) === 'open') {
        const names = path.map(({ name }) => name);
        problems.add(edge.place, explain([edge.from, ...names.slice(names.indexOf(edge.to))].join(' -> ')));
        found = true;
      } else enter(edge.to);
    }
  }
  return found;
}

import { BilletError, type Problem } from '../../model/errors.ts';
import { formatReference } from '../report.ts';
import type { Node } from './graph.ts';

/** A binary heap, lowest rank first. */
class Ready {
  readonly #nodes: Node[] = [];

  add(node: Node): void {
    let index = this.#nodes.length;
    for (let above = this.#nodes[(index - 1) >> 1]; above && above.rank > node.rank; ) {
      this.#nodes[index] = above;
      index = (index - 1) >> 1;
      above = this.#nodes[(index - 1) >> 1];
    }
    this.#nodes[index] = node;
  }

  take(): Node | undefined {
    const nodes = this.#nodes;
    const first = nodes[0];
    const last = nodes.pop();
    if (!last || last === first) return first;
    let index = 0;
    for (;;) {
      let child = 2 * index + 1;
      if ((nodes[child + 1]?.rank ?? Infinity) < (nodes[child]?.rank ?? Infinity)) child++;
      const below = nodes[child];
      if (!below || below.rank >= last.rank) break;
      nodes[index] = below;
      index = child;
    }
    nodes[index] = last;
    return first;
  }
}

/** Of the nodes whose dependencies are done, the one written first goes next. Throws if there is a cycle. */
export function orderOf(nodes: Node[]): Node[] {
  const waiting = new Map<Node, number>();
  for (const node of nodes) for (const next of node.next) waiting.set(next, (waiting.get(next) ?? 0) + 1);
  const ready = new Ready();
  for (const node of nodes) if (!waiting.has(node)) ready.add(node);
  const order: Node[] = [];
  for (let node = ready.take(); node; node = ready.take()) {
    order.push(node);
    for (const next of node.next) {
      const left = (waiting.get(next) ?? 0) - 1;
      waiting.set(next, left);
      if (left === 0) ready.add(next);
    }
  }
  if (order.length === nodes.length) return order;
  throw new BilletError('invalid', cyclesAmong(nodes.filter((node) => waiting.get(node))).map(describeCycle));
}

/** Each stuck node waits for another, so walking backwards from any of them comes round to a cycle. */
function cyclesAmong(stuck: Node[]): Node[][] {
  const awaited = new Map<Node, Node>();
  for (const node of stuck) for (const next of node.next) awaited.set(next, node);
  const seen = new Set<Node>();
  return stuck.flatMap((start) => {
    const path: Node[] = [];
    let node: Node | undefined = start;
    for (; node && !seen.has(node); node = awaited.get(node)) {
      seen.add(node);
      path.push(node);
    }
    const entry = node ? path.indexOf(node) : -1;
    return entry < 0 ? [] : [path.slice(entry).reverse()];
  });
}

function describeCycle(cycle: Node[]): Problem {
  const head = cycle.reduce((best, node) => (node.work && (!best.work || node.rank < best.rank) ? node : best));
  const start = cycle.indexOf(head);
  const path = [...cycle.slice(start), ...cycle.slice(0, start), head].map(({ resource }) => formatReference(resource));
  return {
    message: `these resources must each come before the next, in a cycle: ${path.join(' -> ')}; remove one of these orderings`,
    position: head.resource.position,
  };
}

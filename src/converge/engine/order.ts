import TinyQueue from 'tinyqueue';
import { BilletError, type Problem } from '../../model/errors.ts';
import { formatReference } from '../report.ts';
import type { Node } from './graph.ts';

/** Sorts the graph: of the nodes whose dependencies are done, the first in the catalog goes next. Throws on a cycle. */
export function orderOf(nodes: Node[]): Node[] {
  const waiting = new Map<Node, number>();
  for (const node of nodes) for (const next of node.next) waiting.set(next, (waiting.get(next) ?? 0) + 1);
  const ready = new TinyQueue<Node>([], (a, b) => a.rank - b.rank);
  for (const node of nodes) if (!waiting.has(node)) ready.push(node);
  const order: Node[] = [];
  for (let node = ready.pop(); node; node = ready.pop()) {
    order.push(node);
    for (const next of node.next) {
      const left = (waiting.get(next) ?? 0) - 1;
      waiting.set(next, left);
      if (left === 0) ready.push(next);
    }
  }
  if (order.length === nodes.length) return order;
  throw new BilletError('invalid', cyclesAmong(nodes.filter((node) => waiting.get(node))).map(describeCycle));
}

/**
 * Finds the cycles among nodes that could not be sorted. Each waits for another, so a walk backwards ends in a cycle.
 */
function cyclesAmong(stuck: Node[]): Node[][] {
  const awaited = new Map<Node, Node>();
  for (const node of stuck) for (const next of node.next) awaited.set(next, node);
  const seen = new Set<Node>();
  const cycles: Node[][] = [];
  for (const start of stuck) {
    const path: Node[] = [];
    let node: Node | undefined = start;
    while (node && !seen.has(node)) {
      seen.add(node);
      path.push(node);
      node = awaited.get(node);
    }
    // The walk may also end at a node from an earlier walk, whose cycle is already listed.
    if (node && path.includes(node)) cycles.push(path.slice(path.indexOf(node)).reverse());
  }
  return cycles;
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

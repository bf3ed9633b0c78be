/** Visits every node of a syntax tree, the manifest's or Ruby's, parents first. */
export function walk<Node extends { kind: string }>(tree: unknown, visit: (node: Node) => void): void {
  // A long chain of operators is as deep as it is long, so this keeps its own stack.
  for (const stack = [tree]; stack.length > 0; ) {
    const item = stack.pop();
    if (typeof item !== 'object' || item === null) continue;
    if ('kind' in item) visit(item as Node);
    if ('kind' in item && item.kind === 'literal') continue;
    for (const [key, child] of Object.entries(item).reverse()) if (key !== 'at') stack.push(child);
  }
}

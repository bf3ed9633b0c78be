// Evaluates collectors and chaining arrows. Both are only recorded here, and take effect later in the compilation.
import { Collector, type Operand, type Query } from '../catalog/collectors.ts';
import { fail } from '../errors.ts';
import type { Expression, Node } from '../syntax/ast.ts';
import { asReference, Reference } from '../types/type.ts';
import { equals } from '../values/compare.ts';
import { display } from '../values/display.ts';
import { describeKind, flatten, type Val } from '../values/value.ts';
import { evaluateAttributes, typeNameOf } from './declare.ts';
import type { Scope } from './scope.ts';

export function evaluateCollector(node: Node<'collect'>, scope: Scope): Val {
  const type = typeNameOf(scope.evaluate(node.type));
  if (type === 'class') fail('classes cannot be collected');
  if (node.exported) {
    // Modules often collect by default, whether or not anything is exported.
    const why = 'billet has no PuppetDB, and nor has "puppet apply" by default';
    scope.compiler.warnOnce(`no exported ${new Reference(type)} is collected: ${why}`, node.at);
    return new Collector(type, () => false, new Map(), node.at);
  }
  const query = node.query ? compileQuery(node.query, scope) : () => true;
  const collector = new Collector(type, query, evaluateAttributes(node.attributes, scope), node.at);
  scope.compiler.collectors.push(collector);
  return collector;
}

function compileQuery(node: Expression, scope: Scope): Query {
  const invalid = (): never =>
    fail('a query compares attributes to values with == and !=, joined by "and" and "or"', node.at);
  if (node.kind !== 'binary') return invalid();
  const { operator, left, right } = node;
  if (operator === 'and' || operator === 'or') {
    const [a, b] = [compileQuery(left, scope), compileQuery(right, scope)];
    return operator === 'and' ? (resource) => a(resource) && b(resource) : (resource) => a(resource) || b(resource);
  }
  if ((operator !== '==' && operator !== '!=') || right.kind === 'array' || right.kind === 'hash') return invalid();
  const [name, wanted] = [display(scope.evaluate(left)), scope.evaluate(right)];
  if (operator === '!=') return (resource) => !equals(resource.get(name), wanted);
  if (name === 'tag') {
    const tags = flatten(wanted).map((tag) => display(tag).toLowerCase());
    return (resource) => tags.some((tag) => resource.isTagged(tag));
  }
  return (resource) => {
    const value = resource.get(name);
    return Array.isArray(value) ? value.some((item) => equals(item, wanted)) : equals(value, wanted);
  };
}

export function evaluateChain({ left, right, arrow, at }: Node<'chain'>, scope: Scope): Val {
  const operands = (node: Expression): Operand[] =>
    flatten(scope.evaluate(node)).map((value) => {
      if (value instanceof Collector) return value;
      return (
        asReference(value) ??
        fail(`an arrow joins resources, classes or collectors, not ${describeKind(value)}`, node.at)
      );
    });
  const [first, second] = [operands(left), operands(right)];
  const [sources, targets] = arrow[0] === '<' ? [second, first] : [first, second];
  scope.compiler.chains.push({ sources, targets, relationship: arrow.includes('~') ? 'notify' : 'before', at });
  if (second.length === 1 && second[0] instanceof Collector && !first.includes(second[0])) second[0].bridged = first;
  return second.length > 0 ? second : first;
}

import type { Compiler } from '../compiler.ts';
import { fail } from '../errors.ts';
import { evaluateAttributes, typeNameOf } from '../evaluate/declare.ts';
import type { Scope } from '../evaluate/scope.ts';
import type { Expression, Node } from '../syntax/ast.ts';
import type { Place } from '../syntax/source.ts';
import { asReference, Reference } from '../types/type.ts';
import { equals } from '../values/compare.ts';
import { display } from '../values/display.ts';
import { describeKind, flatten, Rich, type Val } from '../values/value.ts';
import type { Declared, Settings } from './declared.ts';

type Query = (resource: Declared) => boolean;

export class Collector extends Rich {
  readonly kind = 'CatalogEntry';
  readonly collected = new Set<Declared>();
  /** What stands before it in a chain, and takes its place there if it collects nothing. */
  bridged: Operand[] = [];
  readonly #type: string;
  readonly #query: Query;
  readonly #settings: Settings;
  readonly #at: Place;

  constructor(type: string, query: Query, settings: Settings, at: Place) {
    super();
    this.#type = type;
    this.#query = query;
    this.#settings = settings;
    this.#at = at;
  }

  toString(): string {
    return `${new Reference(this.#type)} <| |>`;
  }

  /** Realises and overrides what matches. Says whether anything was new. */
  collect({ resources, overrides }: Compiler): boolean {
    const before = this.collected.size;
    for (const resource of resources.ofType(this.#type)) {
      if (this.collected.has(resource) || !this.#query(resource)) continue;
      resource.virtual = false;
      this.collected.add(resource);
      if (this.#settings.size > 0) overrides.force(resource, this.#settings, this.#at);
    }
    return this.collected.size > before;
  }
}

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

type Operand = Reference | Collector;

export interface Chain {
  sources: Operand[];
  targets: Operand[];
  relationship: 'before' | 'notify';
  at: Place;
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

export function applyChain({ sources, targets, relationship, at }: Chain, { resources, budget }: Compiler): void {
  const resolve = (operands: Operand[], bridge: boolean): Declared[] =>
    operands.flatMap((operand) => {
      if (operand instanceof Reference)
        return resources.find(operand) ?? fail(`cannot find ${operand}, which this arrow names`, at);
      return bridge && operand.collected.size === 0 ? resolve(operand.bridged, true) : [...operand.collected];
    });
  const later = resolve(targets, false);
  for (const source of resolve(sources, true)) {
    source.arrows ??= [];
    for (const target of later) {
      budget.step();
      source.arrows.push([relationship, target]);
    }
  }
}

import { fail } from '../errors.ts';
import type { Budget } from '../limits.ts';
import type { Place } from '../syntax/source.ts';
import { Reference } from '../types/type.ts';
import { Rich } from '../values/value.ts';
import type { Declared, Settings } from './declared.ts';
import type { Overrides } from './overrides.ts';
import type { Resources } from './resources.ts';

export type Query = (resource: Declared) => boolean;

/** A resource collector, `Type <| query |>`, and the resources that it has matched so far. */
export class Collector extends Rich {
  readonly kind = 'CatalogEntry';
  readonly collected = new Set<Declared>();
  /** The operands before this collector in a chain, which take its place if it collects nothing. */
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

  /** Realises and overrides the matching resources. Returns whether any of them was new. */
  collect(resources: Resources, overrides: Overrides): boolean {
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

export type Operand = Reference | Collector;

export interface Chain {
  sources: Operand[];
  targets: Operand[];
  relationship: 'before' | 'notify';
  at: Place;
}

export function applyChain({ sources, targets, relationship, at }: Chain, resources: Resources, budget: Budget): void {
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

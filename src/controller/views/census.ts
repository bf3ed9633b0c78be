import { Groups } from '../../store/state/groups.ts';
import type { Deployment } from '../deployment.ts';
import type { Progress } from './unit/progress.ts';

/** It must be a constant, and may look only at what the item's progress follows from. */
export type Trait<Item, State> = (item: Item, progress: Progress<State>, deployment: Deployment) => unknown;

export interface Population<Item, State> {
  all(deployment: Deployment): Item[];
  get(deployment: Deployment, id: string): Item | undefined;
  progress(deployment: Deployment, item: Item): Progress<State>;
  groupOf(id: string): string;
  compare(a: Item, b: Item): number;
}

/**
 * An index on progress: which items have a trait. Only those that have been stirred are looked at again, and only
 * when somebody asks, so a question costs what has changed and what it finds, however many items there are.
 */
export class Census<Item extends { id: string }, State> {
  readonly #deployment: Deployment;
  readonly #population: Population<Item, State>;
  readonly #traits = new Map<Trait<Item, State>, Groups<Item>>();
  readonly #stirred = new Set<string>();
  /** As it was when each item was last looked at. */
  readonly #progress = new Map<string, Progress<State>>();
  /** The groups that are in order. One stays so while it only loses items. */
  readonly #sorted = new WeakSet<object>();

  constructor(deployment: Deployment, population: Population<Item, State>) {
    this.#deployment = deployment;
    this.#population = population;
    this.#stirAll();
  }

  stir(id: string): void {
    this.#stirred.add(id);
  }

  /** Nothing for an item that is gone. */
  progressOf(id: string): Progress<State> | undefined {
    this.#catchUp();
    return this.#progress.get(id);
  }

  /** In no order. Without a group, those of every group. */
  *having(trait: Trait<Item, State>, group?: string): Generator<Item> {
    const groups = this.#groupsWith(trait);
    for (const key of group === undefined ? groups.keys() : [group]) yield* groups.of(key).values();
  }

  count(trait: Trait<Item, State>, group?: string): number {
    const groups = this.#groupsWith(trait);
    let count = 0;
    for (const key of group === undefined ? groups.keys() : [group]) count += groups.of(key).size;
    return count;
  }

  inOrder(trait: Trait<Item, State>, group: string): Iterable<Item> {
    const groups = this.#groupsWith(trait);
    if (!this.#sorted.has(groups.of(group))) {
      const items = [...groups.of(group).values()].sort(this.#population.compare);
      for (const { id } of items) groups.delete(group, id);
      for (const item of items) groups.set(group, item.id, item);
      this.#sorted.add(groups.of(group));
    }
    return groups.of(group).values();
  }

  #groupsWith(trait: Trait<Item, State>): Groups<Item> {
    const groups = this.#traits.get(trait) ?? new Groups<Item>();
    if (!this.#traits.has(trait)) {
      this.#traits.set(trait, groups);
      this.#stirAll();
    }
    this.#catchUp();
    return groups;
  }

  #stirAll(): void {
    for (const { id } of this.#population.all(this.#deployment)) this.#stirred.add(id);
  }

  #catchUp(): void {
    for (const id of this.#stirred) {
      this.#review(id);
      this.#stirred.delete(id);
    }
  }

  #review(id: string): void {
    const deployment = this.#deployment;
    const population = this.#population;
    const key = population.groupOf(id);
    const item = population.get(deployment, id);
    const progress = item && population.progress(deployment, item);
    if (progress) this.#progress.set(id, progress);
    else this.#progress.delete(id);
    for (const [trait, groups] of this.#traits) {
      if (!item || !progress || !trait(item, progress, deployment)) {
        groups.delete(key, id);
        continue;
      }
      const before = groups.of(key).get(id);
      if (!before || population.compare(before, item) !== 0) this.#sorted.delete(groups.of(key));
      groups.set(key, id, item);
    }
  }
}

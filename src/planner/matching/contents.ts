// The units and constraints of machines and machine slots, interned so that they are cheap to compare.

import { isBilletError } from '../../model/errors.ts';
import { parseConstraints } from '../../model/machines/constraints.ts';
import type { MachineSlot } from '../../model/plan/topology.ts';
import { append, groupBy, increase } from '../../model/util/collections.ts';
import { canonical } from '../../model/value.ts';
import type { Machine } from '../tree.ts';

export type MachineOrSlot = Machine | MachineSlot;

export interface Content {
  id: number;
  /** Unit counts by application, not counting containers. */
  own: Map<string, number>;
  /** Unit counts by machine type and application, counting containers. */
  all: Map<string, number>;
  /** The number of containers that hold units. */
  containers: number;
}

export const NO_CONSTRAINTS = 0;

function meaningOf(constraints: string): string {
  try {
    return canonical(parseConstraints(constraints));
  } catch (error) {
    // A status from a newer Juju may have keys that billet does not know.
    if (isBilletError(error)) return constraints;
    throw error;
  }
}

export class Contents {
  readonly #byMachine = new Map<MachineOrSlot, Content>();
  readonly #byKey = new Map<string, Content>();
  readonly #meanings = new Map([[meaningOf(''), NO_CONSTRAINTS]]);
  readonly #constraints = new Map<string, number>();

  /**
   * The content of a machine or a machine slot. Machines with the same units share one object, and so do machine slots,
   * since each lists its applications in a fixed order.
   */
  of(machine: MachineOrSlot): Content {
    let content = this.#byMachine.get(machine);
    if (content) return content;
    const applications: string[] = [];
    if ('slots' in machine) for (const slot of machine.slots) applications.push(slot.application);
    else for (const unit of machine.units) if (!unit.everywhere) applications.push(unit.application);
    const inner: Content[] = [];
    let key = `${machine.type} ${applications.join()}`;
    if (machine.containers.length > 0) {
      for (const container of machine.containers) {
        const held = this.of(container);
        if (held.all.size > 0) inner.push(held);
      }
      key += ` ${Int32Array.from(inner, ({ id }) => id).sort()}`;
    }
    content = this.#byKey.get(key) ?? this.#add(key, machine.type, applications, inner);
    this.#byMachine.set(machine, content);
    return content;
  }

  #add(key: string, type: string, applications: string[], inner: Content[]): Content {
    const content: Content = { id: this.#byKey.size, own: new Map(), all: new Map(), containers: inner.length };
    for (const application of applications) {
      increase(content.own, application);
      increase(content.all, `${type} ${application}`);
    }
    for (const { all } of inner) for (const [what, count] of all) increase(content.all, what, count);
    this.#byKey.set(key, content);
    return content;
  }

  /** An id that is the same for all constraints that mean the same. */
  constraintsOf({ constraints }: MachineOrSlot): number {
    let id = this.#constraints.get(constraints);
    if (id === undefined) {
      const meaning = meaningOf(constraints);
      id = this.#meanings.get(meaning) ?? this.#meanings.size;
      this.#meanings.set(meaning, id);
      this.#constraints.set(constraints, id);
    }
    return id;
  }
}

/** Counts the units that a content has in common with each content of a list, visiting only contents that overlap. */
export class Overlaps {
  /** For each distinct content, where it stands in the list. */
  readonly #positions: number[][];
  /** For each kind of unit, the distinct contents that have it: index, count, index, count and so on. */
  readonly #having = new Map<string, number[]>();
  // Working space, since the loops below run for every pair of machine and place.
  readonly #sums: Int32Array;
  readonly #touched: Int32Array;
  readonly #indexes: Int32Array;
  readonly #counts: Int32Array;

  constructor(contents: Content[]) {
    const distinct = groupBy(contents.keys(), (position) => contents[position] as Content);
    this.#positions = [...distinct.values()];
    for (const [index, { all }] of [...distinct.keys()].entries()) {
      for (const [what, count] of all) {
        append(this.#having, what, index);
        append(this.#having, what, count);
      }
    }
    this.#sums = new Int32Array(distinct.size);
    this.#touched = new Int32Array(distinct.size);
    this.#indexes = new Int32Array(contents.length);
    this.#counts = new Int32Array(contents.length);
  }

  /** The positions of the overlapping contents, and the size of each overlap. The next call overwrites both arrays. */
  with({ all }: Content): { indexes: Int32Array; counts: Int32Array } {
    const sums = this.#sums;
    const touched = this.#touched;
    let found = 0;
    for (const [what, has] of all) {
      const having = this.#having.get(what) ?? [];
      for (let at = 0; at < having.length; at += 2) {
        const index = having[at] as number;
        const before = sums[index] as number;
        if (before === 0) touched[found++] = index;
        sums[index] = before + Math.min(has, having[at + 1] as number);
      }
    }
    const indexes = this.#indexes;
    const counts = this.#counts;
    let length = 0;
    for (let at = 0; at < found; at++) {
      const index = touched[at] as number;
      const positions = this.#positions[index] as number[];
      for (let member = 0; member < positions.length; member++) {
        indexes[length] = positions[member] as number;
        counts[length++] = sums[index] as number;
      }
      sums[index] = 0;
    }
    return { indexes: indexes.subarray(0, length), counts };
  }
}

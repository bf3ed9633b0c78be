// Pairs existing machines with machine slots one to one, so that the most units stay where they are. The same code
// pairs the hosts of a deployment and the containers of one host.

import type { MachineSlot } from '../../model/plan/topology.ts';
import { append, groupBy } from '../../model/util/collections.ts';
import { type Machine, unitsWithin } from '../tree.ts';
import { type Content, Contents, type MachineOrSlot, NO_CONSTRAINTS, Overlaps } from './contents.ts';
import { type Edges, maxWeightMatching } from './hungarian.ts';

/** The machine slot that a machine filled before, either recorded or guessed from numbers. A hint only breaks ties. */
export interface Hint {
  machineSlot: MachineSlot;
  recorded: boolean;
}

/** A group of machines, or of machine slots, that the matching has no reason to tell apart. */
interface Group<T> {
  members: T[];
  sample: T;
  content: Content;
  constraints: number;
}

interface Kept {
  units: number;
  containers: number;
}

/** The index of each machine slot's group. */
type ColumnOf = Map<MachineSlot | undefined, number>;

export class Pairing {
  readonly #hintOf: (machine: Machine) => Hint | undefined;
  readonly #contents = new Contents();
  readonly #kept = new Map<string, Kept>();

  constructor(hintOf: (machine: Machine) => Hint | undefined) {
    this.#hintOf = hintOf;
  }

  sameConstraints(machine: Machine, machineSlot: MachineSlot): boolean {
    return this.#contents.constraintsOf(machine) === this.#contents.constraintsOf(machineSlot);
  }

  /** How many units and containers stay where they are if the machine fills the machine slot. */
  kept(machine: Machine, machineSlot: MachineSlot): Kept {
    const has = this.#contents.of(machine);
    const wants = this.#contents.of(machineSlot);
    const key = `${has.id} ${wants.id}`;
    let kept = this.#kept.get(key);
    if (kept) return kept;
    kept = { units: 0, containers: 0 };
    for (const [application, count] of has.own) kept.units += Math.min(count, wants.own.get(application) ?? 0);
    for (const [inner, container] of this.pair(machine.containers, machineSlot.containers)) {
      kept.units += this.kept(container, inner).units;
      kept.containers++;
    }
    this.#kept.set(key, kept);
    return kept;
  }

  /**
   * Pairs by these criteria, in order: most units kept, most machines kept, records and equal constraints, guessed
   * hints.
   */
  pair(machines: Machine[], machineSlots: MachineSlot[]): Map<MachineSlot, Machine> {
    if (machines.length === 0 || machineSlots.length === 0) return new Map();
    return this.#uncontested(machines, machineSlots) ?? this.#contested(machines, machineSlots);
  }

  /**
   * Returns the pairs if no machine has a choice. That is usual among a host's containers, and saves running the
   * matching.
   */
  #uncontested(machines: Machine[], machineSlots: MachineSlot[]): Map<MachineSlot, Machine> | undefined {
    const wanting = new Map<string, MachineSlot>();
    for (const machineSlot of machineSlots) {
      for (const what of this.#contents.of(machineSlot).all.keys()) {
        if (wanting.has(what)) return undefined;
        wanting.set(what, machineSlot);
      }
    }
    const pairs = new Map<MachineSlot, Machine>();
    for (const machine of machines) {
      if (this.#knownByConstraints(machine)) return undefined;
      let chosen: MachineSlot | undefined;
      for (const what of this.#contents.of(machine).all.keys()) {
        const machineSlot = wanting.get(what);
        if (!machineSlot || machineSlot === chosen) continue;
        if (chosen || pairs.has(machineSlot)) return undefined;
        chosen = machineSlot;
        pairs.set(machineSlot, machine);
      }
    }
    return pairs;
  }

  #contested(machines: Machine[], machineSlots: MachineSlot[]): Map<MachineSlot, Machine> {
    const columns = this.#groups(machineSlots, ({ label }) => (label === undefined ? '' : 'declared'));
    const columnOf: ColumnOf = new Map();
    for (const [column, { members }] of columns.entries())
      for (const machineSlot of members) columnOf.set(machineSlot, column);
    const rows = this.#groups(machines, (machine) => {
      const hint = this.#hintOf(machine);
      return `${columnOf.get(hint?.machineSlot)} ${hint?.recorded} ${this.#knownByConstraints(machine)}`;
    });

    const waiting = new Map<Machine, Map<number, number>>();
    for (const [row, share] of this.#share(rows, columns, columnOf).entries()) {
      for (const machine of rows[row]?.members ?? []) waiting.set(machine, share);
    }
    const pairs = new Map<MachineSlot, Machine>();
    const take = (machine: Machine, machineSlot: MachineSlot | undefined): void => {
      const share = waiting.get(machine);
      const column = columnOf.get(machineSlot) ?? -1;
      const left = share?.get(column);
      if (!machineSlot || !share || !left || pairs.has(machineSlot)) return;
      if (left > 1) share.set(column, left - 1);
      else share.delete(column);
      pairs.set(machineSlot, machine);
      waiting.delete(machine);
    };
    for (const machine of machines) take(machine, this.#hintOf(machine)?.machineSlot);
    // The remaining machines go in order: the oldest to the first machine slot.
    const queues = columns.map(({ members }) => members.filter((machineSlot) => !pairs.has(machineSlot)).reverse());
    for (const machine of machines) {
      const column = waiting.get(machine)?.keys().next().value;
      if (column !== undefined) take(machine, queues[column]?.pop());
    }
    return pairs;
  }

  /** How many machines of each group go to the machine slots of each group. */
  #share(rows: Group<Machine>[], columns: Group<MachineSlot>[], columnOf: ColumnOf): Map<number, number>[] {
    // Each criterion outweighs all that the later ones can add up to along one augmenting path.
    const evidenceWorth = rows.length + 1;
    const machineWorth = evidenceWorth * (3 * rows.length + 1);
    const unitWorth = machineWorth * rows.reduce((sum, { content }) => sum + 1 + content.containers, 1);
    const traits = rows.map((group) => {
      const hint = this.#hintOf(group.sample);
      return {
        group,
        hinted: columnOf.get(hint?.machineSlot) ?? -1,
        hintWorth: hint?.recorded ? 2 * evidenceWorth : 1,
      };
    });
    type Traits = (typeof traits)[number];
    const constraints = Int32Array.from(columns, (column) => column.constraints);
    const worth = ({ group, hinted, hintWorth }: Traits, column: number, units: number, containers: number): number =>
      units * unitWorth +
      (1 + containers) * machineWorth +
      (constraints[column] === group.constraints ? evidenceWorth : 0) +
      (column === hinted ? hintWorth : 0);

    const declared = new Map<number, number[]>();
    for (const [column, group] of columns.entries())
      if (group.sample.label !== undefined) append(declared, group.constraints, column);
    const overlaps = new Overlaps(columns.map(({ content }) => content));
    const bounds = new Float64Array(columns.length);
    // The count of units in common ignores which of them share a container, so it is an upper bound.
    const edges = (row: number): Edges => {
      const of = traits[row] as Traits;
      const { sample, content } = of.group;
      if (this.#knownByConstraints(sample)) {
        const alike = declared.get(of.group.constraints) ?? [];
        return { columns: alike, bounds: alike.map((column) => worth(of, column, 0, 0)) };
      }
      const { indexes, counts } = overlaps.with(content);
      for (let edge = 0; edge < indexes.length; edge++) {
        const units = counts[edge] as number;
        bounds[edge] = worth(of, indexes[edge] as number, units, Math.min(units, content.containers));
      }
      return { columns: indexes, bounds };
    };
    const weight = (row: number, column: number): number => {
      const of = traits[row] as Traits;
      const { units, containers } = this.kept(of.group.sample, columns[column]?.sample as MachineSlot);
      return worth(of, column, units, containers);
    };
    const sizes = (groups: Group<MachineOrSlot>[]): number[] => groups.map(({ members }) => members.length);
    return maxWeightMatching({ rows: sizes(rows), columns: sizes(columns), edges, weight });
  }

  /**
   * Whether a host is matched by its constraints alone. An idle host can fill a declared machine with equal
   * constraints, if it has any constraints or a `to: all` unit to show that it belongs to the deployment.
   */
  #knownByConstraints(machine: Machine): boolean {
    if (machine.host || this.#contents.of(machine).all.size > 0) return false;
    return this.#contents.constraintsOf(machine) !== NO_CONSTRAINTS || unitsWithin(machine).length > 0;
  }

  #groups<T extends MachineOrSlot>(items: T[], traitsOf: (item: T) => string): Group<T>[] {
    const contents = this.#contents;
    const groups = groupBy(items, (one) => `${contents.of(one).id} ${contents.constraintsOf(one)} ${traitsOf(one)}`);
    return Array.from(groups.values(), (members) => {
      const sample = members[0] as T;
      return { members, sample, content: contents.of(sample), constraints: contents.constraintsOf(sample) };
    });
  }
}

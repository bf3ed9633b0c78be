// Pairs live machines with places one to one, so that the most stays where it is. The same code pairs the hosts of
// a deployment and the containers of one host.

import type { MachineSlot } from '../../model/plan/topology.ts';
import { append, groupBy } from '../../model/util/collections.ts';
import { type Machine, unitsWithin } from '../tree.ts';
import { type Content, Contents, type Holder, NO_CONSTRAINTS, Overlaps } from './contents.ts';
import { assign, type Offers } from './hungarian.ts';

/** The place that a machine had before: on record, or only guessed from numbers. It settles ties and no more. */
export interface Hint {
  place: MachineSlot;
  recorded: boolean;
}

/** Machines, or places, that the assignment has no reason to tell apart. */
interface Kind<T> {
  members: T[];
  sample: T;
  content: Content;
  constraints: number;
}

interface Kept {
  units: number;
  containers: number;
}

/** The index of each place's kind. */
type ColumnOf = Map<MachineSlot | undefined, number>;

export class Pairing {
  readonly #hintOf: (machine: Machine) => Hint | undefined;
  readonly #contents = new Contents();
  readonly #kept = new Map<string, Kept>();

  constructor(hintOf: (machine: Machine) => Hint | undefined) {
    this.#hintOf = hintOf;
  }

  sameConstraints(machine: Machine, place: MachineSlot): boolean {
    return this.#contents.constraintsOf(machine) === this.#contents.constraintsOf(place);
  }

  /** What stays where it is if the machine is taken for the place. */
  kept(machine: Machine, place: MachineSlot): Kept {
    const has = this.#contents.of(machine);
    const wants = this.#contents.of(place);
    const key = `${has.id} ${wants.id}`;
    let kept = this.#kept.get(key);
    if (kept) return kept;
    kept = { units: 0, containers: 0 };
    for (const [application, count] of has.own) kept.units += Math.min(count, wants.own.get(application) ?? 0);
    for (const [inner, container] of this.pair(machine.containers, place.containers)) {
      kept.units += this.kept(container, inner).units;
      kept.containers++;
    }
    this.#kept.set(key, kept);
    return kept;
  }

  /** Keeps the most units; then the most machines; then follows records and equal constraints; then guesses. */
  pair(machines: Machine[], places: MachineSlot[]): Map<MachineSlot, Machine> {
    if (machines.length === 0 || places.length === 0) return new Map();
    return this.#uncontested(machines, places) ?? this.#contested(machines, places);
  }

  /** The pairs, if nothing has a choice. That is usual among the containers of a host, and needs no assignment. */
  #uncontested(machines: Machine[], places: MachineSlot[]): Map<MachineSlot, Machine> | undefined {
    const wanting = new Map<string, MachineSlot>();
    for (const place of places) {
      for (const what of this.#contents.of(place).all.keys()) {
        if (wanting.has(what)) return undefined;
        wanting.set(what, place);
      }
    }
    const pairs = new Map<MachineSlot, Machine>();
    for (const machine of machines) {
      if (this.#knownByConstraints(machine)) return undefined;
      let chosen: MachineSlot | undefined;
      for (const what of this.#contents.of(machine).all.keys()) {
        const place = wanting.get(what);
        if (!place || place === chosen) continue;
        if (chosen || pairs.has(place)) return undefined;
        chosen = place;
        pairs.set(place, machine);
      }
    }
    return pairs;
  }

  #contested(machines: Machine[], places: MachineSlot[]): Map<MachineSlot, Machine> {
    const columns = this.#kinds(places, ({ label }) => (label === undefined ? '' : 'declared'));
    const columnOf: ColumnOf = new Map();
    for (const [column, { members }] of columns.entries()) for (const place of members) columnOf.set(place, column);
    const rows = this.#kinds(machines, (machine) => {
      const hint = this.#hintOf(machine);
      return `${columnOf.get(hint?.place)} ${hint?.recorded} ${this.#knownByConstraints(machine)}`;
    });

    const waiting = new Map<Machine, Map<number, number>>();
    for (const [row, share] of this.#share(rows, columns, columnOf).entries()) {
      for (const machine of rows[row]?.members ?? []) waiting.set(machine, share);
    }
    const pairs = new Map<MachineSlot, Machine>();
    const take = (machine: Machine, place: MachineSlot | undefined): void => {
      const share = waiting.get(machine);
      const column = columnOf.get(place) ?? -1;
      const left = share?.get(column);
      if (!place || !share || !left || pairs.has(place)) return;
      if (left > 1) share.set(column, left - 1);
      else share.delete(column);
      pairs.set(place, machine);
      waiting.delete(machine);
    };
    for (const machine of machines) take(machine, this.#hintOf(machine)?.place);
    // The rest go in order: the oldest machine to the first place.
    const queues = columns.map(({ members }) => members.filter((place) => !pairs.has(place)).reverse());
    for (const machine of machines) {
      const column = waiting.get(machine)?.keys().next().value;
      if (column !== undefined) take(machine, queues[column]?.pop());
    }
    return pairs;
  }

  /** How many machines of each kind go to places of each kind. */
  #share(rows: Kind<Machine>[], columns: Kind<MachineSlot>[], columnOf: ColumnOf): Map<number, number>[] {
    // Each criterion outweighs all that the later ones can add up to along one augmenting path.
    const evidenceWorth = rows.length + 1;
    const machineWorth = evidenceWorth * (3 * rows.length + 1);
    const unitWorth = machineWorth * rows.reduce((sum, { content }) => sum + 1 + content.containers, 1);
    const traits = rows.map((kind) => {
      const hint = this.#hintOf(kind.sample);
      return { kind, hinted: columnOf.get(hint?.place) ?? -1, hintWorth: hint?.recorded ? 2 * evidenceWorth : 1 };
    });
    type Traits = (typeof traits)[number];
    const constraints = Int32Array.from(columns, (column) => column.constraints);
    const worth = ({ kind, hinted, hintWorth }: Traits, column: number, units: number, containers: number): number =>
      units * unitWorth +
      (1 + containers) * machineWorth +
      (constraints[column] === kind.constraints ? evidenceWorth : 0) +
      (column === hinted ? hintWorth : 0);

    const declared = new Map<number, number[]>();
    for (const [column, kind] of columns.entries())
      if (kind.sample.label !== undefined) append(declared, kind.constraints, column);
    const overlaps = new Overlaps(columns.map(({ content }) => content));
    const bounds = new Float64Array(columns.length);
    // Counting units in common takes no account of which share a container, so it can only be too high.
    const offers = (row: number): Offers => {
      const of = traits[row] as Traits;
      const { sample, content } = of.kind;
      if (this.#knownByConstraints(sample)) {
        const alike = declared.get(of.kind.constraints) ?? [];
        return { columns: alike, bounds: alike.map((column) => worth(of, column, 0, 0)) };
      }
      const { indexes, counts } = overlaps.with(content);
      for (let offer = 0; offer < indexes.length; offer++) {
        const units = counts[offer] as number;
        bounds[offer] = worth(of, indexes[offer] as number, units, Math.min(units, content.containers));
      }
      return { columns: indexes, bounds };
    };
    const weight = (row: number, column: number): number => {
      const of = traits[row] as Traits;
      const { units, containers } = this.kept(of.kind.sample, columns[column]?.sample as MachineSlot);
      return worth(of, column, units, containers);
    };
    const sizes = (kinds: Kind<Holder>[]): number[] => kinds.map(({ members }) => members.length);
    return assign({ rows: sizes(rows), columns: sizes(columns), offers, weight });
  }

  /** An idle host can stand for a declared machine with equal constraints, if something shows that it is ours. */
  #knownByConstraints(machine: Machine): boolean {
    if (machine.host || this.#contents.of(machine).all.size > 0) return false;
    return this.#contents.constraintsOf(machine) !== NO_CONSTRAINTS || unitsWithin(machine).length > 0;
  }

  #kinds<T extends Holder>(holders: T[], traitsOf: (holder: T) => string): Kind<T>[] {
    const contents = this.#contents;
    const groups = groupBy(holders, (one) => `${contents.of(one).id} ${contents.constraintsOf(one)} ${traitsOf(one)}`);
    return Array.from(groups.values(), (members) => {
      const sample = members[0] as T;
      return { members, sample, content: contents.of(sample), constraints: contents.constraintsOf(sample) };
    });
  }
}

// Pairs live machines with places one to one, so that the most stays where it is. The same code pairs the hosts of
// a deployment and the containers of one host.
import { parseConstraints } from '../model/constraints.ts';
import { isBilletError } from '../model/errors.ts';
import { canonical } from '../model/value.ts';
import { assign, type Offers } from './assignment.ts';
import { append, groupBy, increase } from './collections.ts';
import { type Machine, unitsWithin } from './live.ts';
import type { Place } from './shape.ts';

/** The place that a machine had before: on record, or only guessed from numbers. It settles ties and no more. */
export interface Hint {
  place: Place;
  recorded: boolean;
}

type Node = Machine | Place;

/** What a machine or a place holds. Those that hold the same share one. */
interface Content {
  id: number;
  /** Units by application, outside its containers. */
  own: Map<string, number>;
  /** Units by type of machine and application, in its containers too. */
  all: Map<string, number>;
  containers: number;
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

const NO_CONSTRAINTS = 0;

function meaningOf(constraints: string): string {
  try {
    return canonical(parseConstraints(constraints));
  } catch (error) {
    // A status from a newer Juju may have keys that billet does not know.
    if (isBilletError(error)) return constraints;
    throw error;
  }
}

function applicationsOn(node: Node): string[] {
  const held = 'slots' in node ? node.slots : node.units.filter(({ everywhere }) => !everywhere);
  return held.map(({ application }) => application).sort();
}

export class Pairing {
  readonly #hintOf: (machine: Machine) => Hint | undefined;
  readonly #contents = new Map<Node | string, Content>();
  readonly #meanings = new Map([[meaningOf(''), NO_CONSTRAINTS]]);
  readonly #constraints = new Map<string, number>();
  readonly #kept = new Map<string, Kept>();

  constructor(hintOf: (machine: Machine) => Hint | undefined) {
    this.#hintOf = hintOf;
  }

  sameConstraints(machine: Machine, place: Place): boolean {
    return this.#constraintsOf(machine) === this.#constraintsOf(place);
  }

  /** What stays where it is if the machine is taken for the place. */
  kept(machine: Machine, place: Place): Kept {
    const [has, wants] = [this.#contentOf(machine), this.#contentOf(place)];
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
  pair(machines: Machine[], places: Place[]): Map<Place, Machine> {
    if (machines.length === 0 || places.length === 0) return new Map();
    const columns = this.#kinds(places, ({ label }) => (label === undefined ? '' : 'declared'));
    const columnOf = new Map<Place | undefined, number>();
    for (const [column, { members }] of columns.entries()) for (const place of members) columnOf.set(place, column);
    const rows = this.#kinds(machines, (machine) => {
      const hint = this.#hintOf(machine);
      return `${columnOf.get(hint?.place)} ${hint?.recorded} ${this.#knownByConstraints(machine)}`;
    });
    const shares = this.#share(rows, columns, columnOf);

    const pairs = new Map<Place, Machine>();
    const waiting = new Map<Machine, Map<number, number>>();
    for (const [row, share] of shares.entries())
      for (const machine of rows[row]?.members ?? []) waiting.set(machine, share);
    const take = (machine: Machine, place: Place | undefined): void => {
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
      const [column = -1] = waiting.get(machine)?.keys() ?? [];
      take(machine, queues[column]?.pop());
    }
    return pairs;
  }

  /** How many machines of each kind go to places of each kind. */
  #share(
    rows: Kind<Machine>[],
    columns: Kind<Place>[],
    columnOf: Map<Place | undefined, number>,
  ): Map<number, number>[] {
    // Each criterion outweighs all that the later ones can add up to along one augmenting path.
    const evidenceWorth = rows.length + 1;
    const machineWorth = evidenceWorth * (3 * rows.length + 1);
    const unitWorth = machineWorth * rows.reduce((sum, { content }) => sum + 1 + content.containers, 1);
    const columnConstraints = columns.map(({ constraints }) => constraints);
    const scales = rows.map(({ sample, constraints }) => {
      const hint = this.#hintOf(sample);
      const hinted = columnOf.get(hint?.place);
      const hintWorth = hint?.recorded ? 2 * evidenceWorth : 1;
      return (column: number, units: number, containers: number): number =>
        units * unitWorth +
        (1 + containers) * machineWorth +
        (columnConstraints[column] === constraints ? evidenceWorth : 0) +
        (column === hinted ? hintWorth : 0);
    });

    const holders = new Map<string, { column: number; count: number }[]>();
    const declared = new Map<number, number[]>();
    for (const [column, { sample, content, constraints }] of columns.entries()) {
      for (const [key, count] of content.all) append(holders, key, { column, count });
      if (sample.label !== undefined) append(declared, constraints, column);
    }
    const common = columns.map(() => 0);
    const offers = (row: number): Offers => {
      const { sample, content, constraints } = rows[row] as Kind<Machine>;
      const offered = this.#knownByConstraints(sample) ? (declared.get(constraints) ?? []).slice() : [];
      for (const [key, has] of content.all) {
        for (const { column, count } of holders.get(key) ?? []) {
          if (common[column] === 0) offered.push(column);
          common[column] = (common[column] as number) + Math.min(has, count);
        }
      }
      const scale = scales[row] as (typeof scales)[number];
      const bounds = offered.map((column) => {
        const units = common[column] as number;
        common[column] = 0;
        return scale(column, units, Math.min(units, content.containers));
      });
      return { columns: offered, bounds };
    };
    const weight = (row: number, column: number): number => {
      const { units, containers } = this.kept(rows[row]?.sample as Machine, columns[column]?.sample as Place);
      return scales[row]?.(column, units, containers) as number;
    };
    const sizes = (kinds: Kind<Node>[]): number[] => kinds.map(({ members }) => members.length);
    return assign({ rows: sizes(rows), columns: sizes(columns), offers, weight });
  }

  /** An idle host can stand for a declared machine with equal constraints, if something shows that it is ours. */
  #knownByConstraints(machine: Machine): boolean {
    if (machine.host || this.#contentOf(machine).all.size > 0) return false;
    return this.#constraintsOf(machine) !== NO_CONSTRAINTS || unitsWithin(machine).length > 0;
  }

  #kinds<T extends Node>(nodes: T[], traitsOf: (node: T) => string): Kind<T>[] {
    const groups = groupBy(
      nodes,
      (node) => `${this.#contentOf(node).id} ${this.#constraintsOf(node)} ${traitsOf(node)}`,
    );
    return Array.from(groups.values(), (members) => {
      const sample = members[0] as T;
      return { members, sample, content: this.#contentOf(sample), constraints: this.#constraintsOf(sample) };
    });
  }

  #constraintsOf({ constraints }: Node): number {
    let id = this.#constraints.get(constraints);
    if (id === undefined) {
      const meaning = meaningOf(constraints);
      id = this.#meanings.get(meaning) ?? this.#meanings.size;
      this.#meanings.set(meaning, id);
      this.#constraints.set(constraints, id);
    }
    return id;
  }

  #contentOf(node: Node): Content {
    let content = this.#contents.get(node);
    if (content) return content;
    const applications = applicationsOn(node);
    const inner = node.containers.map((container) => this.#contentOf(container)).filter(({ all }) => all.size > 0);
    const key = `${node.type} ${applications} ${inner.map(({ id }) => id).sort()}`;
    content = this.#contents.get(key);
    if (!content) {
      content = { id: this.#contents.size, own: new Map(), all: new Map(), containers: inner.length };
      for (const application of applications) increase(content.own, application);
      for (const [application, count] of content.own) content.all.set(`${node.type} ${application}`, count);
      for (const { all } of inner) for (const [held, count] of all) increase(content.all, held, count);
      this.#contents.set(key, content);
    }
    this.#contents.set(node, content);
    return content;
  }
}

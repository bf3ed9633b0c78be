// Collects a plan's changes, and applies each to the tree, so that every decision sees the earlier ones.
import type { Application, Blueprint } from '../model/blueprint/blueprint.ts';
import { BilletError } from '../model/errors.ts';
import { type Change, MAX_UNITS, type Model, type Plan } from '../model/plan/plan.ts';
import type { MachineSlot, Slot } from '../model/plan/topology.ts';
import { append, freeNumbers } from '../model/util/collections.ts';
import { own } from '../model/value.ts';
import { type AvailableHosts, allocateHosts } from './allocate.ts';
import { explain } from './matching/explain.ts';
import type { Match } from './matching/match.ts';
import { checkPorts } from './port-conflicts.ts';
import { buildTree, type Machine, machineFrom, type Tree, type Unit, unitsWithin } from './tree.ts';

const ORDER: Change['kind'][] = [
  'add-machine',
  'add-application',
  'update-application',
  'add-unit',
  'add-relation',
  'remove-relation',
  'remove-unit',
  'remove-application',
  'remove-machine',
];

export function checkSize(units: number): void {
  if (units <= MAX_UNITS) return;
  throw new BilletError(
    'invalid',
    `cannot have ${units} units: a deployment holds at most ${MAX_UNITS}; ask for fewer`,
  );
}

/** Hands out numbers by key, each above the stored counter and above all numbers in use. */
class Counter {
  readonly next: Map<string, number>;

  constructor(start: Record<string, number>) {
    this.next = new Map(Object.entries(start));
  }

  skipPast(key: string, number: number): void {
    if (number >= (this.next.get(key) ?? 0)) this.next.set(key, number + 1);
  }

  take(key: string): number {
    const number = this.next.get(key) ?? 0;
    this.next.set(key, number + 1);
    return number;
  }
}

export class PlanBuilder {
  readonly blueprint: Blueprint;
  readonly model: Model;
  readonly tree: Tree;
  readonly #available: AvailableHosts;
  readonly #changes: Change[] = [];
  readonly #added = new Set<Machine>();
  readonly #removed = new Set<Machine | Unit>();
  /** Machines with a new or updated unit, which are checked for port conflicts. */
  readonly #changed = new Set<Machine>();
  readonly #slots: Record<string, number> = {};
  /** The key is like `3/lxd` for containers, and empty for hosts. */
  readonly #machineNumbers: Counter;
  readonly #unitNumbers: Counter;
  #size: number;

  constructor(blueprint: Blueprint, model: Model, available: AvailableHosts = {}) {
    this.blueprint = blueprint;
    this.model = model;
    this.tree = buildTree(blueprint, model);
    this.#available = available;
    this.#size = model.units.length;
    this.#machineNumbers = new Counter({ ...model.counters.containers, '': model.counters.machines });
    this.#unitNumbers = new Counter(model.counters.units);
    for (const { number, host, type } of this.tree.machines.values()) {
      this.#machineNumbers.skipPast(host ? `${host.id}/${type}` : '', number);
    }
    for (const [application, units] of this.tree.units)
      this.#unitNumbers.skipPast(application, units.at(-1)?.number ?? -1);
  }

  /** An application as it will be after the plan: the blueprint's, or the model's if the blueprint lacks it. */
  application(name: string): Application | undefined {
    return own(this.blueprint.applications, name) ?? own(this.model.applications, name) ?? undefined;
  }

  stays(thing: Machine | Unit): boolean {
    return !this.#removed.has(thing);
  }

  /** The hosts that are new in this plan. */
  get addedHosts(): Machine[] {
    return [...this.#added].filter(({ host }) => !host);
  }

  /** Records a change to an application or a relation. Those are not in the tree. */
  record(change: Extract<Change, { application: string } | { endpoints: unknown }>): void {
    this.#changes.push(change);
    if (change.kind !== 'update-application') return;
    for (const { machine } of this.tree.units.get(change.application) ?? []) this.#changed.add(machine);
  }

  addMachine(constraints: string, within?: { host: Machine; type: string }): Machine {
    const key = within ? `${within.host.id}/${within.type}` : '';
    const id = `${key && `${key}/`}${this.#machineNumbers.take(key)}`;
    const machine = machineFrom({ id, constraints }, within?.host);
    (within?.host.containers ?? this.tree.hosts).push(machine);
    this.#added.add(machine);
    return machine;
  }

  addUnit(application: string, machine: Machine, slot: number, why: string): Unit {
    const number = this.#unitNumbers.take(application);
    const everywhere = this.application(application)?.to === 'all';
    const unit = { name: `${application}/${number}`, application, number, slot, machine, everywhere };
    machine.units.push(unit);
    append(this.tree.units, application, unit);
    this.#changed.add(machine);
    this.#size++;
    this.#changes.push({ kind: 'add-unit', unit: unit.name, machine: machine.id, slot, why });
    return unit;
  }

  /** Returns the machine that fills a machine slot, adding a machine if the slot is empty. */
  machineFor(machineSlot: MachineSlot, match: Match): Machine {
    const within = machineSlot.host && { host: this.machineFor(machineSlot.host, match), type: machineSlot.type };
    const machine = match.machines.get(machineSlot) ?? this.addMachine(machineSlot.constraints, within);
    match.machines.set(machineSlot, machine);
    machine.label = machineSlot.label;
    return machine;
  }

  /** Adds a unit for an empty slot. */
  fill(slot: Slot, match: Match): void {
    const machine = this.machineFor(slot.machineSlot, match);
    match.units.set(slot, this.addUnit(slot.application, machine, slot.index, explain(slot, match)));
  }

  /** Puts a unit of a `to: all` application on each of these hosts that has none. */
  cover(application: string, hosts: Machine[]): void {
    const units = (this.tree.units.get(application) ?? []).filter((unit) => this.stays(unit));
    const covered = new Set(units.map(({ machine }) => machine));
    const bare = hosts.filter((host) => !covered.has(host));
    checkSize(this.#size + bare.length);
    const nextSlot = freeNumbers(0, new Set(units.map(({ slot }) => slot)));
    for (const host of bare)
      this.addUnit(application, host, nextSlot(), `it goes on every host, and machine ${host.id} has none`);
  }

  /** Gives an edit's new hosts their `to: all` units, except those of an application that has been removed. */
  coverAddedHosts(): void {
    for (const name of Object.keys(this.model.applications).sort()) {
      if (own(this.blueprint.applications, name)?.to === 'all') this.cover(name, this.addedHosts);
    }
  }

  reslot(unit: Unit, slot: number): void {
    if (unit.slot !== slot) this.#slots[unit.name] = slot;
    unit.slot = slot;
  }

  removeUnit(unit: Unit): void {
    if (!this.stays(unit)) return;
    this.#removed.add(unit);
    this.#size--;
    this.#changes.push({ kind: 'remove-unit', unit: unit.name });
  }

  /** Removes a machine with its units and containers. */
  removeMachine(machine: Machine): void {
    if (!this.stays(machine)) return;
    for (const unit of unitsWithin(machine)) this.removeUnit(unit);
    for (const container of machine.containers) this.removeMachine(container);
    this.#removed.add(machine);
    this.#changes.push({ kind: 'remove-machine', machine: machine.id });
  }

  /** Checks that the result can run, and returns the plan. `extra` are the units that --prune would remove. */
  finish(warnings: string[] = [], extra: Unit[] = []): Plan {
    checkSize(this.#size);
    for (const machine of this.#changed) machine.units = machine.units.filter((unit) => this.stays(unit));
    checkPorts(this.#changed, (name) => this.application(name), new Set(extra));
    const existing = this.tree.hosts.filter((host) => !this.#added.has(host));
    const staying = existing.filter((host) => this.stays(host));
    const cautions = allocateHosts(
      { added: this.addedHosts, existing, staying },
      this.blueprint.location,
      this.#available,
    );

    const machines = Array.from(
      this.#added,
      ({ id, constraints, zone, address }): Change => ({
        kind: 'add-machine',
        machine: id,
        ...(constraints && { constraints }),
        ...(zone !== undefined && { zone }),
        ...(address !== undefined && { host: address }),
      }),
    );
    const labels: Record<string, string> = {};
    for (const host of this.tree.hosts) if (host.label !== undefined && this.stays(host)) labels[host.id] = host.label;
    const { '': hosts = 0, ...containers } = Object.fromEntries(this.#machineNumbers.next);
    return {
      changes: machines.concat(this.#changes.sort((a, b) => ORDER.indexOf(a.kind) - ORDER.indexOf(b.kind))),
      warnings: [...warnings, ...cautions],
      labels,
      slots: this.#slots,
      counters: { machines: hosts, containers, units: Object.fromEntries(this.#unitNumbers.next) },
    };
  }
}

// What must hold after every step.
import type { Deployment } from '../../src/controller/controller.ts';
import { summarizeMachine, summarizeUnit } from '../../src/controller/views/summaries.ts';
import { desiredOf } from '../../src/controller/views/unit/assignment.ts';
import { applicationOf } from '../../src/model/names.ts';
import { same } from '../../src/model/value.ts';
import type { Records, Table, Write } from '../../src/store/records.ts';
import { Groups } from '../../src/store/state/groups.ts';
import { Transaction } from '../../src/store/state/transaction.ts';
import type { Server } from './cloud.ts';
import { DataInvariants } from './data.ts';
import { RolloutInvariants } from './rollouts.ts';
import type { Simulation } from './simulation.ts';

export class Invariants {
  /** Those that billet did not make. */
  readonly foreign = new Set<Server>();
  /** The operations that a person was told of. */
  readonly acknowledged: string[] = [];
  readonly data: DataInvariants;
  readonly rollouts: RolloutInvariants;
  readonly #simulation: Simulation;
  /** What the store has taken, which is quicker to read here. Each history ends by comparing the two. */
  readonly #records = new Groups<unknown>();
  #isChanged = false;

  constructor(simulation: Simulation) {
    this.#simulation = simulation;
    this.data = new DataInvariants(simulation);
    this.rollouts = new RolloutInvariants(simulation);
  }

  get<T extends Table>(table: T, id: string): Records[T] | undefined {
    return this.#records.of(table).get(id);
  }

  all<T extends Table>(table: T): Records[T][] {
    return [...this.#records.of(table).values()];
  }

  changed(): void {
    this.#isChanged = true;
  }

  committed(controller: string, writes: Write[]): void {
    for (const { table, id, before, after } of writes) {
      this.#simulation.scheduler.note(() => `${controller} commits ${table} ${id}: ${difference(before, after)}`);
      this.#require(same(this.get(table, id), before), `${controller} overwrote a change to ${table} ${id} unseen`);
      if (after) this.#records.set(table, id, after);
      else this.#records.delete(table, id);
    }
    this.data.committed(writes);
    this.rollouts.committed(writes);
    this.#simulation.counts.commit = (this.#simulation.counts.commit ?? 0) + 1;
    this.changed();
  }

  /** These follow from the records and the cloud alone, so a step that changes neither cannot break them. */
  afterStep(): void {
    if (!this.#isChanged) return;
    this.#isChanged = false;
    const tokens = new Set(this.all('machines').map(({ token }) => token));
    const running = this.#simulation.cloud.running().filter((server) => !this.foreign.has(server));
    const isOnRecord = ({ token }: Server): boolean => tokens.has(token) || this.get('tombstones', token) !== undefined;
    for (const server of running) {
      // A container goes with its host.
      const isKnown = isOnRecord(server) || (server.host && !this.#isWanted(server.host) && isOnRecord(server.host));
      this.#require(isKnown, `${server.id} is in the cloud, and not on record`);
      const twins = running.filter(({ token }) => token === server.token);
      this.#require(twins.length === 1, `machine ${server.machine} was made twice with one token`);
    }
    const slots = new Set<string>();
    for (const { id, slot, removing, machine } of this.all('units')) {
      const key = `slot ${slot} of ${applicationOf(id)}`;
      this.#require(this.get('machines', machine), `${id} is on a machine that is not on record`);
      this.#require(removing || !slots.has(key), `${key} has two units`);
      if (!removing) slots.add(key);
    }
  }

  beforeDeletion(server: Server): void {
    this.#require(!this.foreign.has(server), `${server.id} was deleted, and is not billet's`);
    this.#require(!this.#isWanted(server), `${server.id} was deleted while machine ${server.machine} was wanted`);
    this.data.beforeDeletion(server);
  }

  beforeFleetDeletion(fleet: string): void {
    const user = this.all('machines').find(({ createRequest, releasing }) => {
      return createRequest?.sharedToken === fleet && !releasing && !createRequest.rejection;
    });
    this.#require(!user, `what machine ${user?.id} shares with its fleet was deleted`);
  }

  beforeRemoval(uid: string, name: string): void {
    const unit = this.get('units', name);
    this.#require(unit?.uid !== uid || unit.removing, `${name} was removed while it was wanted`);
  }

  /** What a controller has cached of assignments and progress is what it would compute afresh. */
  checkCaches({ context: { state } }: Deployment): void {
    // Caches belong to one view, so another view of the same records has none.
    const fresh = Object.assign(new Transaction(state), { env: state.env, agents: state.agents });
    for (const { id } of state.all('machines'))
      this.#require(same(state.machines.get(id), summarizeMachine(fresh, id)), `the progress of ${id} is out of date`);
    for (const { id } of state.all('units')) {
      this.#require(same(state.units.get(id), summarizeUnit(fresh, id)), `the progress of ${id} is out of date`);
      this.#require(same(desiredOf(state, id), desiredOf(fresh, id)), `the assignment of ${id} is out of date`);
    }
  }

  #isWanted({ token }: Server): boolean {
    return this.all('machines').some((one) => one.token === token && !one.releasing && !one.createRequest?.rejection);
  }

  #require(holds: unknown, otherwise: string): void {
    if (!holds) this.#simulation.scheduler.fail(otherwise);
  }
}

function difference(before: object = {}, after: object | undefined): string {
  if (!after) return 'deleted';
  const keys = Object.keys({ ...before, ...after }).filter((key) => !same(before[key], after[key]));
  const brief = (key: string, value: unknown): unknown =>
    ['blueprint', 'steps', 'lastEndpoint'].includes(key) ? '…' : value;
  return JSON.stringify(Object.fromEntries(keys.map((key) => [key, after[key] ?? null])), brief);
}

import type { Credentials } from '../model/machines/credentials.ts';
import { hostOf, isContainer } from '../model/names.ts';
import { same } from '../model/value.ts';
import type { Provider } from '../providers/provider.ts';
import type { Write } from '../store/records.ts';
import { CONTAINERS_ON, FAILING_MACHINES, UNITS_ON } from '../store/state/indexes.ts';
import type { StateStore } from '../store/state/state-store.ts';
import type { Link } from './agents/dial.ts';
import { Jobs } from './agents/jobs.ts';
import { reconcileUnit } from './agents/unit-reconciler.ts';
import { Loops } from './engine/work-queue.ts';
import type { World } from './env.ts';
import { reconcileOperations } from './operations/rule.ts';
import { Tasks } from './operations/tasks.ts';
import { reconcileHealing } from './policies/healing.ts';
import { reconcileLists } from './policies/lost-endpoints.ts';
import { reconcileScaling } from './policies/scaling.ts';
import { isFirewallBehind, isFirewallNote, movesPorts, movesSsh } from './provisioning/firewall.ts';
import { reconcileMachine } from './provisioning/machine-reconciler.ts';
import { sweep } from './provisioning/tombstones.ts';
import { existing } from './views/records.ts';
import { Standing } from './views/summaries.ts';
import { Wishes } from './views/unit/assignment.ts';

export interface Connection {
  link: Link;
  /** By unit id: the version of the orders that this agent last took. */
  taken: Map<string, string>;
  /** Uploads go one at a time, so that units that share a file send it once. */
  uploads: Promise<void>;
}

/** Events wake the reconcilers. This only catches an event that a bug has lost. */
const SAFETY_NET = 60_000;
/** How many machines it looks at each time, so that a large deployment is as quiet at rest as a small one. */
const SAFETY_NET_SIZE = 100;
/** How long an answer waits for the agents after a start, so as not to be out of date. */
const FIRST_CONTACT = 3000;

/** One deployment at work: its records, its connections, and which reconciler wakes for which change. */
export class Deployment {
  readonly world: World;
  readonly ledger: StateStore;
  readonly signal: AbortSignal;
  readonly wishes: Wishes;
  readonly standing: Standing;
  readonly jobs: Jobs;
  /** By machine, once its agent's news is on record. */
  readonly connections = new Map<string, Connection>();
  /** By machine: why the latest that is known of it could not be recorded. Its records are out of date meanwhile. */
  readonly unrecorded = new Map<string, string>();
  /** All of this controller's deployments, this one among them. */
  readonly siblings: () => Deployment[];
  /** The containers that were still to be made when it took the lease. */
  readonly inherited: ReadonlySet<string>;
  credentials: Credentials = {};
  /** Resolves once every agent has been heard or given up on, or a moment has passed. */
  readonly contacted: Promise<void>;

  readonly #machines: Loops;
  readonly #units: Loops;
  readonly #lists: Loops;
  readonly #operations: Loops;
  readonly #healing: Loops;
  readonly #scaling: Loops;
  readonly #tombstones: Loops;
  /** The machines whose records are from before this controller started. */
  readonly #unheard: Set<string>;
  #allHeard: () => void = () => {};

  constructor(world: World, ledger: StateStore, signal: AbortSignal, siblings: () => Deployment[]) {
    this.world = world;
    this.siblings = siblings;
    this.ledger = ledger;
    this.signal = signal;
    this.wishes = new Wishes(ledger, world.vault);
    this.standing = new Standing(this);
    const tasks = new Tasks(this);
    this.jobs = new Jobs(this);
    this.#machines = new Loops('machine', world, signal, (id) => reconcileMachine(this, id));
    this.#units = new Loops('unit', world, signal, (name) => reconcileUnit(this, name));
    this.#lists = new Loops('lists', world, signal, () => reconcileLists(this));
    this.#operations = new Loops('operations', world, signal, () => reconcileOperations(this, tasks));
    this.#healing = new Loops('healing', world, signal, () => reconcileHealing(this));
    this.#scaling = new Loops('scaling', world, signal, (name) => reconcileScaling(this, name));
    this.#tombstones = new Loops('tombstone', world, signal, (token) => sweep(this, token));

    const unmade = ledger.all('machines').flatMap(({ id, instance }) => (isContainer(id) && !instance ? [id] : []));
    this.inherited = new Set(world.epoch === undefined ? [] : unmade);
    this.#unheard = new Set(ledger.all('machines').flatMap(({ id, agent }) => (agent ? [id] : [])));
    this.contacted = new Promise((resolve) => {
      this.#allHeard = resolve;
      if (this.#unheard.size === 0) resolve();
      else world.clock.after(FIRST_CONTACT, resolve);
    });
    ledger.subscribe({ committed: (writes) => this.#committed(writes) });
    for (const { id } of ledger.all('tombstones')) this.#tombstones.wake(id);
    this.#wakeInTurn([], Number.POSITIVE_INFINITY);
  }

  get name(): string {
    return this.ledger.name;
  }

  async provider(): Promise<Provider> {
    return this.world.openProvider(existing(this.ledger, this.name).location, () => this.credentials);
  }

  /** New credentials may be what a machine in trouble lacks, so it is tried again at once. */
  hold(credentials: Credentials): void {
    if (same(credentials, this.credentials)) return;
    this.credentials = credentials;
    for (const { id } of this.ledger.all('tombstones')) this.#tombstones.wake(id);
    for (const { id } of this.ledger.all('machines'))
      if (this.connections.has(id)) this.#wakeFirewall(id);
      else this.#machines.wake(id);
  }

  isOccupied(machine: string): boolean {
    return this.ledger.count(UNITS_ON, machine) + this.ledger.count(CONTAINERS_ON, machine) > 0;
  }

  hasUnheard(): boolean {
    return this.#unheard.size > 0;
  }

  isUnheard(machine: string): boolean {
    return this.#unheard.has(machine);
  }

  /** To be called when a connection to the machine was made, was lost, or could not be made. */
  contactChanged(machine: string): void {
    if (this.#unheard.delete(machine) && this.#unheard.size === 0) this.#allHeard();
    this.standing.stirMachine(machine);
    for (const { id } of this.ledger.unitsOn(machine)) this.#units.wake(id);
    for (const { id, instance } of this.ledger.containersOn(machine)) if (!instance) this.#machines.wake(id);
    this.#lists.wake(this.name);
    this.#healing.wake(this.name);
    this.#operations.wake(this.name);
  }

  wakeMachine(machine: string): void {
    this.standing.stirMachine(machine);
    this.#machines.wake(machine);
  }

  #committed(writes: Write[]): void {
    const outdated = this.wishes.outdate(writes);
    this.standing.committed(writes, outdated);
    for (const unit of outdated) this.#units.wake(unit);
    const vacated = new Set<string>();
    for (const write of writes) {
      if (write.table === 'units' && write.before && !write.after) vacated.add(write.before.machine);
      if (write.table === 'machines' && !write.after) vacated.add(hostOf(write.id));
      // A container's tombstone holds up its host's.
      if (write.table === 'tombstones' && write.before?.parent && !write.after)
        for (const { id } of this.ledger.all('tombstones')) this.#tombstones.wake(id);
      if (write.table === 'tombstones' && !write.before) this.#tombstones.wake(write.id);
      if (write.table === 'applications' && write.before?.revision !== write.after?.revision)
        this.#scaling.wake(write.id);
      // A reconciler's own note of a failure must not wake it, or there would be no back-off.
      if (write.table === 'machines' && write.after && !write.after.trouble && !isFirewallNote(write))
        this.#machines.wake(write.id);
      if (write.table === 'units' && write.after && movesPorts(write)) this.#wakeFirewall(write.after.machine);
      if (write.table === 'deployments' && movesSsh(write))
        for (const { id } of this.ledger.all('machines')) this.wakeMachine(id);
      // A new operation waits for a new attempt, which need not wait out its back-off.
      if (write.table === 'operations' && write.after?.scope && !write.before)
        for (const { id } of this.ledger.where(FAILING_MACHINES)) this.#machines.wake(id);
    }
    for (const machine of vacated) {
      this.#machines.wake(machine);
      for (const { id } of this.ledger.unitsOn(machine)) this.#units.wake(id);
    }
    this.#operations.wake(this.name);
    this.#healing.wake(this.name);
  }

  #wakeFirewall(id: string): void {
    const machine = this.ledger.get('machines', id);
    if (machine && isFirewallBehind(this.ledger, machine)) this.#machines.wake(id);
  }

  /** Wakes the first `count` of these machines with their units, and later the rest, round and round. */
  #wakeInTurn(waiting: string[], count: number): void {
    if (this.signal.aborted) return;
    const round = waiting.length > 0 ? waiting : this.ledger.all('machines').map(({ id }) => id);
    for (const machine of round.splice(0, count)) {
      this.wakeMachine(machine);
      for (const { id } of this.ledger.unitsOn(machine)) this.#units.wake(id);
    }
    for (const { id } of this.ledger.all('applications')) this.#scaling.wake(id);
    this.#healing.wake(this.name);
    this.#operations.wake(this.name);
    this.world.clock.after(SAFETY_NET, () => this.#wakeInTurn(round, SAFETY_NET_SIZE));
  }
}

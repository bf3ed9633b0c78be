import { setMaxListeners } from 'node:events';
import { compareTasks, type Operation, type OperationTree } from '../model/api/operation.ts';
import type { DeploymentSummary } from '../model/api/status.ts';
import { BilletError } from '../model/errors.ts';
import type { Credentials } from '../model/machines/credentials.ts';
import { compareIds } from '../model/names.ts';
import type { Write } from '../store/records.ts';
import { StateStore } from '../store/state/state-store.ts';
import type { Store } from '../store/store.ts';
import { LeaseLost } from '../store/tables/leases.ts';
import type { Reader } from './agents/jobs.ts';
import { Tenancy } from './cluster/lease-manager.ts';
import { Deployment } from './deployment.ts';
import type { World } from './env.ts';
import { watch } from './operations/watch.ts';
import { keepTidy } from './policies/prune.ts';
import { publicOperation } from './transitions/operation.ts';
import { noSuchDeployment, recordOf } from './views/records.ts';
import { stateOf } from './views/status.ts';

const OPERATIONS_LISTED = 100;

/** Told of each deployment that the controller takes up. Its `signal` says when that ends. */
type OnOpen = (deployment: Deployment) => void;

/** The deployments that one controller has. Taking one up is the whole of recovery: the reconcilers carry on. */
export class Controller {
  readonly world: World;
  /** In a shared store. */
  readonly tenancy: Tenancy | undefined;
  readonly #deployments = new Map<string, Deployment>();
  /** What was lent to deployments whose leases have lapsed, for when they come back. */
  readonly #lent = new Map<string, Credentials>();
  readonly #onOpen = new Set<OnOpen>();
  readonly #stopping = new AbortController();

  private constructor(world: World) {
    this.world = world;
    setMaxListeners(0, this.#stopping.signal);
    this.tenancy =
      world.seat &&
      new Tenancy(world, world.seat, {
        open: (name, stored, { epoch, commit, signal }) => this.#open(name, stored, { commit }, signal, epoch),
        passed: (name) => this.#lent.delete(name),
      });
  }

  static async start(world: World): Promise<Controller> {
    const controller = new Controller(world);
    if (controller.tenancy) await controller.tenancy.join();
    else for (const name of await world.store.deploymentNames()) controller.#open(name, await world.store.load(name));
    keepTidy(controller, controller.#stopping.signal);
    return controller;
  }

  /** Agents and their services carry on without it. */
  stop(): void {
    this.#stopping.abort();
    this.tenancy?.stop();
  }

  /** Calls `listener` for those that it has now, and for each that comes. */
  onOpen(listener: OnOpen): void {
    this.#onOpen.add(listener);
    for (const deployment of this.places()) listener(deployment);
  }

  /** The place for a deployment of this name, which is empty until the first deploy is on record. */
  place(name: string): Deployment {
    const place = this.#deployments.get(name);
    if (!place && this.tenancy) throw new LeaseLost(name);
    return place ?? this.#open(name, []);
  }

  deployment(name: string): Deployment {
    const deployment = this.deployments().find((one) => one.name === name);
    if (!deployment) throw noSuchDeployment(name);
    return deployment;
  }

  /** To read only. Of another controller's deployment, they are a copy that does not follow it. */
  async records(name: string): Promise<StateStore> {
    const { store } = this.world;
    const readOnly = { commit: () => Promise.reject(new LeaseLost(name)) };
    return this.#deployments.get(name)?.ledger ?? new StateStore(readOnly, name, await store.load(name));
  }

  /** With those that are gone, but may have left tombstones. */
  places(): Deployment[] {
    return [...this.#deployments.values()];
  }

  deployments(): Deployment[] {
    return this.places().filter(({ ledger }) => recordOf(ledger));
  }

  async list(): Promise<DeploymentSummary[]> {
    await Promise.all(this.deployments().map(({ contacted }) => contacted));
    return this.deployments()
      .map((deployment) => ({ name: deployment.name, state: stateOf(deployment) }))
      .sort((a, b) => compareIds(a.name, b.name));
  }

  async operations(deployment: string | undefined): Promise<Operation[]> {
    const operations = await this.world.store.operations(deployment, OPERATIONS_LISTED);
    if (deployment !== undefined && operations.length === 0) throw noSuchDeployment(deployment);
    return operations.map(publicOperation);
  }

  async operation(id: string): Promise<OperationTree> {
    const found = await this.world.store.operation(id);
    if (!found) throw new BilletError('not-found', `there is no operation "${id}"; "billet operations" lists them`);
    return { ...publicOperation(found), tasks: found.tasks.sort(compareTasks) };
  }

  /** Tells `reader` the whole story of an operation, whether it is running or has ended. */
  async watch(id: string, reader: Reader, signal: AbortSignal): Promise<void> {
    const deployment = this.places().find(({ ledger }) => ledger.get('operations', id));
    if (deployment) return watch(deployment, id, reader, signal);
    const { tasks, ...operation } = await this.operation(id);
    for (const task of tasks) await reader({ kind: 'task', task });
    // One that runs, but not here, has just passed to another controller.
    return reader(operation.state === 'running' ? { kind: 'closing' } : { kind: 'end', operation });
  }

  #open(
    name: string,
    stored: Write[],
    store: Pick<Store, 'commit'> = this.world.store,
    signal = this.#stopping.signal,
    epoch?: number,
  ): Deployment {
    const ledger = new StateStore(store, name, stored);
    const deployment = new Deployment({ ...this.world, epoch }, ledger, signal, () => this.deployments());
    deployment.credentials = this.#lent.get(name) ?? {};
    this.#lent.delete(name);
    this.#deployments.set(name, deployment);
    if (this.tenancy) {
      signal.addEventListener('abort', () => {
        this.#deployments.delete(name);
        this.#lent.set(name, deployment.credentials);
      });
    }
    for (const listener of this.#onOpen) listener(deployment);
    return deployment;
  }
}

import { setMaxListeners } from 'node:events';
import { BilletError } from '../model/errors.ts';
import { compareIds } from '../model/names.ts';
import { compareTasks, type Operation, type OperationTree } from '../model/operation.ts';
import type { DeploymentSummary } from '../model/status.ts';
import { Ledger } from '../store/ledger.ts';
import type { Write } from '../store/records.ts';
import { Deployment } from './deployment.ts';
import type { Reader } from './jobs.ts';
import { noSuchDeployment, recordOf } from './lookup.ts';
import { publicOperation } from './operations.ts';
import { stateOf } from './status.ts';
import { watch } from './watch.ts';
import type { World } from './world.ts';

const TIDY_EVERY = 3_600_000;
const OPERATIONS_LISTED = 100;
const OPERATIONS_KEPT = 1000;

/** All the deployments of one store. Starting it is the whole of recovery: the reconcilers carry on. */
export class Controller {
  readonly world: World;
  readonly #deployments = new Map<string, Deployment>();
  readonly #stopping = new AbortController();

  private constructor(world: World) {
    this.world = world;
    setMaxListeners(0, this.#stopping.signal);
  }

  static async start(world: World): Promise<Controller> {
    const controller = new Controller(world);
    for (const name of await world.store.deploymentNames()) controller.#open(name, await world.store.load(name));
    controller.#tidyLater();
    return controller;
  }

  /** Agents and their services carry on without it. */
  stop(): void {
    this.#stopping.abort();
  }

  /** The place for a deployment of this name, which is empty until the first deploy is on record. */
  place(name: string): Deployment {
    return this.#deployments.get(name) ?? this.#open(name, []);
  }

  deployment(name: string): Deployment {
    const deployment = this.deployments().find((one) => one.name === name);
    if (!deployment) throw noSuchDeployment(name);
    return deployment;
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
    return reader({ kind: 'end', operation });
  }

  #open(name: string, stored: Write[]): Deployment {
    const deployment = new Deployment(
      this.world,
      new Ledger(this.world.store, name, stored),
      this.#stopping.signal,
      () => this.deployments(),
    );
    this.#deployments.set(name, deployment);
    return deployment;
  }

  #tidyLater(): void {
    const { clock, store, log } = this.world;
    clock.after(TIDY_EVERY, () => {
      const prunings = [
        store.blobs.prune(clock.now()),
        ...this.places().map(({ name }) => store.pruneOperations(name, OPERATIONS_KEPT)),
      ];
      Promise.all(prunings).catch((error) => log.error({ err: error }, 'cannot prune the store'));
      this.#tidyLater();
    });
  }
}

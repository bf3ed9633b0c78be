// The controller's entry point, and the only file of it that the API imports.
import { setMaxListeners } from 'node:events';
import type { Finding } from '../model/api/audit.ts';
import { compareTasks, type Operation, type OperationReader, type OperationTree } from '../model/api/operation.ts';
import type { Settings } from '../model/api/requests.ts';
import type { DeploymentSummary } from '../model/api/status.ts';
import { BilletError } from '../model/errors.ts';
import type { Credentials } from '../model/machines/credentials.ts';
import { compareIds } from '../model/names.ts';
import type { Write } from '../store/records.ts';
import { StateStore } from '../store/state/state-store.ts';
import type { View } from '../store/state/transaction.ts';
import { LeaseLost } from '../store/tables/leases.ts';
import { type Grant, LeaseManager } from './cluster/lease-manager.ts';
import { type ShellRequest, shellCommand } from './commands/shell.ts';
import { Deployment } from './deployment.ts';
import { LiveState } from './engine/live-state.ts';
import type { Env } from './env.ts';
import { Feed } from './operations/feed.ts';
import { keepPruning } from './policies/prune.ts';
import { audit } from './provisioning/audit.ts';
import { settingsOf } from './views/details.ts';
import { publicOperation } from './views/operations.ts';
import { deploymentOf, existingDeployment, noSuchDeployment } from './views/records.ts';

export type { Clock, ClusterMember, Env, Runtime } from './env.ts';
export { sleep } from './env.ts';
export type { Deployment, LeaseManager, ShellRequest };
export { Feed };

const OPERATIONS_LISTED = 100;

/** The deployments that one controller has. Opening one is the whole of recovery: its reconcilers carry on. */
export class Controller {
  readonly env: Env;
  /** Present when several controllers share the store. */
  readonly leases: LeaseManager | undefined;
  readonly #deployments = new Map<string, Deployment>();
  /** By deployment: how many plans and deploys are under way, which may be about to give it its first records. */
  readonly #requests = new Map<string, number>();
  /** The credentials of deployments whose leases have expired, for when the leases come back. */
  readonly #keptCredentials = new Map<string, Credentials>();
  readonly #onOpen = new Set<(deployment: Deployment) => void>();
  readonly #stopping = new AbortController();

  private constructor(env: Env) {
    this.env = env;
    setMaxListeners(0, this.#stopping.signal);
    this.leases =
      env.member &&
      new LeaseManager(env, env.member, {
        open: (name, stored, grant) => this.#openLeased(name, stored, grant),
        lost: (name) => this.#keptCredentials.delete(name),
      });
  }

  static async start(env: Env): Promise<Controller> {
    const controller = new Controller(env);
    if (controller.leases) await controller.leases.join();
    else for (const name of await env.store.deploymentNames()) controller.#openAlone(name, await env.store.load(name));
    keepPruning(env, () => controller.leases?.prune(), controller.#stopping.signal);
    return controller;
  }

  /** Agents and their services carry on without the controller. */
  stop(): void {
    this.#stopping.abort();
    this.leases?.stop();
  }

  /** All that are open, including those that are gone but have left tombstones. */
  opened(): Deployment[] {
    return [...this.#deployments.values()];
  }

  deployments(): Deployment[] {
    return this.opened().filter(({ exists }) => exists);
  }

  deployment(name: string): Deployment {
    const deployment = this.#deployments.get(name);
    if (!deployment?.exists) throw noSuchDeployment(name);
    return deployment;
  }

  /** Calls `use` with the deployment of this name, which may have no records yet. */
  async withDeployment<Result>(name: string, use: (deployment: Deployment) => Promise<Result>): Promise<Result> {
    if (this.leases && !this.#deployments.has(name)) throw new LeaseLost(name);
    const deployment = this.#deployments.get(name) ?? this.#openAlone(name, []);
    this.#requests.set(name, (this.#requests.get(name) ?? 0) + 1);
    try {
      return await use(deployment);
    } finally {
      const left = (this.#requests.get(name) ?? 1) - 1;
      if (left > 0) this.#requests.set(name, left);
      else this.#requests.delete(name);
      this.#forgetIfEmpty(deployment);
    }
  }

  /** Calls `listener` for each deployment that is open now, and for each that is opened later. */
  onOpen(listener: (deployment: Deployment) => void): void {
    this.#onOpen.add(listener);
    for (const deployment of this.opened()) listener(deployment);
  }

  /** A feed of the events of this controller's own deployments. */
  newFeed(): Feed {
    return new Feed(this.env, (feed) => this.onOpen((each) => each.publishChanges((events) => feed.publish(events))));
  }

  async list(): Promise<DeploymentSummary[]> {
    await Promise.all(this.deployments().map(({ contacted }) => contacted));
    return this.deployments()
      .map((deployment) => ({ name: deployment.name, state: deployment.state() }))
      .sort((a, b) => compareIds(a.name, b.name));
  }

  audit(signal: AbortSignal): Promise<Finding[]> {
    return audit(this.env, () => this.opened().map(({ context }) => context), signal);
  }

  async operations(deployment: string | undefined): Promise<Operation[]> {
    const operations = await this.env.store.operations(deployment, OPERATIONS_LISTED);
    if (deployment !== undefined && operations.length === 0) throw noSuchDeployment(deployment);
    return operations.map(publicOperation);
  }

  async operation(id: string): Promise<OperationTree> {
    const found = await this.env.store.operation(id);
    if (!found) throw new BilletError('not-found', `there is no operation "${id}"; "billet operations" lists them`);
    return { ...publicOperation(found), tasks: found.tasks.sort(compareTasks) };
  }

  /** Sends `reader` all of an operation's tasks and its end, whether it is running or has ended. */
  async watchOperation(id: string, reader: OperationReader, signal: AbortSignal): Promise<void> {
    const deployment = this.opened().find((each) => each.isRunning(id));
    if (deployment) return deployment.watchOperation(id, reader, signal);
    const { tasks, ...operation } = await this.operation(id);
    for (const task of tasks) await reader({ kind: 'task', task });
    // An operation that runs, but not here, has just passed to another controller.
    return reader(operation.state === 'running' ? { kind: 'closing' } : { kind: 'end', operation });
  }

  /** The settings of any deployment in the store, whichever controller has it. None if there is no such deployment. */
  async settingsInStore(name: string): Promise<Settings | undefined> {
    const records = await this.#recordsInStore(name);
    return deploymentOf(records) && settingsOf(records);
  }

  /** The command line that opens a shell from this controller's host, whichever controller has the deployment. */
  async shellCommandFromHere(name: string, request: ShellRequest): Promise<string[]> {
    const records = await this.#recordsInStore(name);
    return shellCommand(
      records,
      await this.env.openProvider(existingDeployment(records).location, () => ({})),
      request,
    );
  }

  /** Of another controller's deployment, these are a copy that does not follow it. */
  async #recordsInStore(name: string): Promise<View> {
    const readOnly = { commit: () => Promise.reject(new LeaseLost(name)) };
    return (
      this.#deployments.get(name)?.context.state ?? new StateStore(readOnly, name, await this.env.store.load(name))
    );
  }

  #openAlone(name: string, stored: Write[]): Deployment {
    const { store } = this.env;
    const commit: Grant['commit'] = (...args) => store.commit(...args);
    const deployment = this.#open(name, stored, { commit, epoch: store.identity.epoch, signal: this.#stopping.signal });
    deployment.context.state.subscribe({ committed: () => this.#forgetIfEmpty(deployment) });
    return deployment;
  }

  #openLeased(name: string, stored: Write[], grant: Grant): void {
    const deployment = this.#open(name, stored, grant);
    grant.signal.addEventListener('abort', () => {
      this.#deployments.delete(name);
      this.#keptCredentials.set(name, deployment.context.credentials.get());
    });
  }

  #open(name: string, stored: Write[], { commit, epoch, signal }: Grant): Deployment {
    const { env } = this;
    const state = new LiveState(env, { commit }, name, stored);
    const others = (): View[] =>
      this.deployments()
        .filter((other) => other.name !== name)
        .map(({ context }) => context.state);
    const deployment = new Deployment({ env, state, signal, epoch, others }, this.#keptCredentials.get(name) ?? {});
    this.#keptCredentials.delete(name);
    this.#deployments.set(name, deployment);
    for (const listener of this.#onOpen) listener(deployment);
    return deployment;
  }

  /**
   * A deployment with no records has no timers and no connections, so forgetting it frees it. A leased one is pruned.
   */
  #forgetIfEmpty(deployment: Deployment): void {
    const { name } = deployment;
    if (this.leases || deployment.exists || this.#requests.has(name) || this.#deployments.get(name) !== deployment)
      return;
    const { operations, tombstones } = deployment.counts();
    if (operations + tombstones === 0) this.#deployments.delete(name);
  }
}

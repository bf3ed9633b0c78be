import type { ApplicationDetail, UnitDetail } from '../model/api/details.ts';
import type { FeedEvent } from '../model/api/events.ts';
import type { OperationReader } from '../model/api/operation.ts';
import type {
  ConfirmationRequired,
  DeployRequest,
  DestroyRequest,
  EditRequest,
  JobRequest,
  LogLines,
  PlanAnswer,
  RevisionSummary,
  RollbackPlan,
  RollbackRequest,
  ServicesRequest,
  Settings,
  Started,
} from '../model/api/requests.ts';
import type { DeploymentState, Status } from '../model/api/status.ts';
import type { Blueprint, Location } from '../model/blueprint/blueprint.ts';
import type { Credentials } from '../model/machines/credentials.ts';
import { same } from '../model/value.ts';
import { readMetrics, unitDetail } from './agents/inspect.ts';
import { Jobs } from './agents/jobs.ts';
import { type LogRequest, readLogs } from './agents/logs.ts';
import { cancel } from './commands/cancel.ts';
import { deploy } from './commands/deploy.ts';
import { destroy } from './commands/destroy.ts';
import { edit } from './commands/edit.ts';
import { pause, resume } from './commands/pause.ts';
import { plan } from './commands/plan.ts';
import { planRollback, rollback } from './commands/rollback/rollback.ts';
import { switchServices } from './commands/services.ts';
import { type ShellRequest, shellCommand } from './commands/shell.ts';
import type { Context } from './engine/context.ts';
import { sleep } from './env.ts';
import { forward, forwardForDeploy, whereaboutsByType } from './location/credentials.ts';
import { openProvider } from './location/provider.ts';
import { publishChanges } from './operations/events.ts';
import { watchOperation } from './operations/watch.ts';
import { applicationDetail, historyOf, settingsOf } from './views/details.ts';
import { blueprintAt, deploymentOf, locationOf } from './views/records.ts';
import { showSecret } from './views/secrets.ts';
import { deploymentState, statusOf } from './views/status.ts';
import { startParts } from './wiring.ts';

type StartedOrUnconfirmed = Promise<Started | ConfirmationRequired>;

/** How long an answer waits for the agents after a start, so as not to be out of date. */
const FIRST_CONTACT_TIMEOUT_MS = 3000;

/** What the API can ask of one deployment. Each method only hands over to a command or a view. */
export class Deployment {
  /** For controller.ts and tests. The API uses the methods. */
  readonly context: Context;
  /** Resolves once every agent has answered or failed to, or a moment has passed. */
  readonly contacted: Promise<void>;
  readonly #jobs: Jobs;

  constructor(parts: Omit<Context, 'credentials'>, initial: Credentials) {
    let held = initial;
    const set = (credentials: Credentials): void => {
      if (same(credentials, held)) return;
      held = credentials;
      onNewCredentials();
    };
    this.context = { ...parts, credentials: { get: () => held, set } };
    this.#jobs = new Jobs(this.context);
    const onNewCredentials = startParts(this.context, this.#jobs);

    const { state, env } = parts;
    const { allContacted } = state.agents;
    const timeout = state.agents.hasUncontacted() ? [sleep(env.clock, FIRST_CONTACT_TIMEOUT_MS)] : [];
    this.contacted = Promise.race([allContacted, ...timeout]);
  }

  get name(): string {
    return this.context.state.name;
  }

  /** False before the first deploy is on record, and after the destroy. Tombstones may remain then. */
  get exists(): boolean {
    return deploymentOf(this.context.state) !== undefined;
  }

  /** Aborts when this controller no longer has the deployment. */
  get signal(): AbortSignal {
    return this.context.signal;
  }

  // Credentials

  /** Offers the variables that a command forwarded. The deployment keeps those that its location needs. */
  async forwardCredentials(variables: Credentials): Promise<void> {
    const location = locationOf(this.context.state);
    if (location) await forward(this.context, location, this.#relevant(location, variables));
  }

  /** The same, for a plan or a deploy. A deployment cannot move, so `location` counts only for a new one. */
  forwardCredentialsFor(purpose: 'plan' | 'deploy', location: Location, variables: Credentials): Promise<void> {
    const actual = locationOf(this.context.state) ?? location;
    return (purpose === 'deploy' ? forwardForDeploy : forward)(this.context, actual, this.#relevant(actual, variables));
  }

  /** The same, for an audit, which also looks at the locations of tombstones. */
  async forwardCredentialsForAudit(variables: Credentials): Promise<void> {
    const all = [...whereaboutsByType(this.context.state).values()];
    await Promise.all(all.map(({ location }) => forward(this.context, location, this.#relevant(location, variables))));
  }

  #relevant(location: Location, variables: Credentials): Credentials {
    return this.context.env.locationTypes.credentialsFor(location, variables);
  }

  // Commands

  plan(request: DeployRequest): Promise<PlanAnswer> {
    return plan(this.context, request);
  }

  deploy(request: DeployRequest): StartedOrUnconfirmed {
    return deploy(this.context, request);
  }

  edit(request: EditRequest): StartedOrUnconfirmed {
    return edit(this.context, request);
  }

  planRollback(request: RollbackRequest): Promise<RollbackPlan> {
    return planRollback(this.context, request);
  }

  rollback(request: RollbackRequest): StartedOrUnconfirmed {
    return rollback(this.context, request);
  }

  destroy(request: DestroyRequest): StartedOrUnconfirmed {
    return destroy(this.context, request);
  }

  switchServices(request: ServicesRequest): Promise<Started> {
    return switchServices(this.context, request);
  }

  pause(by?: string): Promise<void> {
    return pause(this.context, by);
  }

  resume(by?: string): Promise<Started> {
    return resume(this.context, by);
  }

  cancel(operation: string, by?: string): Promise<{ released: string[] }> {
    return cancel(this.context, operation, by);
  }

  startJob(request: JobRequest): Promise<Started> {
    return this.#jobs.start(request);
  }

  async shellCommand(request: ShellRequest): Promise<string[]> {
    return shellCommand(this.context.state, await openProvider(this.context), request);
  }

  // Queries

  state(): DeploymentState {
    return deploymentState(this.context.state);
  }

  status(): Status {
    return statusOf(this.context.state, {});
  }

  async statusWithMetrics(): Promise<Status> {
    const metrics = await readMetrics(this.context);
    return statusOf(this.context.state, metrics);
  }

  application(name: string): ApplicationDetail {
    return applicationDetail(this.context.state, name);
  }

  unit(name: string): Promise<UnitDetail> {
    return unitDetail(this.context, name);
  }

  logs(request: LogRequest, signal: AbortSignal): AsyncGenerator<LogLines> {
    return readLogs(this.context, request, signal);
  }

  history(): RevisionSummary[] {
    return historyOf(this.context.state);
  }

  settings(): Settings {
    return settingsOf(this.context.state);
  }

  secret(name: string): string {
    return showSecret(this.context.state, this.context.env.vault, name);
  }

  /** The blueprint that is wanted, with the deployment's present location. */
  blueprint(): Blueprint | undefined {
    const record = deploymentOf(this.context.state);
    return record && { ...blueprintAt(this.context.state, record.revision), location: record.location };
  }

  counts(): { operations: number; tombstones: number } {
    const { state } = this.context;
    return { operations: state.all('operations').length, tombstones: state.all('tombstones').length };
  }

  // Streams

  isRunning(operation: string): boolean {
    return this.context.state.get('operations', operation) !== undefined;
  }

  watchOperation(id: string, reader: OperationReader, signal: AbortSignal): Promise<void> {
    return watchOperation(this.context, (...args) => this.#jobs.read(...args), id, reader, signal);
  }

  publishChanges(publish: (events: FeedEvent[]) => void): void {
    publishChanges(this.context, publish);
  }
}

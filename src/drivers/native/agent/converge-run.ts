import { join } from 'node:path';
import type { BlobCache } from '../../../agent/blob-cache.ts';
import { Steps, Superseded } from '../../../agent/progress/steps.ts';
import { layOutSources } from '../../../agent/workspace/sources.ts';
import type { Workspace } from '../../../agent/workspace/workspace.ts';
import { converge, type ResourceResult } from '../../../converge/converge.ts';
import type { ResourceType } from '../../../converge/resource/resource-type.ts';
import { withImpliedRestarts } from '../../../model/blueprint/implied-restarts.ts';
import { UNIT_TYPE, type Workload } from '../../../model/blueprint/workload.ts';
import { BilletError } from '../../../model/errors.ts';
import type { Assignment, UnitSpec } from '../../../model/unit.ts';
import { runInUnit } from '../../../supervise/commands.ts';
import { lastStartTime } from '../../../supervise/service/service-state.ts';
import { describeEnd } from '../../../system/processes/run.ts';
import { type Contents, catalogFor, SERVICE } from './catalog.ts';
import { beginChange, CHECK_STEP, isChecked, recordChecked, recordReturn, runCheck } from './check.ts';
import { addRefresh, planMigration, planRun, planService } from './decisions.ts';
import { runHook } from './hooks.ts';
import { installHookOf, isInstallDue } from './install-hook.ts';
import { convergeStateOf, stepNameOf as nameOf, neighboursOf, stepMessageOf, warningsOf } from './inventory.ts';
import { MIGRATE_STEP, type Migration } from './migration.ts';
import { hashOf } from './spec-hash.ts';
import { RESTART_STEP, START_STEP } from './status.ts';
import type { NativeStore } from './store.ts';

const EXPORT_TIMEOUT_MS = 60_000;
const INSTALL_STEP = 'install hook';

/** One attempt to make a unit match its assignment: directory, resources, hooks, service and exports, in that order. */
export class ConvergeRun {
  readonly assignment: Assignment;
  /** Whether this run repairs drift on a timer. No operation waits for such a run. */
  readonly isRepair: boolean;
  readonly steps: Steps;
  /** The first warning of a resource, such as that a build was not run again. The unit's log has them all. */
  warning: string | undefined;
  readonly #workspace: Workspace;
  readonly #store: NativeStore;
  readonly #blobs: BlobCache;
  readonly #migration: Migration;
  readonly #abort = new AbortController();
  #outdated = false;
  /** The run is waiting for the service or the controller, and is running no command. */
  #waiting = false;
  /** The run has failed, and is converging the checked spec again. */
  #goingBack = false;

  constructor(
    parts: { workspace: Workspace; store: NativeStore; blobs: BlobCache; migration: Migration; onChange(): void },
    assignment: Assignment,
    isRepair: boolean,
  ) {
    this.#workspace = parts.workspace;
    this.#store = parts.store;
    this.#blobs = parts.blobs;
    this.#migration = parts.migration;
    this.assignment = assignment;
    this.isRepair = isRepair;
    this.steps = new Steps(parts.workspace.note, parts.onChange, parts.workspace.sourcesDir);
  }

  get aborted(): boolean {
    return this.#abort.signal.aborted;
  }

  abort(): void {
    this.#abort.abort(new Superseded());
  }

  /**
   * Tells the run that the unit's endpoints have changed. A command under way may finish, but the run ends instead of
   * waiting for the service, which may need the new endpoints to become ready.
   */
  markOutdated(): void {
    this.#outdated = true;
    if (this.#waiting) this.abort();
  }

  /** Never rejects. A failure is recorded in `steps`. */
  async run(): Promise<void> {
    let stage = 'prepare';
    try {
      if (this.#migration.isRunning)
        await this.steps.run("await the last agent's migration", () => this.#migration.awaitInherited());
      const plan = planRun(this.assignment, this.#store.progress.converged, this.isRepair);
      if (plan.kind === 'stop') return await this.#stopService();
      await this.#awaitInheritedCommand();
      if (plan.kind === 'converge' && !this.isRepair)
        beginChange(this.#store, plan.spec, this.#workspace.service.status.state);
      await this.#workspace.prepare(plan.spec);
      if (plan.kind === 'prepare') return await this.#stopService();

      stage = 'converge';
      const { spec, workload } = plan;
      if (plan.kind === 'converge') await this.#converge(spec, workload, plan.hash);
      else await this.#bringUp(spec, workload);
      if (!this.steps.failure) await this.#readExports(spec, workload);
    } catch (error) {
      if (!this.aborted && !this.steps.failure) this.steps.fail(stage, error);
    }
    // An inherited outcome that this run did not reach must not stand in for a later retry or repair.
    if (!this.aborted && stage === 'converge') this.#workspace.step.forget();
    if (!this.aborted && this.steps.failure) await this.#goBack();
  }

  /** Puts back the files that failed before they had passed the check. The service is not touched. */
  async #goBack(): Promise<void> {
    const store = this.#store;
    const { checked } = store;
    const workload = checked?.workload;
    if (workload && store.progress.unchecked) {
      this.#goingBack = true;
      const restore = async (): Promise<void> => {
        await this.#workspace.prepare(checked);
        await this.#converge(checked, workload, hashOf(checked));
        if (store.progress.unchecked) throw new BilletError('failed', 'some files may still be the new ones');
      };
      // The step has recorded any error.
      await this.steps.run('put the files back', restore).catch(() => undefined);
    }
    if (this.aborted) return;
    // If the files cannot go back, a service that is down is better tried on them than held for ever.
    store.tryUpdate({ wentBack: this.#goingBack && !store.progress.unchecked, unchecked: undefined });
  }

  async #awaitInheritedCommand(): Promise<void> {
    const { step } = this.#workspace;
    if (step.isInherited)
      await this.steps.run("await the last agent's command", () => step.awaitInherited(this.#abort.signal));
    // Store this now, because the resources come before the hook, and their commands replace the record of it.
    if (step.inheritedResult(INSTALL_STEP)?.code === 0) this.#recordInstalled();
  }

  async #converge(spec: UnitSpec, workload: Workload, hash: string): Promise<void> {
    const workspace = this.#workspace;
    const { steps, isRepair } = this;
    if (!isRepair) this.#store.update({ converged: undefined });
    if (planMigration(this.assignment, this.#store.progress) !== 'none') this.#store.update({ unmigratedCode: true });
    const { dir, env, user } = workspace.context(spec);
    const contents = { resources: withImpliedRestarts(workload, dir), manifest: workload.manifest };
    const laidOut = await layOutSources<Contents>(contents, workspace.sourcesDir, this.#blobs);
    const begun = new Set<string>();
    const onResult = (result: ResourceResult): void => {
      const { type, state, message, output } = result;
      const warnings = warningsOf(result);
      for (const warning of warnings) workspace.note(`${nameOf(result)}: warning: ${warning}`);
      if (warnings.length > 0) this.warning ??= `${nameOf(result)}: ${warnings[0]}`;
      if (type === UNIT_TYPE) return;
      if (state === 'changed') workspace.guard.acceptContents();
      if (state === 'failed') steps.end(nameOf(result), 'failed', message, output);
      else if (state === 'skipped') steps.end(nameOf(result), 'cancelled', `skipped, since ${message}`);
      else if (state === 'changed' || result.kept || begun.has(nameOf(result)))
        steps.end(nameOf(result), 'done', stepMessageOf(result));
    };
    const report = await converge(await catalogFor(laidOut, { isRepair, note: workspace.note }), {
      stateDir: convergeStateOf(workspace.stateDir),
      signal: this.#abort.signal,
      types: { [UNIT_TYPE]: this.#unitType(spec, workload) },
      unit: {
        dir,
        env,
        owner: user,
        mask: workspace.mask,
        serviceStartedAt: lastStartTime(join(workspace.stateDir, 'service')),
        note: workspace.note,
        neighbours: () => neighboursOf(workspace),
        wrap: workspace.track,
        onSpawn: workspace.step.record,
        recorder: {
          hasResult: (name) => workspace.step.inheritedResult(name, hash) !== undefined,
          runOnce: (name, timeout, start) => workspace.step.runOnce({ name, version: hash, timeout }, start),
        },
      },
      onStart(resource) {
        if (resource.type === UNIT_TYPE) return;
        begun.add(nameOf(resource));
        steps.begin(nameOf(resource));
      },
      onOutput: (_resource, text) => workspace.log.write(text),
      onResult,
    });
    const failed = report.results.find(({ state }) => state === 'failed');
    if (!failed) this.#store.update({ converged: hash });
    else if (!steps.failure) steps.end('service', 'failed', failed.message, failed.output);
  }

  /** The resource type of the graph's nodes SERVICE, RESTART and RELOAD. */
  #unitType(spec: UnitSpec, workload: Workload): ResourceType {
    const store = this.#store;
    return {
      prepare: ({ title }) => ({
        sync: async (evaluation) => {
          if (title !== SERVICE.title) return;
          if (this.#goingBack) await this.#settleFiles(spec, workload);
          else if (await this.#bringUp(spec, workload)) await evaluation.changed('started');
        },
        refresh: async () => {
          const owed = addRefresh(title === 'reload' ? 'reload' : 'restart', {
            state: this.#workspace.service.status.state,
            pending: store.progress.owed,
            canReload: workload.service?.reload !== undefined,
          });
          store.update({ owed });
        },
      }),
    };
  }

  /** Runs the hooks that are due, and starts, restarts or reloads the service. True if that changed the service. */
  async #bringUp(spec: UnitSpec, workload: Workload): Promise<boolean> {
    const workspace = this.#workspace;
    const store = this.#store;
    const { service } = workspace;
    const { signal } = this.#abort;
    await this.#settleFiles(spec, workload);
    await this.#check(spec, workload);
    await this.#migrate(spec, workload);
    store.update({ unmigratedCode: undefined, failedMigration: undefined });
    if (!workload.service) {
      await this.#stopService();
      return false;
    }

    const { restart } = this.assignment;
    const { address, ports, sharesHost } = spec;
    const { dir, env, user } = workspace.context(spec);
    const launch = { service: workload.service, hooks: workload.hooks, dir, env, user, address, ports, sharesHost };
    const { state } = service.status;
    const action = this.#planService();
    if (action === 'none') return false;
    if (this.#outdated) this.abort();
    signal.throwIfAborted();

    // The count is stored before the change, so that an agent's death cannot hide a restart from the controller.
    const starts = (store.progress.starts ?? 0) + 1;
    let started = false;
    const start = async (): Promise<void> => {
      started = await this.#waitFor(() => service.start(launch, signal));
    };
    if (action === 'start' || action === 'restart') {
      await this.steps.run(action === 'start' ? START_STEP : RESTART_STEP, async () => {
        await service.stop();
        // The restart counts as done once the old processes are gone, since any agent would now start new ones.
        store.update({ owed: undefined, refreshDropped: undefined, restart, starts });
        await start();
      });
      return true;
    }
    // The supervisor decides whether these settings need new processes, and its status shows that at once.
    const starting = start();
    if (action === 'reload' || service.status.state !== 'ready') store.tryUpdate({ starts });
    if (service.status.state === 'ready') await starting;
    else await this.steps.run(state === 'ready' ? RESTART_STEP : START_STEP, () => starting);
    if (action === 'reload' && !started) await this.steps.run('reload service', () => service.reload(signal));
    store.update({ owed: undefined });
    return started || action === 'reload';
  }

  #planService(): ReturnType<typeof planService> {
    const { owed, restart } = this.#store.progress;
    const { state } = this.#workspace.service.status;
    return planService({
      state,
      pending: owed,
      restartRequested: this.assignment.restart > restart,
      isRepair: this.isRepair,
    });
  }

  /** Runs the `install` hook, which is the last change to the files, and notes if that has brought them back. */
  async #settleFiles(spec: UnitSpec, workload: Workload): Promise<void> {
    await this.#install(spec, workload);
    if (isChecked(this.#store, spec)) recordReturn(this.#store);
  }

  /** Runs the service's check if the spec is new, or if the service is about to be started, restarted or reloaded. */
  async #check(spec: UnitSpec, { service }: Workload): Promise<void> {
    const check = service?.check;
    const isDue = this.#store.progress.unchecked || !['none', 'update'].includes(this.#planService());
    if (check && isDue)
      await this.steps.run(CHECK_STEP, () => runCheck(this.#workspace, spec, check, this.#abort.signal));
    recordChecked(this.#store, spec);
  }

  /** Runs a wait that any newer assignment ends, even one that changes only endpoints. */
  async #waitFor<T>(wait: () => Promise<T>): Promise<T> {
    this.#waiting = true;
    if (this.#outdated) this.abort();
    try {
      return await wait();
    } finally {
      this.#waiting = false;
    }
  }

  async #install(spec: UnitSpec, { hooks: { install } }: Workload): Promise<void> {
    const store = this.#store;
    if (!install) return store.update({ installed: true });
    const isDue = isInstallDue(spec, store.progress);
    store.update({ installHook: installHookOf(spec), installing: isDue || undefined });
    if (!isDue) return;
    const onSuccess = (): void => this.#recordInstalled();
    const options = { name: INSTALL_STEP, subject: 'it', signal: this.#abort.signal, onSuccess };
    await this.steps.run(INSTALL_STEP, () => runHook(this.#workspace, spec, install, options));
  }

  /** The hook may have replaced what a running service runs, so the service is owed a restart. */
  #recordInstalled(): void {
    const { state } = this.#workspace.service.status;
    const owed = addRefresh('restart', { state, pending: this.#store.progress.owed, canReload: false });
    this.#store.update({ installed: true, installing: undefined, owed });
  }

  async #migrate(spec: UnitSpec, { hooks: { migrate } }: Workload): Promise<void> {
    const store = this.#store;
    const { signal } = this.#abort;
    if (migrate && planMigration(this.assignment, store.progress) !== 'none') {
      await this.steps.run(MIGRATE_STEP, async () => {
        const migration = this.#migration;
        migration.refuseRepeat(this.assignment);
        if (await this.#waitFor(() => migration.awaitPermission(spec.revision, signal)))
          await migration.run(spec.revision, migrate, this.#workspace.context(spec));
      });
    }
  }

  async #stopService(): Promise<void> {
    const { service } = this.#workspace;
    if (service.status.state !== 'stopped') await this.steps.run('stop service', () => service.stop());
  }

  async #readExports(spec: UnitSpec, { exports: declared }: Workload): Promise<void> {
    const exports: Record<string, string> = {};
    for (const [name, source] of Object.entries(declared)) {
      if (source.kind !== 'command') continue;
      try {
        const result = await runInUnit(source.command, this.#workspace.context(spec), {
          timeout: EXPORT_TIMEOUT_MS,
          signal: this.#abort.signal,
        });
        if (result.code !== 0) throw new BilletError('failed', `it ${describeEnd(result)}`, result.output);
        exports[name] = result.stdout.replace(/\n+$/, '');
      } catch (error) {
        if (!this.aborted) this.steps.fail(`export ${name}`, error);
        return;
      }
    }
    const exportSecrets = Object.values(exports).flatMap((text) => this.#workspace.mask.find(text));
    this.#store.update({ exports, exportSecrets });
  }
}

import { join } from 'node:path';
import type { BlobCache } from '../../../agent/blob-cache.ts';
import { redact } from '../../../agent/progress/redact.ts';
import { Steps } from '../../../agent/progress/steps.ts';
import type { JobEnd, JobOptions, Removal, Unit, UnitOptions } from '../../../agent/unit.ts';
import { Workspace } from '../../../agent/workspace/workspace.ts';
import type { Inspection } from '../../../model/api/details.ts';
import type { Task } from '../../../model/api/operation.ts';
import type { Job } from '../../../model/api/requests.ts';
import { BilletError, messageOf } from '../../../model/errors.ts';
import { type Assignment, flagsOf, type UnitEvent, type UnitReport, type UnitSpec } from '../../../model/unit.ts';
import { own } from '../../../model/value.ts';
import type { UnitUpdate } from '../../../protocol/messages.ts';
import { runInUnit } from '../../../supervise/commands.ts';
import { wasStarted } from '../../../supervise/service/service-state.ts';
import { runAction } from './actions.ts';
import { ConvergeRun } from './converge-run.ts';
import { classifyChange, planMigration, whyServiceHeld } from './decisions.ts';
import { runHook } from './hooks.ts';
import { adoptResources, undoResources } from './inventory.ts';
import { Migration } from './migration.ts';
import { PeriodicJobs } from './periodic-jobs.ts';
import { conditionOf, isStartStep } from './status.ts';
import { NativeStore } from './store.ts';

const EVENTS_KEPT = 10;

/** A unit of billet's own kind. It does one converge run at a time, until it has carried out its latest assignment. */
export class NativeUnit implements Unit {
  readonly workspace: Workspace;
  readonly leaving = new AbortController();
  readonly #store: NativeStore;
  readonly #periodicJobs: PeriodicJobs;
  readonly #migration: Migration;
  readonly #blobs: BlobCache;
  readonly #onChange: () => void;
  /** Settles once a unit that an older agent set up has an inventory. */
  readonly #adoption: Promise<void> | undefined;
  #run: ConvergeRun | undefined;
  #working: Promise<void> = Promise.resolve();
  #repairTimer: NodeJS.Timeout | undefined;
  /**
   * The unit was serving, and only its endpoints have changed. It then stays in its consumers' endpoints through any
   * restart that this causes, or one outage would spread along the relations.
   */
  #staysInService = false;
  /** Another converge run is needed although the assignment is the same. */
  #needsRun = false;

  constructor({ identity, stateDir, blobs, onChange }: UnitOptions) {
    this.#store = new NativeStore(stateDir);
    this.#blobs = blobs;
    this.#onChange = onChange;
    this.workspace = new Workspace(identity, stateDir, {
      onChange: () => queueMicrotask(() => this.#serviceChanged()),
      onDeath: (death) => queueMicrotask(() => this.#serviceDied(death)),
      whyHeld: () => whyServiceHeld(this.#store.assignment, this.#store.progress),
    });
    for (const repair of this.#store.repairs) this.workspace.note(repair);
    this.#migration = new Migration(this.#store, this.workspace.step, onChange);
    this.#periodicJobs = new PeriodicJobs({
      stateDir: join(stateDir, 'routines'),
      context: () => this.workspace.context(this.spec as UnitSpec),
      onChange,
      onScheduled: ({ action, ok, message, output }) =>
        this.#addEvent('run', { name: `scheduled ${action}`, state: ok ? 'done' : 'failed', message, output }),
    });
    this.workspace.hide(this.spec?.secrets ?? []);
    this.workspace.guard.set(this.#store.assignment, onChange);
    if (this.spec) this.#adoption = adoptResources(this.workspace, this.spec, blobs);
    this.#recoverLostState();
    this.#scheduleBackgroundWork();
    this.#serviceChanged();
  }

  get spec(): UnitSpec | undefined {
    return this.#store.assignment?.spec;
  }

  get fallbackSpec(): UnitSpec | undefined {
    return this.#store.checked;
  }

  get metrics(): Record<string, number> {
    return this.#periodicJobs.metrics;
  }

  inspect(): Inspection {
    const { service, mask } = this.workspace;
    return { ...service.inspect((text) => mask.apply(text)), samples: this.#periodicJobs.samples };
  }

  ensure(assignment: Assignment): void {
    const before = this.#store.assignment;
    this.workspace.guard.set(assignment, this.#onChange);
    const change = classifyChange(before, assignment);
    if (change === 'flags') {
      this.#store.accept(assignment);
      this.#migration.assignmentChanged();
      if (!this.#run) this.#scheduleBackgroundWork();
      this.#onChange();
      return;
    }
    this.workspace.hide(assignment.spec?.secrets ?? []);
    const staysInService = change === 'endpoints' && this.statusUpdate().report.serving;
    this.#store.accept(assignment);
    if (!before) this.#recoverLostState();
    this.#staysInService = staysInService;
    if (change === 'endpoints') this.#run?.interruption.markOutdated();
    else this.#run?.interruption.abort();
    this.#convergeIfBehind();
  }

  startJob(job: Job, options: JobOptions): Promise<JobEnd> {
    const { workspace, spec } = this;
    if (!spec) throw new BilletError('conflict', 'it has not been installed yet');
    if (job.kind === 'exec')
      return runInUnit(job.command, workspace.context(spec), { ...options, timeout: job.timeout });

    const action = own(spec.workload?.actions ?? {}, job.action);
    if (!action) throw new BilletError('not-found', `it does not have the action "${job.action}" yet`);
    return runAction(job.action, action, job.params, workspace.context(spec), options);
  }

  async remove(): Promise<Removal> {
    const { workspace, spec } = this;
    const warnings: string[] = [];
    // The previous agent may have died during the remove hook.
    const resumed = this.#store.progress.removing;
    this.#store.tryUpdate({ removing: true, steps: [] });
    workspace.guard.set(undefined, this.#onChange);
    this.leaving.abort();
    this.#run?.interruption.abort();
    this.#scheduleBackgroundWork();
    await this.#working;
    await this.#migration.awaitInherited();
    if (resumed) await workspace.step.awaitInherited();
    await workspace.service.stop();
    const hook = spec?.workload?.hooks.remove;
    if (spec && hook && this.#store.progress.installed) {
      const onSuccess = (): void => this.#store.tryUpdate({ installed: false });
      await runHook(workspace, spec, hook, { name: 'remove hook', subject: 'the remove hook', onSuccess }).catch(
        (error) => warnings.push(messageOf(error)),
      );
      this.#store.tryUpdate({ installed: false });
    }
    await this.#adoption;
    const steps = new Steps(
      () => {},
      () => {},
      workspace.sourcesDir,
    );
    await workspace.remove(async () => {
      warnings.push(...(await undoResources(workspace, spec, steps)));
      this.#store.tryUpdate({ steps: steps.list });
    });
    return { warnings, finalUpdate: steps.list.length > 0 ? this.statusUpdate() : undefined };
  }

  statusUpdate(): UnitUpdate {
    const { assignment, progress } = this.#store;
    const { id, name } = this.workspace.identity;
    const { service, guard, mask } = this.workspace;
    const { pid, restarts } = service.status;
    const activeRun = this.#run?.isRepair ? undefined : this.#run;
    const busy = this.#isBehind() || activeRun !== undefined;
    const condition = conditionOf({
      assignment,
      progress,
      service: service.status,
      busy,
      step: this.#run?.steps.current,
      loss: guard.loss,
      hold: service.hold,
      jobWarning: this.#periodicJobs.warning,
    });
    const isRestarting = condition.state === 'starting' || condition.state === 'stopping';
    // A service that never saw a change that failed is as fit to serve as before.
    const isUnharmed =
      progress.wentBack === true && service.status.state === 'ready' && !assignment?.stopped && !guard.loss;
    const runningSpec = progress.wentBack ? this.#store.checked : undefined;
    const report: UnitReport = {
      id,
      name,
      digest: assignment?.digest ?? '',
      stopped: assignment?.stopped ?? true,
      ...flagsOf(assignment),
      restart: assignment?.restart ?? 0,
      revision: this.spec?.revision ?? 0,
      restartKey: (runningSpec ?? this.spec)?.restartKey ?? '',
      migrated: progress.migrated,
      migrating: this.#migration.revision,
      migrationFailed: planMigration(assignment, progress) === 'refuse' || undefined,
      removing: progress.removing || undefined,
      hasRun: progress.established,
      busy,
      ...redact(condition, mask),
      serving: condition.state === 'ready' || isUnharmed || (this.#staysInService && isRestarting),
      pid,
      restarts,
      starts: progress.starts,
      exports: progress.exports,
      exportSecrets: progress.exportSecrets,
      steps: (activeRun?.steps.list ?? progress.steps).map((step) => redact(step, mask)),
    };
    return { report, events: progress.events.map((event) => ({ ...event, task: redact(event.task, mask) })) };
  }

  /**
   * Recovers from a lost state file. The assignment, the progress and the service's state are separate files, and each
   * implies something about the others.
   */
  #recoverLostState(): void {
    const { assignment, progress } = this.#store;
    if (!assignment?.spec?.workload?.service || progress.removing) return;
    const { service, stateDir, note } = this.workspace;
    const hasRun = service.findUnrecorded() || wasStarted(join(stateDir, 'service'));
    if (hasRun && !progress.installed) {
      note('its progress is lost, but its service has run, so the install hook is not run again');
      this.#store.tryUpdate({ installed: true, established: true, restart: assignment.restart });
    }
    if (!service.isWanted && !assignment.stopped && !progress.failure) this.#needsRun = true;
  }

  #isBehind(): boolean {
    const { assignment, progress } = this.#store;
    return (
      !progress.removing && assignment !== undefined && (this.#needsRun || assignment.digest !== progress.finished)
    );
  }

  /** Starts a converge run if one is due and none is under way. */
  #convergeIfBehind(): void {
    if (!this.#run && this.#isBehind()) this.#working = this.#runUntilCurrent({ repairFirst: false });
    this.#onChange();
  }

  #repairDrift(): void {
    if (!this.#run) this.#working = this.#runUntilCurrent({ repairFirst: true });
    this.#onChange();
  }

  async #runUntilCurrent({ repairFirst }: { repairFirst: boolean }): Promise<void> {
    const parts = {
      workspace: this.workspace,
      store: this.#store,
      blobs: this.#blobs,
      migration: this.#migration,
      onChange: this.#onChange,
    };
    clearTimeout(this.#repairTimer);
    for (let isRepair = repairFirst; this.#store.assignment && (isRepair || this.#isBehind()); isRepair = false) {
      this.#needsRun = false;
      const run = new ConvergeRun(parts, this.#store.assignment, isRepair);
      this.#run = run;
      // Forget the finished digest: if this run is cut short and the previous assignment returns, it needs a run again.
      if (!isRepair) this.#store.tryUpdate({ finished: undefined });
      await this.#adoption;
      await run.run();
      if (run.aborted) continue;
      if (isRepair) this.#recordRepair(run);
      else this.#recordRun(run);
    }
    this.#run = undefined;
    this.#staysInService = false;
    this.#scheduleBackgroundWork();
    this.#onChange();
  }

  #recordRun({ assignment, warning, steps: { failure, list } }: ConvergeRun): void {
    const broughtUp = !failure && !assignment.stopped && { established: true, revision: assignment.spec?.revision };
    this.#store.tryUpdate({ finished: assignment.digest, failure, warning, steps: list, ...broughtUp });
  }

  #recordRepair({ steps: { failure, list } }: ConvergeRun): void {
    const warning = failure && `cannot repair: ${failure.step}: ${failure.message}`;
    this.#store.tryUpdate({ warning });
    if (list.length === 0) return;
    const firstSteps = list.slice(0, 3).map(({ name }) => name);
    const message = warning ?? firstSteps.join(', ');
    const state = failure ? 'failed' : 'done';
    this.#addEvent('repair', { name: 'repair drift', state, message, children: list }, list[0]?.startedAt);
  }

  /** Starts or stops what runs between converge runs: periodic jobs and the repair timer. */
  #scheduleBackgroundWork(): void {
    const { assignment, progress } = this.#store;
    const workload = assignment?.stopped || progress.removing ? undefined : assignment?.spec?.workload;
    this.#periodicJobs.configure(progress.established ? workload : undefined);
    clearTimeout(this.#repairTimer);
    if (!workload?.repairEvery || assignment?.paused) return;
    this.#repairTimer = setTimeout(() => {
      // After a failure the next run is a full one, and not a repair.
      this.#needsRun = progress.failure !== undefined;
      if (this.#needsRun) this.#convergeIfBehind();
      else this.#repairDrift();
    }, workload.repairEvery);
  }

  #serviceChanged(): void {
    const step = this.#store.progress.failure?.step;
    // The supervisor retries a failed start. Once the start succeeds, the rest of the failed run is due.
    if (!this.#run && this.workspace.service.status.state === 'ready' && isStartStep(step)) this.#needsRun = true;
    this.#convergeIfBehind();
  }

  #serviceDied({ message, output }: { message: string; output: string[] }): void {
    this.#staysInService = false;
    this.#addEvent('recover', { name: 'service died', state: 'done', message, output });
  }

  #addEvent(kind: UnitEvent['kind'], task: Omit<Task, 'startedAt'>, startedAt = Date.now()): void {
    const { events, removing, revision } = this.#store.progress;
    if (removing) return;
    const event = {
      sequence: (events.at(-1)?.sequence ?? 0) + 1,
      kind,
      revision,
      task: { ...task, startedAt, endedAt: Date.now() },
    };
    this.#store.tryUpdate({ events: [...events, event].slice(-EVENTS_KEPT) });
    this.#onChange();
  }
}

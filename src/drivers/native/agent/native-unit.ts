import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import type { BlobCache } from '../../../agent/blob-cache.ts';
import { conceal } from '../../../agent/progress/redact.ts';
import { Memory, type Progress } from '../../../agent/progress/unit-store.ts';
import type { JobEnd, JobOptions, Unit } from '../../../agent/unit.ts';
import { Site } from '../../../agent/workspace/workspace.ts';
import type { Inspection } from '../../../model/api/details.ts';
import type { Task } from '../../../model/api/operation.ts';
import type { Job } from '../../../model/api/requests.ts';
import { BilletError, messageOf } from '../../../model/errors.ts';
import {
  type Assignment,
  flagsOf,
  type UnitEvent,
  type UnitIdentity,
  type UnitReport,
  type UnitSpec,
} from '../../../model/unit.ts';
import { own } from '../../../model/value.ts';
import type { UnitUpdate } from '../../../protocol/messages.ts';
import { runInUnit, runStep } from '../../../supervise/commands.ts';
import { wasStarted } from '../../../supervise/service/service-state.ts';
import { runAction } from './actions.ts';
import { Pass, RESTART_STEP, START_STEP } from './converge-run.ts';
import { Migration } from './migration.ts';
import { Routines } from './periodic-jobs.ts';

const EVENTS_KEPT = 10;

/** A unit of billet's own kind. It runs one pass at a time, until it has carried out its latest orders. */
export class NativeUnit implements Unit {
  readonly site: Site;
  readonly leaving = new AbortController();
  readonly #memory: Memory;
  readonly #routines: Routines;
  readonly #migration: Migration;
  readonly #blobs: BlobCache;
  readonly #onChange: () => void;
  #pass: Pass | undefined;
  #working: Promise<void> = Promise.resolve();
  #repairTimer: NodeJS.Timeout | undefined;
  /** Its orders differ only in their lists. If that restarts it, it stays listed, or outages would spread. */
  #steady = false;
  /** Something has happened that calls for another pass over the same orders. */
  #stale = false;

  constructor(identity: UnitIdentity, stateDir: string, blobs: BlobCache, onChange: () => void) {
    mkdirSync(stateDir, { recursive: true });
    this.#memory = new Memory(stateDir);
    this.#blobs = blobs;
    this.#onChange = onChange;
    this.site = new Site(identity, stateDir, {
      onChange: () => queueMicrotask(() => this.#serviceChanged()),
      onDeath: (death) => queueMicrotask(() => this.#serviceDied(death)),
    });
    this.#migration = new Migration(this.#memory, this.site.step, onChange);
    this.#routines = new Routines({
      stateDir: join(stateDir, 'routines'),
      context: () => this.site.context(this.spec as UnitSpec),
      onChange,
      onScheduled: ({ action, ok, message, output }) =>
        this.#tell('run', { name: `scheduled ${action}`, state: ok ? 'done' : 'failed', message, output }),
    });
    this.site.hide(this.spec?.secrets ?? []);
    this.site.guard.set(this.#memory.orders, onChange);
    this.#makeUpForLostState();
    this.#rest();
    this.#serviceChanged();
  }

  get name(): string {
    return this.site.identity.name;
  }

  get spec(): UnitSpec | undefined {
    return this.#memory.orders?.spec;
  }

  get metrics(): Record<string, number> {
    return this.#routines.metrics;
  }

  inspect(): Inspection {
    const { service, mask } = this.site;
    return { ...service.inspect((text) => mask.apply(text)), samples: this.#routines.samples };
  }

  ensure(orders: Assignment): void {
    const before = this.#memory.orders;
    this.site.guard.set(orders, this.#onChange);
    if (before?.digest === orders.digest) {
      this.#memory.accept(orders);
      this.#migration.ordersChanged();
      if (!this.#pass) this.#rest();
      this.#onChange();
      return;
    }
    this.site.hide(orders.spec?.secrets ?? []);
    const onlyLists =
      !orders.stopped &&
      before?.restart === orders.restart &&
      (!orders.spec || before.spec?.revision === orders.spec.revision);
    const steady = onlyLists && this.news().report.serving;
    this.#memory.accept(orders);
    if (!before) this.#makeUpForLostState();
    this.#steady = steady;
    if (onlyLists) this.#pass?.outdate();
    else this.#pass?.abort();
    this.#work(false);
  }

  startJob(job: Job, options: JobOptions): Promise<JobEnd> {
    const { site, spec } = this;
    if (!spec) throw new BilletError('conflict', 'it has not been installed yet');
    if (job.kind === 'exec') return runInUnit(job.command, site.context(spec), { ...options, timeout: job.timeout });

    const action = own(spec.workload?.actions ?? {}, job.action);
    if (!action) throw new BilletError('not-found', `it does not have the action "${job.action}" yet`);
    return runAction(job.action, action, job.params, site.context(spec), options);
  }

  async remove(): Promise<{ warnings: string[] }> {
    const { site, spec } = this;
    const warnings: string[] = [];
    // The last agent may have died in the remove hook itself.
    const resumed = this.#memory.progress.removing;
    this.#remember({ removing: true });
    site.guard.set(undefined, this.#onChange);
    this.leaving.abort();
    this.#pass?.abort();
    this.#rest();
    await this.#working;
    if (this.#migration.isRunning) await this.#migration.awaitInherited();
    if (resumed) await site.step.outlast();
    await site.service.stop();
    const hook = spec?.workload?.hooks.remove;
    if (spec && hook && this.#memory.progress.installed) {
      await runStep('the remove hook', hook, { ...site.context(spec), onSpawn: site.step.record }).catch((error) =>
        warnings.push(messageOf(error)),
      );
      this.#remember({ installed: false });
    }
    await site.remove();
    return { warnings };
  }

  news(): UnitUpdate {
    const { orders, progress } = this.#memory;
    const { id, name } = this.site.identity;
    const { pid, restarts } = this.site.service.status;
    const busy = this.#isBehind() || this.#pass?.repair === false;
    const condition = this.#condition(busy);
    const passing = this.#steady && (condition.state === 'starting' || condition.state === 'stopping');
    const report: UnitReport = {
      id,
      name,
      digest: orders?.digest ?? '',
      stopped: orders?.stopped ?? true,
      ...flagsOf(orders),
      restart: orders?.restart ?? 0,
      revision: this.spec?.revision ?? 0,
      restartKey: this.spec?.restartKey ?? '',
      migrated: progress.migrated,
      migrating: this.#migration.revision,
      hasRun: progress.established,
      busy,
      ...conceal(condition, this.site.mask),
      serving: condition.state === 'ready' || passing,
      pid,
      restarts,
      exports: progress.exports,
      exportSecrets: progress.exportSecrets,
      steps: (this.#pass?.repair === false ? this.#pass.steps.list : progress.steps).map((step) =>
        conceal(step, this.site.mask),
      ),
    };
    return {
      report,
      events: progress.events.map((event) => ({ ...event, task: conceal(event.task, this.site.mask) })),
    };
  }

  #condition(busy: boolean): Pick<UnitReport, 'state' | 'message' | 'output'> {
    const { orders, progress } = this.#memory;
    const { failure, established, warning } = progress;
    const service = this.site.service.status;
    if (!orders || orders.stopped) return { state: busy ? 'stopping' : 'stopped', message: '', output: [] };
    const { loss } = this.site.guard;
    if (loss) return { state: 'failed', message: loss, output: [] };
    if (failure && !busy)
      return { state: 'failed', message: `${failure.step}: ${failure.message}`, output: failure.output };

    const step = this.#pass?.steps.current ?? '';
    if (busy && (failure || !established || (service.state !== 'ready' && orders.spec?.workload?.service))) {
      const starting = step ? step === START_STEP || step === RESTART_STEP : service.state !== 'stopped';
      return { state: starting ? 'starting' : 'installing', message: starting ? service.message : step, output: [] };
    }
    const message = busy ? step : [service.message, warning, this.#routines.warning].filter(Boolean).join('; ');
    if (!orders.spec?.workload?.service) return { state: 'ready', message, output: [] };
    // It is wanted, so a stopped service is between the two halves of a restart.
    return { state: service.state === 'stopped' ? 'starting' : service.state, message, output: service.output };
  }

  /** The orders, the progress and the service's state are separate files, and each tells something of the others. */
  #makeUpForLostState(): void {
    const { orders, progress } = this.#memory;
    if (!orders?.spec?.workload?.service || progress.removing) return;
    const { service, stateDir, note } = this.site;
    const hasRun = service.findUnrecorded() || wasStarted(join(stateDir, 'service'));
    if (hasRun && !progress.installed) {
      note('its progress is lost, but its service has run, so the install hook is not run again');
      this.#remember({ installed: true, established: true, restart: orders.restart });
    }
    if (!service.isWanted && !orders.stopped && !progress.failure) this.#stale = true;
  }

  #isBehind(): boolean {
    const { orders, progress } = this.#memory;
    return !progress.removing && orders !== undefined && (this.#stale || orders.digest !== progress.finished);
  }

  #work(repair: boolean): void {
    if (!this.#pass && (repair || this.#isBehind())) this.#working = this.#runPasses(repair);
    this.#onChange();
  }

  async #runPasses(repair: boolean): Promise<void> {
    const parts = {
      site: this.site,
      memory: this.#memory,
      blobs: this.#blobs,
      migration: this.#migration,
      onChange: this.#onChange,
    };
    clearTimeout(this.#repairTimer);
    for (let first = true; this.#memory.orders && ((first && repair) || this.#isBehind()); first = false) {
      this.#stale = false;
      const pass = new Pass(parts, this.#memory.orders, first && repair);
      this.#pass = pass;
      // If this pass is cut short and the last orders come back, they are no longer what the machine is in.
      if (!pass.repair) this.#remember({ finished: undefined });
      await pass.run();
      if (!pass.aborted) this.#conclude(pass);
    }
    this.#pass = undefined;
    this.#steady = false;
    this.#rest();
    this.#onChange();
  }

  #conclude({ orders, repair, steps: { failure, list } }: Pass): void {
    if (!repair) {
      const established = this.#memory.progress.established || (!failure && !orders.stopped);
      this.#remember({ finished: orders.digest, failure, warning: undefined, established, steps: list });
      return;
    }
    const warning = failure && `cannot repair: ${failure.step}: ${failure.message}`;
    this.#remember({ warning });
    if (list.length === 0) return;
    const message =
      warning ??
      list
        .map(({ name }) => name)
        .slice(0, 3)
        .join(', ');
    this.#tell(
      'repair',
      { name: 'repair drift', state: failure ? 'failed' : 'done', message, children: list },
      list[0]?.startedAt,
    );
  }

  /** Sets going what runs between passes. */
  #rest(): void {
    const { orders, progress } = this.#memory;
    const workload = orders?.stopped || progress.removing ? undefined : orders?.spec?.workload;
    this.#routines.configure(progress.established ? workload : undefined);
    clearTimeout(this.#repairTimer);
    if (!workload?.repairEvery || orders?.paused) return;
    this.#repairTimer = setTimeout(() => {
      // A pass that failed has to be finished, not merely checked.
      this.#stale = progress.failure !== undefined;
      this.#work(!this.#stale);
    }, workload.repairEvery);
  }

  #serviceChanged(): void {
    const step = this.#memory.progress.failure?.step;
    // The supervisor keeps trying a start that failed. Once it succeeds, the rest of that pass is due.
    if (!this.#pass && this.site.service.status.state === 'ready' && (step === START_STEP || step === RESTART_STEP))
      this.#stale = true;
    this.#work(false);
  }

  #serviceDied({ message, output }: { message: string; output: string[] }): void {
    this.#steady = false;
    this.#tell('recover', { name: 'service died', state: 'done', message, output });
  }

  #tell(kind: UnitEvent['kind'], task: Omit<Task, 'startedAt'>, startedAt = Date.now()): void {
    const { events, removing } = this.#memory.progress;
    if (removing) return;
    const event = {
      sequence: (events.at(-1)?.sequence ?? 0) + 1,
      kind,
      task: { ...task, startedAt, endedAt: Date.now() },
    };
    this.#remember({ events: [...events, event].slice(-EVENTS_KEPT) });
    this.#onChange();
  }

  /** For what only costs a repeated pass if it is lost, and so must not stop anything on a full disk. */
  #remember(changes: Partial<Progress>): void {
    try {
      this.#memory.note(changes);
    } catch (error) {
      console.error(`cannot record the progress of ${this.name}: ${messageOf(error)}`);
    }
  }
}

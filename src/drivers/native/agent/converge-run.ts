import { join } from 'node:path';
import type { BlobCache } from '../../../agent/blob-cache.ts';
import { hashOf } from '../../../agent/progress/spec-hash.ts';
import { Steps, Superseded } from '../../../agent/progress/steps.ts';
import type { Memory } from '../../../agent/progress/unit-store.ts';
import { layOutSources } from '../../../agent/workspace/sources.ts';
import type { Site } from '../../../agent/workspace/workspace.ts';
import { converge, type ResourceResult } from '../../../converge/converge.ts';
import type { ResourceType } from '../../../converge/resource/resource-type.ts';
import { UNIT_TYPE, type Workload } from '../../../model/blueprint/workload.ts';
import type { Reference } from '../../../model/catalog/catalog.ts';
import { BilletError } from '../../../model/errors.ts';
import type { Assignment, UnitSpec } from '../../../model/unit.ts';
import { runInUnit, runStep } from '../../../supervise/commands.ts';
import { describeEnd } from '../../../system/processes/run.ts';
import { type Contents, catalogFor, SERVICE } from './catalog.ts';
import type { Migration } from './migration.ts';

export const START_STEP = 'start service';
export const RESTART_STEP = 'restart service';

const EXPORT_TIMEOUT = 60_000;

/** One go at making a unit match its orders: folder, resources, install hook, service, exports. */
export class Pass {
  readonly orders: Assignment;
  /** A pass on the timer, which mends drift. Nobody is waiting for it. */
  readonly repair: boolean;
  readonly steps: Steps;
  readonly #site: Site;
  readonly #memory: Memory;
  readonly #blobs: BlobCache;
  readonly #migration: Migration;
  readonly #abort = new AbortController();
  #outdated = false;
  /** It waits for its service or for the controller, and runs no command. */
  #waiting = false;

  constructor(
    parts: { site: Site; memory: Memory; blobs: BlobCache; migration: Migration; onChange(): void },
    orders: Assignment,
    repair: boolean,
  ) {
    this.#site = parts.site;
    this.#memory = parts.memory;
    this.#blobs = parts.blobs;
    this.#migration = parts.migration;
    this.orders = orders;
    this.repair = repair;
    this.steps = new Steps(parts.site.note, parts.onChange, parts.site.sourcesDir);
  }

  get aborted(): boolean {
    return this.#abort.signal.aborted;
  }

  abort(): void {
    this.#abort.abort(new Superseded());
  }

  /** Lets a command that is under way finish, but waits for no service: the new lists may be what it lacks. */
  outdate(): void {
    this.#outdated = true;
    if (this.#waiting) this.abort();
  }

  /** What went wrong is in `steps`. */
  async run(): Promise<void> {
    const { spec, stopped } = this.orders;
    let stage = 'prepare';
    try {
      if (this.#migration.isRunning)
        await this.steps.take("await the last agent's migration", () => this.#migration.awaitInherited());
      if (stopped || !spec) return await this.#stopService();
      const { step } = this.#site;
      if (step.isInherited)
        await this.steps.take("await the last agent's command", () => step.outlast(this.#abort.signal));
      await this.#site.prepare(spec);
      if (!spec.workload) return await this.#stopService();
      stage = 'converge';
      const hash = hashOf(spec);
      // `start` and `restart` are about the service alone.
      if (this.#memory.progress.converged === hash && !this.repair) await this.#bringUp(spec, spec.workload);
      else await this.#converge(spec, spec.workload, hash);
      if (!this.steps.failure) await this.#readExports(spec, spec.workload);
    } catch (error) {
      if (!this.aborted && !this.steps.failure) this.steps.fail(stage, error);
    }
  }

  async #converge(spec: UnitSpec, workload: Workload, hash: string): Promise<void> {
    const site = this.#site;
    const { steps, repair } = this;
    if (!repair) this.#memory.note({ converged: undefined });
    const { resources, manifest } = workload;
    const laidOut = await layOutSources<Contents>({ resources, manifest }, site.sourcesDir, this.#blobs);
    const { dir, env, user } = site.context(spec);
    const nameOf = ({ type, title }: Reference): string => `${type} ${title}`;
    const begun = new Set<string>();
    const onResult = (result: ResourceResult): void => {
      const { type, state, message, output, warnings } = result;
      for (const warning of warnings) site.note(`${nameOf(result)}: warning: ${warning}`);
      if (type === UNIT_TYPE) return;
      if (state === 'failed') steps.end(nameOf(result), 'failed', message, output);
      else if (state === 'skipped') steps.end(nameOf(result), 'cancelled', `skipped, since ${message}`);
      else if (state === 'changed' || begun.has(nameOf(result))) steps.end(nameOf(result), 'done', message);
    };
    const report = await converge(await catalogFor(laidOut, { repair, note: site.note }), {
      stateDir: join(site.stateDir, 'converge'),
      signal: this.#abort.signal,
      types: { [UNIT_TYPE]: this.#unitType(spec, workload) },
      unit: { dir, env, owner: user, mask: site.mask, wrap: site.enlist, onSpawn: site.step.record },
      onStart(resource) {
        if (resource.type === UNIT_TYPE) return;
        begun.add(nameOf(resource));
        steps.begin(nameOf(resource));
      },
      onOutput: (_resource, text) => site.log.write(text),
      onResult,
    });
    const failed = report.results.find(({ state }) => state === 'failed');
    if (!failed) this.#memory.note({ converged: hash });
    else if (!steps.failure) steps.end('service', 'failed', failed.message, failed.output);
  }

  #unitType(spec: UnitSpec, workload: Workload): ResourceType {
    const memory = this.#memory;
    return {
      prepare: ({ title }) => ({
        sync: async (evaluation) => {
          if (title === SERVICE.title && (await this.#bringUp(spec, workload))) await evaluation.changed('started');
        },
        refresh: async () => {
          const reloads = title === 'reload' && workload.service?.reload && memory.progress.owed !== 'restart';
          // A service that is not running will read everything when it starts.
          if (this.#site.service.status.state !== 'stopped') memory.note({ owed: reloads ? 'reload' : 'restart' });
        },
      }),
    };
  }

  /** True if the service was started or reloaded. */
  async #bringUp(spec: UnitSpec, workload: Workload): Promise<boolean> {
    const site = this.#site;
    const memory = this.#memory;
    const { service } = site;
    const { signal } = this.#abort;
    await this.#runHooks(spec, workload);
    if (!workload.service) {
      await this.#stopService();
      return false;
    }

    const { restart } = this.orders;
    const { address, ports, sharesHost } = spec;
    const { dir, env, user } = site.context(spec);
    const launch = { service: workload.service, hooks: workload.hooks, dir, env, user, address, ports, sharesHost };
    const { state } = service.status;
    const asked = restart > memory.progress.restart ? 'restart' : memory.progress.owed;
    // Only a ready service can be trusted to take a reload.
    const owed = asked === 'reload' && state !== 'ready' ? 'restart' : asked;
    // The supervisor is already doing all that can be done, at its own pace.
    if (this.repair && !owed && state !== 'stopped') return false;
    if (this.#outdated) this.abort();
    signal.throwIfAborted();

    let started = false;
    const start = async (): Promise<void> => {
      started = await this.#waitFor(() => service.start(launch, signal));
    };
    if (owed === 'restart' || state === 'stopped') {
      await this.steps.take(state === 'stopped' ? START_STEP : RESTART_STEP, async () => {
        await service.stop();
        // Paid as soon as the old processes are gone. Whichever agent starts the new ones, they are new.
        memory.note({ owed: undefined, restart });
        await start();
      });
      return true;
    }
    // The supervisor knows whether these settings need new processes, and shows it at once.
    const starting = start();
    if (service.status.state === 'ready') await starting;
    else await this.steps.take(state === 'ready' ? RESTART_STEP : START_STEP, () => starting);
    if (owed && !started) await this.steps.take('reload service', () => service.reload(signal));
    memory.note({ owed: undefined });
    return started || owed !== undefined;
  }

  /** Newer orders of any kind end such a wait. */
  async #waitFor<T>(wait: () => Promise<T>): Promise<T> {
    this.#waiting = true;
    if (this.#outdated) this.abort();
    try {
      return await wait();
    } finally {
      this.#waiting = false;
    }
  }

  async #runHooks(spec: UnitSpec, { hooks: { install, migrate } }: Workload): Promise<void> {
    const memory = this.#memory;
    const { signal } = this.#abort;
    const context = { ...this.#site.context(spec), onSpawn: this.#site.step.record };
    if (!memory.progress.installed) {
      if (install) await this.steps.take('install hook', () => runStep('it', install, context, signal));
      memory.note({ installed: true });
    }
    if (migrate && this.orders.migrate && memory.progress.migrated !== spec.revision) {
      await this.steps.take('migrate hook', async () => {
        await this.#waitFor(() => this.#migration.awaitPermission(spec.revision, signal));
        await this.#migration.run(spec.revision, migrate, context);
      });
    }
  }

  async #stopService(): Promise<void> {
    const { service } = this.#site;
    if (service.status.state !== 'stopped') await this.steps.take('stop service', () => service.stop());
  }

  async #readExports(spec: UnitSpec, { exports: declared }: Workload): Promise<void> {
    const exports: Record<string, string> = {};
    for (const [name, source] of Object.entries(declared)) {
      if (source.kind !== 'command') continue;
      try {
        const result = await runInUnit(source.command, this.#site.context(spec), {
          timeout: EXPORT_TIMEOUT,
          signal: this.#abort.signal,
        });
        if (result.code !== 0) throw new BilletError('failed', `it ${describeEnd(result)}`, result.output);
        exports[name] = result.stdout.replace(/\n+$/, '');
      } catch (error) {
        if (!this.aborted) this.steps.fail(`export ${name}`, error);
        return;
      }
    }
    const exportSecrets = Object.values(exports).flatMap((text) => this.#site.mask.find(text));
    this.#memory.note({ exports, exportSecrets });
  }
}

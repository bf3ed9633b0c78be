// The jobs that a unit runs beside its service: scheduled actions and metrics.
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import type { Inspection } from '../../../model/api/details.ts';
import type { Action, Metric } from '../../../model/blueprint/workload.ts';
import { messageOf } from '../../../model/errors.ts';
import { own, same } from '../../../model/value.ts';
import type { CommandContext } from '../../../supervise/commands.ts';
import { sleep } from '../../../supervise/waiting.ts';
import { ifDiskAllows, StateFile } from '../../../system/files/files.ts';
import { describeEnd } from '../../../system/processes/run.ts';
import { runAction } from './actions.ts';
import { measure } from './metrics.ts';

/**
 * The longest sleep before the clock is read again. Timers stop while a machine is suspended, and miss changes to its
 * clock.
 */
const CLOCK_CHECK_INTERVAL_MS = 60_000;
const SAMPLES_KEPT = 120;

interface PeriodicJobsOptions {
  stateDir: string;
  context(): CommandContext;
  onChange(): void;
  onScheduled(run: { action: string; ok: boolean; message: string; output: string[] }): void;
}

interface PeriodicJob {
  settings: unknown;
  repeat(signal: AbortSignal): Promise<void>;
}

/** Keeps a unit's metrics fresh and its scheduled actions on time. */
export class PeriodicJobs {
  readonly #options: PeriodicJobsOptions;
  readonly #file: StateFile<Record<string, string>>;
  /** The failure message of each action whose last scheduled run failed. */
  readonly #failures: Map<string, string>;
  readonly #metrics = new Map<string, number>();
  readonly #samples = new Map<string, Inspection['samples'][string]>();
  readonly #running = new Map<string, { settings: unknown; stop: AbortController }>();
  #actions: Record<string, Action> = {};

  constructor(options: PeriodicJobsOptions) {
    this.#options = options;
    mkdirSync(options.stateDir, { recursive: true, mode: 0o700 });
    this.#file = new StateFile(join(options.stateDir, 'schedule.json'), 1, {});
    this.#failures = new Map(Object.entries(this.#file.readOrSetAside(console.error) ?? {}));
  }

  /** The latest value of each metric. A metric that cannot be read is absent. */
  get metrics(): Record<string, number> {
    return Object.fromEntries(this.#metrics);
  }

  get samples(): Inspection['samples'] {
    return Object.fromEntries(this.#samples);
  }

  /** A message about the scheduled actions whose last run failed, or an empty string. */
  get warning(): string {
    const stillScheduled = [...this.#failures].filter(([name]) => own(this.#actions, name)?.schedule);
    return stillScheduled.map(([, message]) => message).join('; ');
  }

  /** Starts and stops jobs to match a workload, and leaves unchanged jobs running. Undefined stops all jobs. */
  configure(workload: { actions: Record<string, Action>; metrics: Record<string, Metric> } | undefined): void {
    const shown = [this.metrics, this.warning];
    this.#actions = workload?.actions ?? {};
    const wanted = new Map<string, PeriodicJob>();
    for (const [name, metric] of Object.entries(workload?.metrics ?? {})) {
      wanted.set(`metric ${name}`, { settings: metric, repeat: (signal) => this.#keepMeasuring(name, metric, signal) });
    }
    for (const [name, { schedule }] of Object.entries(this.#actions)) {
      if (!schedule) continue;
      wanted.set(`action ${name}`, {
        settings: schedule,
        repeat: (signal) => this.#keepSchedule(name, schedule, signal),
      });
    }
    for (const [key, { settings, stop }] of this.#running) {
      if (same(settings, wanted.get(key)?.settings)) continue;
      stop.abort();
      this.#running.delete(key);
    }
    for (const name of this.#samples.keys()) {
      if (this.#running.has(`metric ${name}`)) continue;
      this.#samples.delete(name);
      this.#metrics.delete(name);
    }
    for (const [key, { settings, repeat }] of wanted) {
      if (this.#running.has(key)) continue;
      const stop = new AbortController();
      this.#running.set(key, { settings, stop });
      repeat(stop.signal).catch((error) => {
        if (!stop.signal.aborted) this.#options.context().log.note(`cannot run the ${key}: ${messageOf(error)}`);
      });
    }
    if (!same(shown, [this.metrics, this.warning])) this.#options.onChange();
  }

  async #keepMeasuring(name: string, metric: Metric, signal: AbortSignal): Promise<void> {
    for (;;) {
      const value = await measure(metric, this.#options.context(), signal).catch(() => undefined);
      signal.throwIfAborted();
      if (value !== undefined)
        this.#samples.set(name, [...(this.#samples.get(name) ?? []), { at: Date.now(), value }].slice(-SAMPLES_KEPT));
      if (value !== this.#metrics.get(name)) {
        if (value === undefined) this.#metrics.delete(name);
        else this.#metrics.set(name, value);
        this.#options.onChange();
      }
      await sleep(metric.every, signal);
    }
  }

  /** Runs an action on its schedule. Runs never overlap: a scheduled time that passes during a run is skipped. */
  async #keepSchedule(name: string, schedule: string, signal: AbortSignal): Promise<void> {
    // Loaded on first use, since few units have a schedule.
    const { Cron }: typeof import('croner') = require('croner');
    const cron = new Cron(schedule);
    for (let due = cron.nextRun(); due; due = cron.nextRun()) {
      while (Date.now() < due.getTime())
        await sleep(Math.min(due.getTime() - Date.now(), CLOCK_CHECK_INTERVAL_MS), signal);
      const { ok, how, output } = await runAction(name, this.#actions[name] as Action, {}, this.#options.context(), {
        signal,
      }).then(
        (result) => ({ ok: result.code === 0, how: describeEnd(result), output: result.output }),
        (error) => ({ ok: false, how: `failed: ${messageOf(error)}`, output: [] }),
      );
      signal.throwIfAborted();
      const message = ok ? '' : `the scheduled action ${name} ${how}`;
      this.#recordOutcome(name, message);
      this.#options.onScheduled({ action: name, ok, message, output });
    }
  }

  #recordOutcome(name: string, failure: string): void {
    if (failure === (this.#failures.get(name) ?? '')) return;
    if (failure) this.#failures.set(name, failure);
    else this.#failures.delete(name);
    this.#options.onChange();
    // A full disk may be why the action failed, and must not stop the schedule.
    ifDiskAllows(() => this.#file.write(Object.fromEntries(this.#failures)));
  }
}

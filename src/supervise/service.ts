import { join } from 'node:path';
import { BilletError, isBilletError, messageOf } from '../model/errors.ts';
import { same } from '../model/value.ts';
import type { Command } from '../model/workload.ts';
import { findAgain } from './census.ts';
import { Cgroup, findCgroupHome } from './cgroup.ts';
import { runStep } from './commands.ts';
import { Family } from './family.ts';
import { type Launch, needsRestart } from './launch.ts';
import type { UnitLog } from './log.ts';
import { untilReady } from './readiness.ts';
import { judgeFailure } from './restart-policy.ts';
import { Run, type RunTools } from './run.ts';
import { ServiceState } from './service-state.ts';
import { shutDown } from './shutdown.ts';
import { abortable, Bell, formatDuration } from './waiting.ts';
import { untilDeath } from './watch.ts';

export type { Launch };

export interface ServiceStatus {
  state: 'stopped' | 'starting' | 'ready' | 'stopping' | 'failed';
  message: string;
  pid?: number;
  /** After a death only. */
  restarts: number;
  /** The last lines printed before a failure. */
  output: string[];
}

export interface ServiceOptions {
  /** The unit's random id. */
  id: string;
  stateDir: string;
  log: UnitLog;
  onChange(): void;
  onDeath(death: { message: string; output: string[] }): void;
}

/** How long leftovers have to heed TERM where no service says. */
const DEFAULT_PATIENCE = 10_000;
/** A start that has just failed will not succeed if tried at once. */
const LEAST_RETRY_DELAY = 1000;

/** Keeps one unit's service as it is wanted. Each call records a wish, and one loop at a time pursues the latest. */
export class Service {
  readonly #options: ServiceOptions;
  readonly #state: ServiceState;
  readonly #tools: RunTools;
  /** What the unit's other commands give rise to. */
  readonly #others: Family;
  #status: ServiceStatus;
  #run: Run | undefined;
  #pursuit = { done: Promise.resolve(), interrupt: new AbortController() };
  #backOff: Bell | undefined;
  #waiters: { resolve(): void; reject(error: unknown): void }[] = [];

  /** If an earlier agent left the service wanted, adopts its processes, or starts it again if they are gone. */
  constructor(options: ServiceOptions) {
    const { id, stateDir, log } = options;
    this.#options = options;
    this.#state = new ServiceState(stateDir);
    const { observed, wanted } = this.#state;
    observed.cgroupHome ??= findCgroupHome();
    const family = (role: string, output?: string): Family => {
      const cgroup = observed.cgroupHome ? new Cgroup(join(observed.cgroupHome, `billet-${id}-${role}`)) : undefined;
      return new Family(`${id}-${role}`, cgroup, output);
    };
    this.#others = family('commands');
    this.#tools = {
      log,
      family: family('service', log.pipe.path),
      helpers: family('hooks'),
      save: (run) => this.#state.observe({ run }),
    };
    this.#run = observed.run && Run.adopt(observed.run, this.#tools);

    this.#status = { state: 'stopped', message: '', restarts: observed.restarts, output: [] };
    if (!wanted && !this.#run) return;
    const { phase, main } = observed.run ?? {};
    const serves = wanted && phase === 'ready' && (!main || findAgain(main));
    const state = serves ? 'ready' : wanted ? 'starting' : 'stopping';
    Object.assign(this.#status, { state }, serves && { pid: main?.pid, message: this.#history() });
    this.#pursue().catch(() => undefined);
  }

  get status(): ServiceStatus {
    return this.#status;
  }

  /**
   * Makes it run with this launch, and resolves once it is ready: true if that took new processes. Rejects at the
   * first failed start, and keeps trying. An abort stops the waiting, not the service.
   */
  async start(launch: Launch, signal: AbortSignal): Promise<boolean> {
    signal.throwIfAborted();
    const before = this.#run;
    const changed = !same(launch, this.#state.wanted);
    if (!changed && this.#status.state === 'ready') return false;
    const recorded = changed ? this.#state.want(launch) : undefined;
    const replaces = before !== undefined && needsRestart(before.launch, launch);
    if (replaces || !['starting', 'ready'].includes(this.#status.state)) this.#startAfresh();
    if (changed) void this.#pursue();
    else this.#backOff?.ring();
    await Promise.all([this.#untilSettled(signal), recorded]);
    return this.#run !== before;
  }

  /** Has it read its configuration again: by its reload command, or else by a restart. */
  async reload(signal: AbortSignal): Promise<void> {
    const launch = this.#state.wanted;
    if (!launch) return;
    const { reload, ready } = launch.service;
    if (!reload) {
      this.#condemn();
      this.#startAfresh();
      void this.#pursue();
      return this.#untilSettled(signal);
    }
    if ((await this.start(launch, signal)) || !this.#run) return;
    // It may well start the next master, so it counts as part of the service.
    const context = this.#run.context(this.#tools.family);
    await runStep('the reload command', { run: reload, timeout: ready.timeout }, context, signal);
  }

  /** Ends everything that the service started, and stays stopped, across agents too. */
  async stop(): Promise<void> {
    const recorded = this.#state.wanted && this.#state.want(undefined);
    this.#settle(new BilletError('conflict', 'the service was stopped before it was ready'));
    if (this.#status.state !== 'stopped') this.#show('stopping');
    await Promise.all([this.#pursue(), recorded]);
  }

  /** Stops it, ends what the unit's other commands left running, and gives back what is held outside `stateDir`. */
  async remove(): Promise<void> {
    await this.stop();
    await this.#others.end(DEFAULT_PATIENCE);
    this.#others.release();
    this.#tools.log.pipe.close();
  }

  /** For the unit's other commands: what to run instead, and the variables to add, so that `remove` ends them too. */
  enlist(command: Command): { command: Command; env: Record<string, string> } {
    return this.#others.enlist(command);
  }

  /** Marks the present run for a planned end, which the next agent would carry out too. */
  #condemn(): void {
    const phase = this.#run?.record.phase;
    if (phase === 'ready' || phase === 'starting')
      this.#run?.save({ phase: phase === 'ready' ? 'stopping' : 'failed' });
  }

  #startAfresh(): void {
    Object.assign(this.#state.observed, { failures: [], lastDeath: undefined });
    this.#show('starting');
  }

  #pursue(): Promise<void> {
    const previous = this.#pursuit;
    previous.interrupt.abort();
    const interrupt = new AbortController();
    const { wanted } = this.#state;
    const done = previous.done.then(() => (wanted ? this.#keepRunning(wanted, interrupt.signal) : this.#keepStopped()));
    this.#pursuit = { done: done.catch(() => undefined), interrupt };
    return done;
  }

  async #keepStopped(): Promise<void> {
    try {
      this.#condemn();
      await this.#endRun();
      for (const family of [this.#tools.family, this.#tools.helpers]) {
        await family.end(DEFAULT_PATIENCE);
        family.release();
      }
      if (!this.#state.wanted) this.#show('stopped');
    } catch (error) {
      this.#show('failed', messageOf(error));
      throw error;
    }
  }

  async #keepRunning(launch: Launch, signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      let delay: number;
      try {
        const run = await this.#bringUp(launch, signal);
        delay = this.#died(run, await this.#watch(run, signal));
      } catch (error) {
        if (signal.aborted) return;
        delay = this.#failedToStart(launch, error);
      }
      const backOff = new Bell();
      this.#backOff = backOff;
      // What cannot be ended now is tried again, and reported, by the next start.
      await this.#endRun().catch(() => undefined);
      if (delay > 0) await backOff.wait(delay, signal).catch(() => undefined);
    }
  }

  async #bringUp(launch: Launch, signal: AbortSignal): Promise<Run> {
    if (this.#run && needsRestart(this.#run.launch, launch)) this.#condemn();
    const phase = this.#run?.record.phase;
    if (phase === 'stopping' || phase === 'failed') await this.#endRun();
    signal.throwIfAborted();
    this.#run ??= await Run.begin(launch, this.#tools, signal);
    const run = this.#run;
    signal.throwIfAborted();
    if (!same(run.launch, launch)) run.retune(launch);
    if (run.record.phase === 'ready') return run;
    try {
      await untilReady(run, (why) => this.#explainDelay(why), signal);
    } catch (error) {
      // The agent before may have died before it let the start command go.
      if (!run.adopted || signal.aborted || this.#tools.family.living().length > 0) throw error;
      this.#condemn();
      return this.#bringUp(launch, signal);
    }
    await run.hook('post-start', signal);
    signal.throwIfAborted();
    run.save({ phase: 'ready' });
    return run;
  }

  #watch(run: Run, signal: AbortSignal): Promise<string> {
    let message = this.#history();
    const onServing = (): void => {
      if (signal.aborted) return;
      this.#show('ready', message);
      this.#settle();
    };
    const onWarning = (warning: string): void => {
      message = warning;
      this.#tools.log.note(warning);
      onServing();
    };
    const onVacant = (why: string): void => this.#show('starting', why);
    return untilDeath(run, { onServing, onWarning, onVacant }, signal);
  }

  /** Gives the delay before the next start. */
  #died(run: Run, message: string): number {
    const { observed } = this.#state;
    const output = run.output();
    const { failures, delay, pastLimit } = judgeFailure(run.launch.service.restart, observed.failures, Date.now());
    Object.assign(observed, { failures, restarts: observed.restarts + 1, lastDeath: message });
    run.save({ phase: 'failed' });
    const next = delay > 0 ? `restarting in ${formatDuration(delay)}` : 'restarting';
    this.#tools.log.note(`${message}; ${next}`);
    this.#show(pastLimit ? 'failed' : 'starting', `${message}; ${next}`, output);
    this.#options.onDeath({ message, output });
    return delay;
  }

  /** Gives the delay before the next start. */
  #failedToStart({ service }: Launch, error: unknown): number {
    const { observed } = this.#state;
    const { failures, delay, pastLimit } = judgeFailure(service.restart, observed.failures, Date.now());
    observed.failures = failures;
    this.#run?.save({ phase: 'failed' });
    const { code = 'failed', output = [] } = isBilletError(error) ? error : {};
    const message = `cannot start the service: ${messageOf(error)}`;
    const recovering = observed.lastDeath !== undefined && !pastLimit && this.#waiters.length === 0;
    this.#tools.log.note(message);
    this.#show(recovering ? 'starting' : 'failed', message, output);
    this.#settle(new BilletError(code, message, output));
    return Math.max(delay, LEAST_RETRY_DELAY);
  }

  async #endRun(): Promise<void> {
    if (!this.#run) return;
    await shutDown(this.#run);
    this.#run = undefined;
    this.#state.observe({ run: undefined });
  }

  #explainDelay(why: string): void {
    if (this.#status.state !== 'starting') return;
    this.#show('starting', [this.#history(), `not ready yet: ${why}`].filter(Boolean).join('; '));
  }

  #history(): string {
    const { lastDeath } = this.#state.observed;
    return lastDeath ? `restarted after ${lastDeath}` : '';
  }

  #show(state: ServiceStatus['state'], message = '', output: string[] = []): void {
    const pid = state === 'ready' ? this.#run?.record.main?.pid : undefined;
    const status = { state, message, pid, restarts: this.#state.observed.restarts, output };
    if (same(status, this.#status)) return;
    this.#status = status;
    this.#options.onChange();
  }

  #untilSettled(signal: AbortSignal): Promise<void> {
    return abortable(new Promise((resolve, reject) => this.#waiters.push({ resolve, reject })), signal);
  }

  #settle(error?: BilletError): void {
    for (const { resolve, reject } of this.#waiters.splice(0)) {
      if (error) reject(error);
      else resolve();
    }
  }
}

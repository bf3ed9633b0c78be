import { join } from 'node:path';
import type { Command } from '../../model/blueprint/workload.ts';
import { BilletError, messageOf } from '../../model/errors.ts';
import { same } from '../../model/value.ts';
import { runStep } from '../commands.ts';
import { untilReady } from '../detection/readiness.ts';
import { untilDeath } from '../detection/watch.ts';
import { Cgroup, findCgroupHome } from '../processes/cgroup.ts';
import { Family } from '../processes/process-tree.ts';
import { type Launch, needsRestart } from '../run/launch.ts';
import { Run, type RunTools } from '../run/service-run.ts';
import { Bell } from '../waiting.ts';
import { inspectRun } from './inspect.ts';
import { rediscover } from './rediscover.ts';
import { ServiceState } from './service-state.ts';
import { shutDown } from './shutdown.ts';
import { type Audience, ServiceReport, type ServiceStatus } from './status-reporter.ts';

export interface ServiceOptions extends Audience {
  /** The unit's random id. */
  id: string;
  stateDir: string;
}

/** How long leftovers have to heed TERM where no service says. */
const DEFAULT_PATIENCE = 10_000;

/** Keeps one unit's service as it is wanted. Each call records a wish, and one loop at a time pursues the latest. */
export class Service {
  readonly #state: ServiceState;
  readonly #tools: RunTools;
  /** What the unit's other commands give rise to. */
  readonly #others: Family;
  readonly #report: ServiceReport;
  #run: Run | undefined;
  #pursuit = { done: Promise.resolve(), interrupt: new AbortController() };
  #backOff: Bell | undefined;
  /** Until this agent has had a run, the service may be running with no record of it. */
  #mayRunUnrecorded: boolean;

  /** If an earlier agent left the service wanted, adopts its processes, or starts it again if they are gone. */
  constructor(options: ServiceOptions) {
    const { id, stateDir, log } = options;
    this.#state = new ServiceState(stateDir, (message) => log.note(message));
    this.#report = new ServiceReport(this.#state, options);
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
    this.#mayRunUnrecorded = !this.#run;

    if (wanted || this.#run) this.#pursue().catch(() => undefined);
  }

  get status(): ServiceStatus {
    return this.#report.status;
  }

  get isWanted(): boolean {
    return this.#state.wanted !== undefined;
  }

  /** Whether it runs though all its state is lost. It then no longer shows as stopped, and `start` takes it on. */
  findUnrecorded(): boolean {
    if (this.isWanted || !this.#mayRunUnrecorded || this.#tools.family.living().length === 0) return false;
    this.#report.show('starting');
    return true;
  }

  inspect(hide: (text: string) => string): ReturnType<typeof inspectRun> {
    return inspectRun(this.#run, hide);
  }

  /**
   * Makes it run with this launch, and resolves once it is ready: true if that took new processes. Rejects at the
   * first failed start, and keeps trying. An abort stops the waiting, not the service.
   */
  async start(launch: Launch, signal: AbortSignal): Promise<boolean> {
    signal.throwIfAborted();
    const before = this.#run;
    const changed = !same(launch, this.#state.wanted);
    if (!changed && this.#report.status.state === 'ready') return false;
    const recorded = changed ? this.#state.want(launch) : undefined;
    const replaces = before !== undefined && needsRestart(before.launch, launch);
    if (replaces || !['starting', 'ready'].includes(this.#report.status.state)) this.#report.startAfresh();
    if (changed) void this.#pursue();
    else this.#backOff?.ring();
    await Promise.all([this.#report.untilSettled(signal), recorded]);
    return this.#run !== before;
  }

  /** Has it read its configuration again: by its reload command, or else by a restart. */
  async reload(signal: AbortSignal): Promise<void> {
    const launch = this.#state.wanted;
    if (!launch) return;
    const { reload, ready } = launch.service;
    if (!reload) {
      this.#condemn();
      this.#report.startAfresh();
      void this.#pursue();
      return this.#report.untilSettled(signal);
    }
    if ((await this.start(launch, signal)) || !this.#run) return;
    // It may well start the next master, so it counts as part of the service.
    const context = this.#run.context(this.#tools.family);
    await runStep('the reload command', { run: reload, timeout: ready.timeout }, context, signal);
  }

  /** Ends everything that the service started, and stays stopped, across agents too. */
  async stop(): Promise<void> {
    // First, or the next agent would take the missing file for a lost one.
    this.#condemn();
    const recorded = this.#state.wanted && this.#state.want(undefined);
    this.#report.settle(new BilletError('conflict', 'the service was stopped before it was ready'));
    if (this.#report.status.state !== 'stopped') this.#report.show('stopping');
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
      if (!this.#state.wanted) this.#report.show('stopped');
    } catch (error) {
      this.#report.show('failed', messageOf(error));
      throw error;
    }
  }

  async #keepRunning(launch: Launch, signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      let delay: number;
      try {
        const run = await this.#bringUp(launch, signal);
        delay = this.#report.died(run, await untilDeath(run, this.#report.watcher(signal), signal));
      } catch (error) {
        if (signal.aborted) return;
        delay = this.#report.failedToStart(launch, this.#run, error);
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
    if (this.#mayRunUnrecorded) {
      this.#mayRunUnrecorded = false;
      this.#run = await rediscover(launch, this.#tools);
      signal.throwIfAborted();
    }
    this.#run ??= await Run.begin(launch, this.#tools, signal);
    const run = this.#run;
    signal.throwIfAborted();
    if (!same(run.launch, launch)) run.retune(launch);
    if (run.record.phase === 'ready') return run;
    try {
      await untilReady(run, (why) => this.#report.explainDelay(why), signal);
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

  async #endRun(): Promise<void> {
    if (!this.#run) return;
    await shutDown(this.#run);
    this.#run = undefined;
    this.#state.observe({ run: undefined });
  }
}

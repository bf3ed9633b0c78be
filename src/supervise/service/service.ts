import { join } from 'node:path';
import type { Command } from '../../model/blueprint/workload.ts';
import { BilletError, messageOf } from '../../model/errors.ts';
import { same } from '../../model/value.ts';
import { Mutex } from '../../system/mutex.ts';
import { runStep } from '../commands.ts';
import { untilReady } from '../detection/readiness.ts';
import { untilDeath } from '../detection/watch.ts';
import { Cgroup, findCgroupHome } from '../processes/cgroup.ts';
import { ProcessTree } from '../processes/process-tree.ts';
import { type Launch, needsRestart } from '../run/launch.ts';
import { type RunTools, ServiceRun } from '../run/service-run.ts';
import { Wakeup } from '../waiting.ts';
import { inspectRun } from './inspect.ts';
import { rediscover } from './rediscover.ts';
import { ServiceState } from './service-state.ts';
import { shutDown } from './shutdown.ts';
import { type ServiceObserver, type ServiceStatus, StatusReporter } from './status-reporter.ts';

export interface ServiceOptions extends ServiceObserver {
  /** The unit's random id. */
  id: string;
  stateDir: string;
  /**
   * Asked before each start. While it gives a reason, a service that is down stays down. One that runs is left alone.
   */
  whyHeld?(): string | undefined;
}

/** How long leftover processes have between TERM and KILL when no `stop-timeout` applies. */
const DEFAULT_GRACE_PERIOD_MS = 10_000;
const HOLD_CHECK_INTERVAL_MS = 1000;

/**
 * Supervises one unit's service. Each call records the wanted state, and one loop at a time works towards the latest.
 */
export class Service {
  readonly #state: ServiceState;
  readonly #tools: RunTools;
  /** The processes of the unit's other commands: resources, `install`, actions and `billet exec`. */
  readonly #commandTree: ProcessTree;
  readonly #reporter: StatusReporter;
  /** Held by the loop that is working towards the wanted state. */
  readonly #loop = new Mutex();
  readonly #whyHeld: ServiceOptions['whyHeld'];
  /** The reason for which a start is being put off now. */
  #hold: string | undefined;
  #interrupt = new AbortController();
  #run: ServiceRun | undefined;
  #backOff: Wakeup | undefined;
  /** True until this agent has had a run. Until then the service may be running with no record. */
  #mayRunUnrecorded: boolean;

  /** If an earlier agent left the service wanted, adopts its processes, or starts it again if they are gone. */
  constructor(options: ServiceOptions) {
    const { id, stateDir, log } = options;
    this.#whyHeld = options.whyHeld;
    this.#state = new ServiceState(stateDir, (message) => log.note(message));
    this.#reporter = new StatusReporter(this.#state, options);
    const { observed, wanted } = this.#state;
    observed.cgroupHome ??= findCgroupHome();
    const tree = (role: string, output?: string): ProcessTree => {
      const cgroup = observed.cgroupHome ? new Cgroup(join(observed.cgroupHome, `billet-${id}-${role}`)) : undefined;
      return new ProcessTree(`${id}-${role}`, cgroup, output);
    };
    this.#commandTree = tree('commands');
    this.#tools = {
      log,
      tree: tree('service', log.pipe.path),
      helperTree: tree('hooks'),
      save: (run) => this.#state.observe({ run }),
    };
    this.#run = observed.run && ServiceRun.adopt(observed.run, this.#tools);
    this.#mayRunUnrecorded = !this.#run;

    if (wanted || this.#run) void this.#reconcile();
  }

  get status(): ServiceStatus {
    return this.#reporter.status;
  }

  /** Why the service is down and is not being started, if `whyHeld` is the cause. */
  get hold(): string | undefined {
    return this.#hold;
  }

  get isWanted(): boolean {
    return this.#state.wanted !== undefined;
  }

  /**
   * Whether the service is running although all its state is lost. If so, its status becomes `starting`, and `start`
   * will adopt it.
   */
  findUnrecorded(): boolean {
    if (this.isWanted || !this.#mayRunUnrecorded || this.#tools.tree.running().length === 0) return false;
    this.#reporter.show('starting');
    return true;
  }

  inspect(hide: (text: string) => string): ReturnType<typeof inspectRun> {
    return inspectRun(this.#run, hide);
  }

  /**
   * Makes the service run with this launch, and resolves once it is ready: true if that took new processes. Rejects at
   * the first failed start, though the supervisor keeps trying. An abort ends the wait, not the service.
   */
  async start(launch: Launch, signal: AbortSignal): Promise<boolean> {
    signal.throwIfAborted();
    const before = this.#run;
    const changed = !same(launch, this.#state.wanted);
    if (!changed && this.#reporter.status.state === 'ready') return false;
    const recorded = changed ? this.#state.want(launch) : undefined;
    const replaces = before !== undefined && needsRestart(before.launch, launch);
    if (replaces || !['starting', 'ready'].includes(this.#reporter.status.state)) this.#reporter.beginStart();
    if (changed) void this.#reconcile();
    else this.#backOff?.wake();
    await Promise.all([this.#reporter.untilSettled(signal), recorded]);
    return this.#run !== before;
  }

  /** Makes the service read its configuration again, by its reload command or else by a restart. */
  async reload(signal: AbortSignal): Promise<void> {
    const launch = this.#state.wanted;
    if (!launch) return;
    const { reload, ready } = launch.service;
    if (!reload) {
      this.#markForStop();
      this.#reporter.beginStart();
      void this.#reconcile();
      return this.#reporter.untilSettled(signal);
    }
    if ((await this.start(launch, signal)) || !this.#run) return;
    // The reload command may start the next master, so it runs in the service's own tree.
    const context = this.#run.context(this.#tools.tree);
    await runStep('the reload command', { run: reload, timeout: ready.timeout }, context, signal);
  }

  /** Ends every process that the service started. The service stays stopped under later agents too. */
  async stop(): Promise<void> {
    // Mark the run first, or the next agent would take the deleted file for a lost one.
    this.#markForStop();
    const recorded = this.#state.wanted && this.#state.want(undefined);
    this.#reporter.settle(new BilletError('conflict', 'the service was stopped before it was ready'));
    if (this.#reporter.status.state !== 'stopped') this.#reporter.show('stopping');
    await Promise.all([this.#reconcile(), recorded]);
  }

  /** Stops the service, ends what the unit's other commands left running, and releases the cgroups and the log pipe. */
  async remove(): Promise<void> {
    await this.stop();
    await this.#commandTree.end(DEFAULT_GRACE_PERIOD_MS);
    this.#commandTree.release();
    this.#tools.log.pipe.close();
  }

  /** Wraps one of the unit's other commands, so that `remove` ends the processes that it leaves running. */
  track(command: Command): { command: Command; env: Record<string, string> } {
    return this.#commandTree.track(command);
  }

  /** Records that the current run is to be stopped, so that the next agent would finish the stop. */
  #markForStop(): void {
    const phase = this.#run?.record.phase;
    if (phase === 'ready') this.#run?.save({ phase: 'stopping' });
    else if (phase === 'starting') this.#run?.save({ phase: 'failed' });
  }

  /** Interrupts the current loop, and starts one for the latest wanted state once the old loop has ended. */
  #reconcile(): Promise<void> {
    this.#interrupt.abort();
    this.#interrupt = new AbortController();
    const { signal } = this.#interrupt;
    const { wanted } = this.#state;
    const done = this.#loop.run(() => (wanted ? this.#keepRunning(wanted, signal) : this.#keepStopped()));
    // Only `stop` awaits the loop. Everyone else learns of a failure from the status.
    done.catch(() => undefined);
    return done;
  }

  async #keepStopped(): Promise<void> {
    try {
      this.#markForStop();
      await this.#endRun();
      for (const tree of [this.#tools.tree, this.#tools.helperTree]) {
        await tree.end(DEFAULT_GRACE_PERIOD_MS);
        tree.release();
      }
      if (!this.#state.wanted) this.#reporter.show('stopped');
    } catch (error) {
      this.#reporter.show('failed', messageOf(error));
      throw error;
    }
  }

  async #keepRunning(launch: Launch, signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      let delay: number;
      try {
        const run = await this.#bringUp(launch, signal);
        delay = this.#reporter.died(run, await untilDeath(run, this.#reporter.watcher(signal), signal));
      } catch (error) {
        if (signal.aborted) return;
        delay = this.#reporter.failedToStart(launch, this.#run, error);
      }
      const backOff = new Wakeup();
      this.#backOff = backOff;
      // If a process cannot be killed now, the next start tries again and reports the error.
      await this.#endRun().catch(() => undefined);
      if (delay > 0) await backOff.wait(delay, signal).catch(() => undefined);
    }
  }

  async #bringUp(launch: Launch, signal: AbortSignal): Promise<ServiceRun> {
    if (this.#run && needsRestart(this.#run.launch, launch)) this.#markForStop();
    const phase = this.#run?.record.phase;
    if (phase === 'stopping' || phase === 'failed') await this.#endRun();
    signal.throwIfAborted();
    if (this.#mayRunUnrecorded) {
      this.#mayRunUnrecorded = false;
      this.#run = await rediscover(launch, this.#tools);
      signal.throwIfAborted();
    }
    if (!this.#run) {
      await this.#awaitRelease(signal);
      this.#run = await ServiceRun.begin(launch, this.#tools, signal);
    }
    const run = this.#run;
    signal.throwIfAborted();
    if (!same(run.launch, launch)) run.updateLaunch(launch);
    if (run.record.phase === 'ready') return run;
    try {
      await untilReady(run, (why) => this.#reporter.explainDelay(why), signal);
    } catch (error) {
      // The previous agent may have died before it released the start command. If nothing runs, start again.
      if (!run.adopted || signal.aborted || this.#tools.tree.running().length > 0) throw error;
      this.#markForStop();
      return this.#bringUp(launch, signal);
    }
    await run.hook('post-start', signal);
    signal.throwIfAborted();
    run.save({ phase: 'ready' });
    return run;
  }

  /** Waits until `whyHeld` gives no reason. A caller that awaits the start gets the reason as an error. */
  async #awaitRelease(signal: AbortSignal): Promise<void> {
    try {
      for (let why = this.#whyHeld?.(); why; why = this.#whyHeld?.()) {
        if (why !== this.#hold) this.#tools.log.note(why);
        this.#hold = why;
        this.#reporter.show('starting', why);
        this.#reporter.settle(new BilletError('failed', why));
        this.#backOff = new Wakeup();
        await this.#backOff.wait(HOLD_CHECK_INTERVAL_MS, signal);
      }
      if (this.#hold) this.#reporter.show('starting');
    } finally {
      this.#hold = undefined;
    }
  }

  async #endRun(): Promise<void> {
    if (!this.#run) return;
    await shutDown(this.#run);
    this.#run = undefined;
    this.#state.observe({ run: undefined });
  }
}

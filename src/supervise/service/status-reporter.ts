import { BilletError, isBilletError, messageOf } from '../../model/errors.ts';
import { formatDuration } from '../../model/util/duration.ts';
import { same } from '../../model/value.ts';
import type { WatchEvents } from '../detection/watch.ts';
import type { UnitLog } from '../log/log.ts';
import { findRunning } from '../processes/process-table.ts';
import type { Launch } from '../run/launch.ts';
import type { ServiceRun } from '../run/service-run.ts';
import { abortable } from '../waiting.ts';
import { decideRestart } from './restart-policy.ts';
import type { ServiceState } from './service-state.ts';

export interface ServiceStatus {
  state: 'stopped' | 'starting' | 'ready' | 'stopping' | 'failed';
  message: string;
  pid?: number;
  /** Counts restarts after a death, and not those that were asked for. */
  restarts: number;
  /** The last lines printed before a failure. */
  output: string[];
}

export interface ServiceObserver {
  log: UnitLog;
  onChange(): void;
  onDeath(death: { message: string; output: string[] }): void;
}

/** The least delay after a failed start, which would only fail again if retried at once. */
const MIN_RETRY_DELAY_MS = 1000;

/** Keeps a service's status, and reports changes to the log, to the observer and to callers that await a start. */
export class StatusReporter {
  readonly #state: ServiceState;
  readonly #observer: ServiceObserver;
  #status: ServiceStatus;
  #waiters: { resolve(): void; reject(error: unknown): void }[] = [];

  /** Derives the first status from the state that an earlier agent left. */
  constructor(state: ServiceState, observer: ServiceObserver) {
    this.#state = state;
    this.#observer = observer;
    const { observed, wanted } = state;
    this.#status = { state: 'stopped', message: '', restarts: observed.restarts, output: [] };
    if (!wanted && !observed.run) return;
    const { phase, main } = observed.run ?? {};
    if (!wanted) this.#status.state = 'stopping';
    else if (phase !== 'ready' || (main && !findRunning(main))) this.#status.state = 'starting';
    else this.#status = { ...this.#status, state: 'ready', pid: main?.pid, message: this.#history() };
  }

  get status(): ServiceStatus {
    return this.#status;
  }

  /** Begins a deliberate start, which forgets earlier failures. */
  beginStart(): void {
    Object.assign(this.#state.observed, { failures: [], lastDeath: undefined });
    this.show('starting');
  }

  /** The callbacks through which `untilDeath` updates the status. */
  watcher(signal: AbortSignal): WatchEvents {
    let message = this.#history();
    const onServing = (): void => {
      if (signal.aborted) return;
      this.show('ready', message);
      this.settle();
    };
    const onWarning = (warning: string): void => {
      message = warning;
      this.#observer.log.note(warning);
      onServing();
    };
    const onAwaitingSuccessor = (why: string): void => this.show('starting', why);
    return { onServing, onWarning, onAwaitingSuccessor };
  }

  /** Records a death, and returns the delay before the next start. */
  died(run: ServiceRun, message: string): number {
    const { observed } = this.#state;
    const output = run.output();
    const { failures, delay, pastLimit } = decideRestart(run.launch.service.restart, observed.failures, Date.now());
    Object.assign(observed, { failures, restarts: observed.restarts + 1, lastDeath: message });
    run.save({ phase: 'failed' });
    const next = delay > 0 ? `restarting in ${formatDuration(delay)}` : 'restarting';
    this.#observer.log.note(`${message}; ${next}`);
    this.show(pastLimit ? 'failed' : 'starting', `${message}; ${next}`, output);
    this.#observer.onDeath({ message, output });
    return delay;
  }

  /** Records a failed start, and returns the delay before the next start. */
  failedToStart({ service }: Launch, run: ServiceRun | undefined, error: unknown): number {
    const { observed } = this.#state;
    const { failures, delay, pastLimit } = decideRestart(service.restart, observed.failures, Date.now());
    observed.failures = failures;
    run?.save({ phase: 'failed' });
    const { code = 'failed', output = [] } = isBilletError(error) ? error : {};
    const message = `cannot start the service: ${messageOf(error)}`;
    const recovering = observed.lastDeath !== undefined && !pastLimit && this.#waiters.length === 0;
    this.#observer.log.note(message);
    this.show(recovering ? 'starting' : 'failed', message, output);
    this.settle(new BilletError(code, message, output));
    return Math.max(delay, MIN_RETRY_DELAY_MS);
  }

  explainDelay(why: string): void {
    if (this.#status.state !== 'starting') return;
    this.show('starting', [this.#history(), `not ready yet: ${why}`].filter(Boolean).join('; '));
  }

  #history(): string {
    const { lastDeath } = this.#state.observed;
    return lastDeath ? `restarted after ${lastDeath}` : '';
  }

  show(state: ServiceStatus['state'], message = '', output: string[] = []): void {
    const pid = state === 'ready' ? this.#state.observed.run?.main?.pid : undefined;
    const status = { state, message, pid, restarts: this.#state.observed.restarts, output };
    if (same(status, this.#status)) return;
    this.#status = status;
    this.#observer.onChange();
  }

  /** Resolves when the service is next ready, and rejects when a start next fails. */
  untilSettled(signal: AbortSignal): Promise<void> {
    return abortable(new Promise((resolve, reject) => this.#waiters.push({ resolve, reject })), signal);
  }

  settle(error?: BilletError): void {
    for (const { resolve, reject } of this.#waiters.splice(0)) {
      if (error) reject(error);
      else resolve();
    }
  }
}

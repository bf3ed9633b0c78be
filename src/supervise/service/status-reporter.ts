import { BilletError, isBilletError, messageOf } from '../../model/errors.ts';
import { same } from '../../model/value.ts';
import type { WatchEvents } from '../detection/watch.ts';
import type { UnitLog } from '../log/log.ts';
import { findAgain } from '../processes/process-table.ts';
import type { Launch } from '../run/launch.ts';
import type { Run } from '../run/service-run.ts';
import { abortable, formatDuration } from '../waiting.ts';
import { judgeFailure } from './restart-policy.ts';
import type { ServiceState } from './service-state.ts';

export interface ServiceStatus {
  state: 'stopped' | 'starting' | 'ready' | 'stopping' | 'failed';
  message: string;
  pid?: number;
  /** After a death only. */
  restarts: number;
  /** The last lines printed before a failure. */
  output: string[];
}

export interface Audience {
  log: UnitLog;
  onChange(): void;
  onDeath(death: { message: string; output: string[] }): void;
}

/** A start that has just failed will not succeed if tried at once. */
const LEAST_RETRY_DELAY = 1000;

/** Keeps the account of how a service fares, and tells it: in its status, in its log, and to those who await a start. */
export class ServiceReport {
  readonly #state: ServiceState;
  readonly #audience: Audience;
  #status: ServiceStatus;
  #waiters: { resolve(): void; reject(error: unknown): void }[] = [];

  /** Begins with what an earlier agent left. */
  constructor(state: ServiceState, audience: Audience) {
    this.#state = state;
    this.#audience = audience;
    const { observed, wanted } = state;
    this.#status = { state: 'stopped', message: '', restarts: observed.restarts, output: [] };
    if (!wanted && !observed.run) return;
    const { phase, main } = observed.run ?? {};
    const serves = wanted && phase === 'ready' && (!main || findAgain(main));
    const shown = serves ? 'ready' : wanted ? 'starting' : 'stopping';
    Object.assign(this.#status, { state: shown }, serves && { pid: main?.pid, message: this.#history() });
  }

  get status(): ServiceStatus {
    return this.#status;
  }

  startAfresh(): void {
    Object.assign(this.#state.observed, { failures: [], lastDeath: undefined });
    this.show('starting');
  }

  watcher(signal: AbortSignal): WatchEvents {
    let message = this.#history();
    const onServing = (): void => {
      if (signal.aborted) return;
      this.show('ready', message);
      this.settle();
    };
    const onWarning = (warning: string): void => {
      message = warning;
      this.#audience.log.note(warning);
      onServing();
    };
    const onVacant = (why: string): void => this.show('starting', why);
    return { onServing, onWarning, onVacant };
  }

  /** Gives the delay before the next start. */
  died(run: Run, message: string): number {
    const { observed } = this.#state;
    const output = run.output();
    const { failures, delay, pastLimit } = judgeFailure(run.launch.service.restart, observed.failures, Date.now());
    Object.assign(observed, { failures, restarts: observed.restarts + 1, lastDeath: message });
    run.save({ phase: 'failed' });
    const next = delay > 0 ? `restarting in ${formatDuration(delay)}` : 'restarting';
    this.#audience.log.note(`${message}; ${next}`);
    this.show(pastLimit ? 'failed' : 'starting', `${message}; ${next}`, output);
    this.#audience.onDeath({ message, output });
    return delay;
  }

  /** Gives the delay before the next start. */
  failedToStart({ service }: Launch, run: Run | undefined, error: unknown): number {
    const { observed } = this.#state;
    const { failures, delay, pastLimit } = judgeFailure(service.restart, observed.failures, Date.now());
    observed.failures = failures;
    run?.save({ phase: 'failed' });
    const { code = 'failed', output = [] } = isBilletError(error) ? error : {};
    const message = `cannot start the service: ${messageOf(error)}`;
    const recovering = observed.lastDeath !== undefined && !pastLimit && this.#waiters.length === 0;
    this.#audience.log.note(message);
    this.show(recovering ? 'starting' : 'failed', message, output);
    this.settle(new BilletError(code, message, output));
    return Math.max(delay, LEAST_RETRY_DELAY);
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
    this.#audience.onChange();
  }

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

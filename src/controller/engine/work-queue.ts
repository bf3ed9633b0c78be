import { messageOf } from '../../model/errors.ts';
import type { Env } from '../env.ts';

/** Resolves to a delay after which to run again, or to nothing. */
type Work = (key: string) => Promise<number | undefined>;

interface Entry {
  isRunning: boolean;
  isQueued: boolean;
  failures: number;
  /** The last failure that was logged. */
  logged?: { message: string; at: number };
  cancelTimer?: () => void;
}

const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 10_000;
/** A failure that only repeats the last one is logged this often, so that a lost machine does not fill the log. */
const LOG_REPEAT_MS = 300_000;

export function backOff(failures: number): number {
  return Math.min(FIRST_RETRY_MS * 2 ** failures, LONGEST_RETRY_MS);
}

/**
 * Runs some work for each key on its own. Enqueueing a key many times makes one run, and two runs for one key never
 * overlap. A run that throws is repeated with back-off.
 */
export class WorkQueue {
  /** They identify the queue in the log. */
  readonly #fields: object;
  readonly #work: Work;
  readonly #env: Pick<Env, 'clock' | 'log'>;
  readonly #signal: AbortSignal;
  /** The keys that are running, or are waiting for a timer. */
  readonly #entries = new Map<string, Entry>();

  constructor(fields: object, env: Pick<Env, 'clock' | 'log'>, signal: AbortSignal, work: Work) {
    this.#fields = fields;
    this.#env = env;
    this.#signal = signal;
    this.#work = work;
  }

  enqueue(key: string): void {
    const entry = this.#entries.get(key) ?? { isRunning: false, isQueued: false, failures: 0 };
    this.#entries.set(key, entry);
    entry.isQueued = true;
    if (!entry.isRunning) void this.#run(key, entry);
  }

  has(key: string): boolean {
    return this.#entries.has(key);
  }

  /** Skips the back-off of every key that is failing. */
  retryFailing(): void {
    for (const [key, { failures }] of this.#entries) if (failures > 0) this.enqueue(key);
  }

  /** Runs again every key that is running or waiting, whether or not it has failed. */
  retryAll(): void {
    for (const key of this.#entries.keys()) this.enqueue(key);
  }

  async #run(key: string, entry: Entry): Promise<void> {
    entry.isRunning = true;
    entry.cancelTimer?.();
    // The caller of `enqueue` may be in the middle of a change, and must finish that first.
    await Promise.resolve();
    let delay: number | undefined;
    while (entry.isQueued && !this.#signal.aborted) {
      entry.isQueued = false;
      try {
        delay = await this.#work(key);
        this.#succeeded(key, entry);
      } catch (error) {
        delay = backOff(entry.failures);
        this.#failed(key, entry, error);
      }
    }
    entry.isRunning = false;
    if (delay !== undefined && !this.#signal.aborted)
      entry.cancelTimer = this.#env.clock.after(delay, () => this.enqueue(key));
    else this.#entries.delete(key);
  }

  #succeeded(key: string, entry: Entry): void {
    if (entry.logged) this.#env.log.info({ ...this.#fields, key, failures: entry.failures }, 'step no longer fails');
    entry.failures = 0;
    entry.logged = undefined;
  }

  #failed(key: string, entry: Entry, error: unknown): void {
    entry.failures += 1;
    const { clock, log } = this.#env;
    const message = messageOf(error);
    const isRepeat = entry.logged?.message === message && clock.now() < entry.logged.at + LOG_REPEAT_MS;
    if (isRepeat || this.#signal.aborted) return;
    entry.logged = { message, at: clock.now() };
    log.error({ ...this.#fields, key, failures: entry.failures, err: error }, 'step failed');
  }
}

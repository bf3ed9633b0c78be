// Timers, polling and batching for the supervisor.
import { Mutex } from '../system/mutex.ts';

/** The longest delay that a timer accepts. A timer with a longer one fires at once. */
const MAX_TIMER_MS = 2 ** 31 - 1;

/** A timed wait that `wake` cuts short. If nobody is waiting, `wake` ends the next wait at once. */
export class Wakeup {
  #woken = false;
  #endWait: (() => void) | undefined;

  wake(): void {
    this.#woken = true;
    this.#endWait?.();
  }

  async wait(time: number, signal?: AbortSignal): Promise<void> {
    signal?.throwIfAborted();
    if (!this.#woken) {
      await new Promise<void>((resolve) => {
        const wake = (): void => {
          clearTimeout(timer);
          signal?.removeEventListener('abort', wake);
          resolve();
        };
        const timer = setTimeout(wake, Math.min(time, MAX_TIMER_MS));
        signal?.addEventListener('abort', wake);
        this.#endWait = wake;
      });
    }
    this.#woken = false;
    signal?.throwIfAborted();
  }
}

export function sleep(time: number, signal?: AbortSignal): Promise<void> {
  return new Wakeup().wait(time, signal);
}

/**
 * The delay before the next check. It grows with the time waited, so quick events are seen soon and slow ones cost
 * little.
 */
export function pollInterval(waited: number): number {
  return Math.min(Math.max(waited / 5, 4), 200);
}

/** Polls until `done` is true. Returns false if the time runs out first. */
export async function pollUntil(done: () => boolean, timeout: number): Promise<boolean> {
  const start = performance.now();
  while (!done()) {
    const waited = performance.now() - start;
    if (waited >= timeout) return false;
    await sleep(pollInterval(waited));
  }
  return true;
}

/** Settles as `promise` does, or rejects when the signal aborts. */
export function abortable<T>(promise: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener('abort', abort);
    promise.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort));
  });
}

/**
 * Batches work that has a high fixed cost: all calls that arrive during one run are served together by the next run.
 */
export function batched<Item, Result>(work: (items: Item[]) => Promise<Result>): (item: Item) => Promise<Result> {
  const mutex = new Mutex();
  let next: Promise<Result> | undefined;
  const items: Item[] = [];
  return (item) => {
    items.push(item);
    next ??= mutex.run(() => {
      next = undefined;
      return work(items.splice(0));
    });
    return next;
  };
}

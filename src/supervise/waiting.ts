/** The longest delay that a timer takes; past it, one fires at once. */
const LONGEST_TIMER = 2 ** 31 - 1;

/** A wait that an event can cut short. A ring with nobody waiting ends the next wait. */
export class Bell {
  #rung = false;
  #wake: (() => void) | undefined;

  ring(): void {
    this.#rung = true;
    this.#wake?.();
  }

  async wait(time: number, signal?: AbortSignal): Promise<void> {
    signal?.throwIfAborted();
    if (!this.#rung) {
      await new Promise<void>((resolve) => {
        const wake = (): void => {
          clearTimeout(timer);
          signal?.removeEventListener('abort', wake);
          resolve();
        };
        const timer = setTimeout(wake, Math.min(time, LONGEST_TIMER));
        signal?.addEventListener('abort', wake);
        this.#wake = wake;
      });
    }
    this.#rung = false;
    signal?.throwIfAborted();
  }
}

export function sleep(time: number, signal?: AbortSignal): Promise<void> {
  return new Bell().wait(time, signal);
}

/** How long to wait before looking again: what is quick is noticed quickly, and what is slow costs little. */
export function pollInterval(waited: number): number {
  return Math.min(Math.max(waited / 5, 4), 200);
}

/** False if the time ran out first. */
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

export function formatDuration(time: number): string {
  if (time < 1000) return `${time}ms`;
  return time % 60_000 === 0 ? `${time / 60_000}m` : `${time / 1000}s`;
}

/** For work with a high fixed cost: those who ask while it is under way are all served by its next run. */
export function batched<Item, Result>(work: (items: Item[]) => Promise<Result>): (item: Item) => Promise<Result> {
  let idle: Promise<unknown> = Promise.resolve();
  let next: Promise<Result> | undefined;
  const items: Item[] = [];
  return (item) => {
    items.push(item);
    if (next) return next;
    next = idle.then(() => {
      next = undefined;
      return work(items.splice(0));
    });
    idle = Promise.allSettled([next]).then(() => undefined);
    return next;
  };
}

// billet's mutex. It uses no timers, so it also works under the simulation's clock.
import { Mutex as AsyncMutex } from 'async-mutex';

/** Runs tasks one at a time, in the order in which they arrive. Not re-entrant. */
export class Mutex {
  readonly #mutex = new AsyncMutex();

  /**
   * Runs `task` once every earlier task has ended. An abort during the wait rejects at once with the signal's reason,
   * and `task` never runs. An abort does not interrupt a task that has started.
   */
  run<T>(task: () => T | Promise<T>, signal?: AbortSignal): Promise<T> {
    if (!signal) return this.#mutex.runExclusive(task);
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      const onAbort = (): void => reject(signal.reason);
      signal.addEventListener('abort', onAbort, { once: true });
      const runUnlessAborted = (): T | Promise<T> => {
        signal.removeEventListener('abort', onAbort);
        signal.throwIfAborted();
        return task();
      };
      this.#mutex.runExclusive(runUnlessAborted).then(resolve, reject);
    });
  }
}

/** One mutex for each key. A key is dropped when its last task ends, so the set of keys may be unbounded. */
export class KeyedMutex<Key = string> {
  readonly #entries = new Map<Key, { mutex: Mutex; tasks: number }>();

  /** As `Mutex.run`, but waits only for earlier tasks with the same key. */
  async run<T>(key: Key, task: () => T | Promise<T>, signal?: AbortSignal): Promise<T> {
    const entry = this.#entries.get(key) ?? { mutex: new Mutex(), tasks: 0 };
    this.#entries.set(key, entry);
    entry.tasks += 1;
    try {
      return await entry.mutex.run(task, signal);
    } finally {
      entry.tasks -= 1;
      if (entry.tasks === 0) this.#entries.delete(key);
    }
  }
}

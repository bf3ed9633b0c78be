// Tracks what a computation reads, so that it runs again when any of that changes. No dependency is listed by hand.
import { batch, computed, effect, type ReadonlySignal, type Signal, signal, untracked } from '@preact/signals-core';
import { same } from '../../model/value.ts';

/** True inside `watch`. Nothing is cached or tracked outside one, so memory is held only for what is being watched. */
let isTracking = false;

function withTracking<Result>(tracking: boolean, run: () => Result): Result {
  const before = isTracking;
  isTracking = tracking;
  try {
    return run();
  } finally {
    isTracking = before;
  }
}

type Key = string | undefined;

/** Drops a signal that nothing watches any more. Signals share this function, since a closure for each costs memory. */
function forgetIn(signals: Map<Key, unknown>): (this: { name?: string }) => void {
  return function () {
    signals.delete(this.name);
  };
}

/** The keys of some mutable data that are being watched. The owner of the data reports each read and each change. */
export class Readers {
  readonly #signals = new Map<Key, Signal<number>>();
  readonly #forget = forgetIn(this.#signals);

  read(key: Key): void {
    if (!isTracking) return;
    let version = this.#signals.get(key);
    if (!version) {
      version = signal(0, { name: key, unwatched: this.#forget });
      this.#signals.set(key, version);
    }
    void version.value;
  }

  has(key: Key): boolean {
    return this.#signals.has(key);
  }

  changed(key: Key): void {
    const version = this.#signals.get(key);
    if (version) version.value = version.peek() + 1;
  }
}

/**
 * Caches a pure function of a view and a key until something that it read changes. A result that comes out equal as
 * JSON counts as unchanged, so its own readers do not run again.
 */
export function memoized<View extends object, Result>(
  compute: (view: View, key: string) => Result,
): (view: View, key: string) => Result {
  const caches = new WeakMap<View, Map<string, ReadonlySignal<Result>>>();
  return (view, key) => {
    const cached = caches.get(view)?.get(key);
    if (cached) return cached.value;
    if (!isTracking) return compute(view, key);

    const cache = caches.get(view) ?? new Map<string, ReadonlySignal<Result>>();
    caches.set(view, cache);
    let last: Result;
    const evaluate = (): Result => {
      const result = withTracking(true, () => compute(view, key));
      if (!same(last, result)) last = result;
      return last;
    };
    const entry = computed(evaluate, { unwatched: () => cache.delete(key) });
    cache.set(key, entry);
    return entry.value;
  };
}

/**
 * Calls `onChange` with the result of `compute` now, and synchronously whenever that result changes. `compute` must
 * not throw. Returns the function that ends the watch.
 */
export function watch<Result>(
  key: string,
  compute: (key: string) => Result,
  onChange: (key: string, result: Result) => void,
): () => void {
  let isFirst = true;
  let last: Result;
  return effect(() => {
    const result = withTracking(true, () => compute(key));
    if (!isFirst && same(last, result)) return;
    isFirst = false;
    last = result;
    untracked(() => withTracking(false, () => onChange(key, result)));
  });
}

/** Makes several changes as one: watches run once, after the last. */
export function atomically(change: () => void): void {
  batch(change);
}

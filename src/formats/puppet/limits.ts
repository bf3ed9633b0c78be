import { runInThisContext } from 'node:vm';
import { errnoOf } from '../../model/errors.ts';
import { fail } from './errors.ts';
import type { Place } from './syntax/source.ts';

/**
 * Each limit is far beyond what real code needs, and stops a mistake before it uses up the machine's memory or time.
 */
const LIMITS = {
  nesting: [200, 'levels of nested expressions'],
  calls: [250, 'nested calls'],
  defines: [1000, 'levels of defined types that declare each other'],
  resources: [200_000, 'resources'],
  items: [1_000_000, 'items in a range, array or hash'],
  characters: [64_000_000, 'characters in a string'],
  iterations: [100_000, 'iterations of a while loop'],
  steps: [10_000_000, 'evaluation steps'],
  seconds: [120, 'seconds of compiling'],
} as const;

export function checkLimit(limit: keyof typeof LIMITS, count: number | bigint, at?: Place): void {
  const entry = LIMITS[limit];
  if (count > entry[0]) fail(`cannot go on: this passes the limit of ${entry[0]} ${entry[1]}`, at);
}

/** What one compilation has used, in manifests, templates and data together. */
export class Budget {
  #steps = 0;
  #calls = 0;
  /** The last place that was reached. */
  #at: Place | undefined;

  step(at?: Place): void {
    this.#at = at ?? this.#at;
    if ((++this.#steps & 0xfff) === 0) checkLimit('steps', this.#steps);
  }

  /**
   * Runs `work` under the time limit. One step can take for ever, as when a regular expression backtracks, and only the
   * runtime can interrupt that.
   */
  timed<T>(work: () => T): T {
    const key = 'billet.timed';
    Object.assign(globalThis, { [key]: work });
    try {
      return runInThisContext(`globalThis['${key}']()`, { timeout: LIMITS.seconds[0] * 1000, displayErrors: false });
    } catch (error) {
      if (errnoOf(error) === 'ERR_SCRIPT_EXECUTION_TIMEOUT') checkLimit('seconds', Infinity, this.#at);
      throw error;
    } finally {
      Reflect.deleteProperty(globalThis, key);
    }
  }

  call<T>(work: () => T): T {
    try {
      checkLimit('calls', ++this.#calls);
      return work();
    } finally {
      this.#calls--;
    }
  }
}

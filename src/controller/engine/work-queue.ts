import type { World } from '../env.ts';

/** Resolves to a delay after which to look again, or to nothing. */
type Step = (key: string) => Promise<number | undefined>;

interface Loop {
  running: boolean;
  woken: boolean;
  failures: number;
  cancelTimer?: () => void;
}

const FIRST_RETRY = 250;
const LONGEST_RETRY = 10_000;

/**
 * Runs a reconciler's step for each key on its own. A wake-up says only where to look, so many make one step,
 * and two steps for one key never overlap. A step that throws is run again, with back-off.
 */
export class Loops {
  readonly #name: string;
  readonly #step: Step;
  readonly #world: Pick<World, 'clock' | 'log'>;
  readonly #signal: AbortSignal;
  readonly #loops = new Map<string, Loop>();

  constructor(name: string, world: Pick<World, 'clock' | 'log'>, signal: AbortSignal, step: Step) {
    this.#name = name;
    this.#world = world;
    this.#signal = signal;
    this.#step = step;
  }

  wake(key: string): void {
    const loop = this.#loops.get(key) ?? { running: false, woken: false, failures: 0 };
    this.#loops.set(key, loop);
    loop.woken = true;
    if (!loop.running) void this.#run(key, loop);
  }

  async #run(key: string, loop: Loop): Promise<void> {
    loop.running = true;
    loop.cancelTimer?.();
    // Whoever woke it may be about to wake it again, and has not finished its own work.
    await Promise.resolve();
    let next: Awaited<ReturnType<Step>>;
    while (loop.woken && !this.#signal.aborted) {
      loop.woken = false;
      try {
        next = await this.#step(key);
        loop.failures = 0;
      } catch (error) {
        if (loop.failures === 0 && !this.#signal.aborted)
          this.#world.log.error({ reconciler: this.#name, key, err: error }, 'step failed');
        next = Math.min(FIRST_RETRY * 2 ** loop.failures++, LONGEST_RETRY);
      }
    }
    loop.running = false;
    if (typeof next === 'number' && !this.#signal.aborted)
      loop.cancelTimer = this.#world.clock.after(next, () => this.wake(key));
    else this.#loops.delete(key);
  }
}

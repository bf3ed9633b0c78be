// The one source of time, order and chance in a history.

export class Random {
  #state: number;

  constructor(seed: number) {
    this.#state = Math.imul(seed, 0x9e3779b1);
  }

  /** In [0, 1): a counter, put through a 32-bit mixing function. */
  next(): number {
    this.#state = (this.#state + 0x9e3779b9) | 0;
    let bits = Math.imul(this.#state ^ (this.#state >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
  }

  chance(probability: number): boolean {
    return this.next() < probability;
  }

  between(least: number, most: number): number {
    return least + Math.floor(this.next() * (most - least + 1));
  }

  pick<T>(items: readonly T[]): T {
    return items[this.between(0, items.length - 1)];
  }

  hex(bytes: number): string {
    return Buffer.from(Array.from({ length: bytes }, () => this.between(0, 255))).toString('hex');
  }
}

/** A promise of billet's has been broken. */
export class Violation extends Error {}

/** Whoever an event happens to. Nothing happens to one that is dead, and one that is frozen gets it all on waking. */
export interface Actor {
  dead: boolean;
  frozen?: (() => void)[];
}

interface Event {
  at: number;
  order: number;
  actor?: Actor;
  run?: () => void;
}

const START = 1_700_000_000_000;
/** Node settles all promises and streams after each immediate, and can run many in one turn of its loop. */
const STEPS_A_TURN = 200;
const realImmediate = setImmediate;

export class Scheduler {
  readonly random: Random;
  now = START;
  steps = 0;
  readonly #heap: Event[] = [];
  readonly #print: ((line: string) => void) | undefined;
  #order = 0;
  #actor: Actor | undefined;
  #failure: unknown;

  constructor(seed: number, print?: (line: string) => void) {
    this.random = new Random(seed);
    this.#print = print;
  }

  /** Returns the function that cancels it. */
  after(ms: number, run: () => void, actor?: Actor): () => void {
    const event: Event = { at: this.now + Math.max(0, Math.ceil(ms)), order: this.#order++, actor, run };
    const heap = this.#heap;
    let index = heap.length;
    for (; index > 0 && precedes(event, heap[(index - 1) >> 1]); index = (index - 1) >> 1)
      heap[index] = heap[(index - 1) >> 1];
    heap[index] = event;
    return () => {
      event.run = undefined;
    };
  }

  sleep(ms: number, actor?: Actor): Promise<void> {
    return new Promise((resolve) => this.after(ms, resolve, actor));
  }

  /** For the trace. `text` is called only when there is one, so it must draw nothing. */
  note(text: () => string): void {
    this.#print?.(`${((this.now - START) / 1000).toFixed(3).padStart(9)}  ${text()}`);
  }

  /** Ends the history after this step. Unlike an exception, billet cannot catch it. */
  fail(failure: unknown): void {
    this.#failure ??= typeof failure === 'string' ? new Violation(failure) : failure;
  }

  /** Runs events until `story` ends, and calls `check` after each. Meanwhile it is also the process's clock. */
  async run(story: () => Promise<void>, check: () => void): Promise<void> {
    const real = [Date.now, performance.now] as const;
    const onRejection = (error: unknown): void => this.fail(error);
    Date.now = performance.now = () => this.now;
    globalThis.setImmediate = ((run: () => void) => this.after(this.random.between(0, 2), run, this.#actor)) as never;
    process.on('unhandledRejection', onRejection);
    let isOver = false;
    const step = (): void => {
      if (isOver || this.#failure) return;
      try {
        check();
        this.#step();
      } catch (error) {
        this.fail(error);
      }
    };
    story().then(() => (isOver = true), onRejection);
    while (!isOver && !this.#failure) {
      for (let count = 0; count < STEPS_A_TURN; count++) realImmediate(step);
      await new Promise(realImmediate);
    }
    process.off('unhandledRejection', onRejection);
    globalThis.setImmediate = realImmediate;
    [Date.now, performance.now] = real;
    if (this.#failure) throw this.#failure;
  }

  #step(): void {
    let event = this.#take();
    while (!event.run || event.actor?.dead) event = this.#take();
    const { at, actor, run } = event;
    this.now = at;
    this.steps++;
    this.#actor = actor;
    if (actor?.frozen) actor.frozen.push(() => event.run?.());
    else run();
  }

  #take(): Event {
    const heap = this.#heap;
    const [first] = heap;
    const last = heap.pop();
    if (!last) throw new Violation('nothing is left to happen');
    let index = 0;
    for (let child = 1; child < heap.length; child = 2 * index + 1) {
      if (child + 1 < heap.length && precedes(heap[child + 1], heap[child])) child++;
      if (!precedes(heap[child], last)) break;
      heap[index] = heap[child];
      index = child;
    }
    if (heap.length > 0) heap[index] = last;
    return first;
  }
}

function precedes(a: Event, b: Event): boolean {
  return a.at < b.at || (a.at === b.at && a.order < b.order);
}

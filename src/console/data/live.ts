// A value that is fetched once and then kept true by events.
import { signal } from '@preact/signals';
import { useEffect } from 'preact/hooks';
import type { StreamEvent } from '../../model/api/events.ts';
import { messageOf } from '../../model/errors.ts';
import { isLive, listen } from './feed.ts';

/** Neither, while it is on its way. */
export interface Answer<T> {
  value?: T;
  error?: string;
}

export interface Source<T> {
  key: string;
  load(): Promise<T>;
  /** Gives back the same value if no event concerns it. */
  apply(value: T, events: StreamEvent[]): T;
}

/** How long a value is kept true after its last view has closed, so that going back takes no time. */
const LINGER = 60_000;
const RETRY = 2000;

const known = new Map<string, Live<unknown>>();

class Live<T> {
  readonly answer = signal<Answer<T>>({});
  readonly #source: Source<T>;
  readonly #stopListening: () => void;
  /** What came while the value was being fetched. An event says what something now is, so it can be applied twice. */
  #held: StreamEvent[] | undefined;
  /** Only the latest fetch counts. */
  #turn = 0;
  #users = 0;
  #expiry: number | undefined;
  #retry: number | undefined;

  constructor(source: Source<T>) {
    this.#source = source;
    this.#stopListening = listen((events) => this.#receive(events));
    this.#expire();
    // Otherwise the stream's first event is the moment to fetch: nothing can be missed after that.
    if (isLive.peek()) void this.#load();
    else this.#retry = setTimeout(() => this.#load(), RETRY);
  }

  /** Returns the function that ends the use. */
  use(): () => void {
    this.#users++;
    clearTimeout(this.#expiry);
    return () => --this.#users === 0 && this.#expire();
  }

  #expire(): void {
    this.#expiry = setTimeout(() => {
      known.delete(this.#source.key);
      this.#stopListening();
      this.#held = undefined;
      clearTimeout(this.#retry);
    }, LINGER);
  }

  #receive(events: StreamEvent[]): void {
    const { value, error } = this.answer.peek();
    if (events.some(({ kind }) => kind === 'reset')) void this.#load();
    else if (this.#held) this.#held = this.#held.concat(events);
    else if (value !== undefined) {
      const next = this.#source.apply(value, events);
      if (next !== value) this.answer.value = { value: next, error };
    }
  }

  async #load(): Promise<void> {
    clearTimeout(this.#retry);
    const turn = ++this.#turn;
    this.#held = [];
    const loaded: Answer<T> = await this.#source.load().then(
      (value) => ({ value }),
      (error) => ({ error: messageOf(error) }),
    );
    const held = this.#held;
    if (turn !== this.#turn || !held) return;
    this.#held = undefined;
    if (loaded.value !== undefined) this.answer.value = { value: this.#source.apply(loaded.value, held) };
    else {
      this.answer.value = { ...this.answer.peek(), ...loaded };
      this.#retry = setTimeout(() => this.#load(), RETRY);
    }
  }
}

export function useLive<T>(source: Source<T>): Answer<T> {
  const live = (known.get(source.key) as Live<T> | undefined) ?? new Live(source);
  known.set(source.key, live);
  useEffect(() => live.use(), [live]);
  return live.answer.value;
}

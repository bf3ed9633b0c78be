// A value that is fetched once and then kept current by events.
import { signal } from '@preact/signals';
import { useEffect } from 'preact/hooks';
import type { StreamEvent } from '../../model/api/events.ts';
import { messageOf } from '../../model/errors.ts';
import { isLive, listen } from './feed.ts';

/** A fetched value, or the error from fetching it. Both are undefined while it loads. */
export interface Loaded<T> {
  value?: T;
  error?: string;
}

export interface Source<T> {
  key: string;
  load(): Promise<T>;
  /** Applies events to the value. Returns the same object if no event concerns it. */
  apply(value: T, events: StreamEvent[]): T;
}

/** How long a value is kept current after its last view has closed, so that going back needs no fetch. */
const LINGER_MS = 60_000;
const RETRY_MS = 2000;

const known = new Map<string, Live<unknown>>();

class Live<T> {
  readonly state = signal<Loaded<T>>({});
  readonly #source: Source<T>;
  readonly #stopListening: () => void;
  /** The events that arrived during the fetch. An event carries a whole new state, so applying it twice is harmless. */
  #held: StreamEvent[] | undefined;
  /** Numbers the fetches, so that only the latest counts. */
  #fetchNumber = 0;
  #users = 0;
  #expiry: number | undefined;
  #retry: number | undefined;

  constructor(source: Source<T>) {
    this.#source = source;
    this.#stopListening = listen((events) => this.#receive(events));
    this.#expire();
    // Without a connection, the fetch waits for the stream's first event, since no change can be missed after that.
    if (isLive.peek()) void this.#load();
    else this.#retry = setTimeout(() => this.#load(), RETRY_MS);
  }

  /** Registers a user of the value, and returns a function that releases it. */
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
    }, LINGER_MS);
  }

  #receive(events: StreamEvent[]): void {
    const { value, error } = this.state.peek();
    if (events.some(({ kind }) => kind === 'reset')) void this.#load();
    else if (this.#held) this.#held = this.#held.concat(events);
    else if (value !== undefined) {
      const next = this.#source.apply(value, events);
      if (next !== value) this.state.value = { value: next, error };
    }
  }

  async #load(): Promise<void> {
    clearTimeout(this.#retry);
    const fetchNumber = ++this.#fetchNumber;
    this.#held = [];
    const loaded: Loaded<T> = await this.#source.load().then(
      (value) => ({ value }),
      (error) => ({ error: messageOf(error) }),
    );
    const held = this.#held;
    if (fetchNumber !== this.#fetchNumber || !held) return;
    this.#held = undefined;
    if (loaded.value !== undefined) this.state.value = { value: this.#source.apply(loaded.value, held) };
    else {
      this.state.value = { ...this.state.peek(), ...loaded };
      this.#retry = setTimeout(() => this.#load(), RETRY_MS);
    }
  }
}

export function useLive<T>(source: Source<T>): Loaded<T> {
  const live = (known.get(source.key) as Live<T> | undefined) ?? new Live(source);
  known.set(source.key, live);
  useEffect(() => live.use(), [live]);
  return live.state.value;
}

import type { FeedEvent, StreamEvent } from '../../model/api/events.ts';
import type { Env } from '../env.ts';

/** Enough for all the events of a large deploy to wait for a slow page. */
const EVENTS_KEPT = 50_000;
const PING_INTERVAL_MS = 10_000;

/**
 * The one stream of events. A reader is only an offset in the latest events, so it costs no memory however slow it is.
 * Nothing is collected until the first reader comes.
 */
export class Feed {
  readonly #clock: Env['clock'];
  /** Tells this feed's event ids from those of another controller, or of an earlier start. */
  readonly #instance: string;
  readonly #events = new Map<number, StreamEvent>();
  readonly #readers = new Set<() => void>();
  #last = 0;
  #connect: ((feed: Feed) => void) | undefined;

  /** `connect` is called when the first reader comes, and must publish events from then on. */
  constructor({ clock, random }: Pick<Env, 'clock' | 'random'>, connect: (feed: Feed) => void) {
    this.#connect = connect;
    this.#clock = clock;
    this.#instance = random(6);
  }

  publish(events: (FeedEvent | { kind: 'reset' })[]): void {
    for (const event of events) {
      this.#events.set(++this.#last, event);
      this.#events.delete(this.#last - EVENTS_KEPT);
    }
    for (const wake of this.#readers) wake();
  }

  /**
   * Sends what follows the event with the id `after`. Resolves when the reader leaves, or has fallen too far behind.
   */
  async follow(
    after: string | undefined,
    send: (event: StreamEvent, id?: string) => Promise<void>,
    signal: AbortSignal,
  ): Promise<void> {
    this.#connect?.(this);
    this.#connect = undefined;
    const [instance, number] = after?.split('-') ?? [];
    const resumes = instance === this.#instance && this.#canFollow(Number(number));
    let offset = resumes ? Number(number) : this.#last;
    let sending = false;

    await new Promise<void>((resolve, reject) => {
      let cancelPing = (): void => {};
      const leave = (): void => {
        this.#readers.delete(wake);
        cancelPing();
        resolve();
      };
      const catchUp = async (first?: StreamEvent): Promise<void> => {
        sending = true;
        cancelPing();
        if (first) await send(first, `${this.#instance}-${offset}`);
        for (let event = this.#events.get(offset + 1); event && !signal.aborted; event = this.#events.get(offset + 1))
          await send(event, `${this.#instance}-${++offset}`);
        sending = false;
        if (this.#readers.has(wake)) cancelPing = this.#clock.after(PING_INTERVAL_MS, () => wake({ kind: 'ping' }));
      };
      const wake = (first?: StreamEvent): void => {
        if (signal.aborted || !this.#canFollow(offset)) leave();
        else if (!sending) catchUp(first).catch(reject);
      };
      this.#readers.add(wake);
      signal.addEventListener('abort', leave);
      wake({ kind: resumes ? 'ping' : 'reset' });
    });
  }

  #canFollow(offset: number): boolean {
    return offset === this.#last || this.#events.has(offset + 1);
  }
}

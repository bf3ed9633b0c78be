import type { FeedEvent, StreamEvent } from '../../model/api/events.ts';
import type { Controller } from '../controller.ts';
import { tellChanges } from './events.ts';

/** Enough for all the events of a large deploy to wait for a slow page. */
const KEPT = 50_000;
const PING_EVERY = 10_000;

/**
 * The one stream of events. A reader is only a place in the latest events, so it costs no memory however slow it is.
 * Nothing is gathered until the first reader comes.
 */
export class Feed {
  readonly #controller: Controller;
  /** Tells its ids from those of another controller, or of an earlier start. */
  readonly #life: string;
  readonly #events = new Map<number, StreamEvent>();
  readonly #readers = new Set<() => void>();
  #last = 0;
  #gather: ((feed: Feed) => void) | undefined;

  /** `gather` is called once, and has events published from then on. By default they are this controller's. */
  constructor(controller: Controller, gather = (feed: Feed): void => tellOwn(controller, feed)) {
    this.#gather = gather;
    this.#controller = controller;
    this.#life = controller.world.random(6);
  }

  publish(events: (FeedEvent | { kind: 'reset' })[]): void {
    for (const event of events) {
      this.#events.set(++this.#last, event);
      this.#events.delete(this.#last - KEPT);
    }
    for (const wake of this.#readers) wake();
  }

  /** Sends what follows the event with the id `after`. Resolves when the reader leaves, or has fallen too far behind. */
  async follow(
    after: string | undefined,
    send: (event: StreamEvent, id?: string) => Promise<void>,
    signal: AbortSignal,
  ): Promise<void> {
    this.#gather?.(this);
    this.#gather = undefined;
    const [life, number] = after?.split('-') ?? [];
    const resumes = life === this.#life && this.#canFollow(Number(number));
    let place = resumes ? Number(number) : this.#last;
    let sending = false;
    const { clock } = this.#controller.world;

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
        if (first) await send(first, `${this.#life}-${place}`);
        for (let event = this.#events.get(place + 1); event && !signal.aborted; event = this.#events.get(place + 1))
          await send(event, `${this.#life}-${++place}`);
        sending = false;
        if (this.#readers.has(wake)) cancelPing = clock.after(PING_EVERY, () => wake({ kind: 'ping' }));
      };
      const wake = (first?: StreamEvent): void => {
        if (signal.aborted || !this.#canFollow(place)) leave();
        else if (!sending) catchUp(first).catch(reject);
      };
      this.#readers.add(wake);
      signal.addEventListener('abort', leave);
      wake({ kind: resumes ? 'ping' : 'reset' });
    });
  }

  #canFollow(place: number): boolean {
    return place === this.#last || this.#events.has(place + 1);
  }
}

function tellOwn(controller: Controller, feed: Feed): void {
  controller.onOpen((deployment) => tellChanges(deployment, (events) => events.length > 0 && feed.publish(events)));
}

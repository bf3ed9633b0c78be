// Requests between controllers, sent through the database. Every frame is encrypted with the secrets key, since
// requests carry secrets and credentials, and any user of the database can listen and notify.

import type { Env } from '../../controller/controller.ts';
import { BilletError, type ErrorCode, isBilletError, messageOf, type Problem } from '../../model/errors.ts';
import type { Bus } from '../../store/postgres/bus.ts';
import { Mutex } from '../../system/mutex.ts';

export type Sink = (value: unknown) => Promise<void>;

/** Handles a peer's request: sends any number of values, then returns a result. */
type Handler<Request> = (request: Request, send: Sink, signal: AbortSignal) => Promise<unknown>;

/** The other controller went away. If `delivered` is false, it never had the request, and so did nothing. */
export class PeerGone extends BilletError {
  readonly delivered: boolean;

  constructor(delivered: boolean) {
    const advice = '"billet operations" shows whether it had recorded anything';
    super('unavailable', `the controller in charge went away before it answered; ${advice}`);
    this.delivered = delivered;
  }
}

/**
 * One message of an exchange. The sender opens with `knock`, the receiver replies `enter` with a ticket, and only then
 * is the request sent, as `question`. So a controller that was already dead is known not to have acted, and an
 * overheard request cannot be replayed, since a ticket is good once. Controllers of different versions exchange frames,
 * so these names must not change.
 */
type Frame = { id: string } & (
  | { kind: 'knock'; from: string }
  | { kind: 'enter'; ticket: string }
  | { kind: 'question'; question: unknown }
  | { kind: 'value'; value: unknown }
  | { kind: 'more' }
  | { kind: 'result'; result: unknown }
  | { kind: 'error'; code: ErrorCode; problems: Problem[] }
  | { kind: 'leave' }
);

interface Exchange {
  own: string;
  other: string;
  receive(frame: Frame): void;
  close(why?: unknown): void;
}

/** Values are sent this many at a time, with at most two such batches unread. */
const BATCH_SIZE = 32;
const QUICK_CHECK_INTERVAL_MS = 250;
/** An exchange that outlasts this many checks, such as a followed log, is checked at the slow interval. */
const QUICK_CHECKS = 40;
const SLOW_CHECK_INTERVAL_MS = 1000;

export class RelayLink<Request> {
  readonly #env: Env;
  readonly #bus: Bus;
  readonly #handle: Handler<Request>;
  readonly #exchanges = new Map<string, Exchange>();
  #checking = false;
  #checks = 0;

  constructor(env: Env, bus: Bus, response: Handler<Request>) {
    this.#env = env;
    this.#bus = bus;
    this.#handle = response;
    bus.onMessage((text) => {
      const frame = this.#decrypt(text);
      if (frame?.kind === 'knock') this.#accept(frame.id, frame.from);
      else if (frame) this.#exchanges.get(frame.id)?.receive(frame);
    });
  }

  /** Sends a request to the controller whose session is `other`. This controller must be a member too. */
  async request(other: string, request: Request, sink: Sink, signal: AbortSignal): Promise<unknown> {
    signal.throwIfAborted();
    const [id, own] = [this.#env.random(12), this.#bus.session()];
    let ticket: string | undefined;
    const inOrder = new Mutex();
    let count = 0;
    let abort = (): void => {};
    try {
      return await new Promise((resolve, reject) => {
        abort = () => reject(signal.reason);
        signal.addEventListener('abort', abort);
        const enqueue = (step: () => void | Promise<void>): void => {
          inOrder.run(step).catch(reject);
        };
        const receive = (frame: Frame): void => {
          if (frame.kind === 'enter' && !ticket) {
            ticket = frame.ticket;
            this.#send(other, { kind: 'question', id: ticket, question: request });
          } else if (frame.kind === 'value') {
            enqueue(() => sink(frame.value));
            if (++count % BATCH_SIZE === 0) enqueue(() => this.#send(other, { kind: 'more', id: ticket ?? '' }));
          } else if (frame.kind === 'result' || frame.kind === 'error') {
            this.#exchanges.delete(id);
            if (frame.kind === 'result') enqueue(() => resolve(frame.result));
            else enqueue(() => reject(new BilletError(frame.code, frame.problems)));
          }
        };
        const close = (why?: unknown): void => enqueue(() => reject(why ?? new PeerGone(ticket !== undefined)));
        this.#open(id, { own, other, receive, close });
        this.#send(other, { kind: 'knock', id, from: own });
      });
    } finally {
      signal.removeEventListener('abort', abort);
      if (this.#exchanges.delete(id)) this.#send(other, { kind: 'leave', id: ticket ?? id });
    }
  }

  #accept(id: string, other: string): void {
    const ticket = this.#env.random(12);
    const closed = new AbortController();
    let started = false;
    let room = 2 * BATCH_SIZE;
    const waiting: (() => void)[] = [];
    const wake = (): void => {
      for (const resolve of waiting.splice(0)) resolve();
    };
    const close = (): void => {
      this.#exchanges.delete(ticket);
      this.#exchanges.delete(id);
      closed.abort();
      wake();
    };
    const send: Sink = async (value) => {
      while (room === 0 && !closed.signal.aborted) await new Promise<void>((resolve) => waiting.push(resolve));
      if (closed.signal.aborted) return;
      room--;
      this.#send(other, { kind: 'value', id, value });
    };
    const receive = (frame: Frame): void => {
      if (frame.kind === 'leave') close();
      if (frame.kind === 'more') {
        room += BATCH_SIZE;
        wake();
      }
      if (frame.kind !== 'question' || frame.id !== ticket || started) return;
      started = true;
      void this.#handle(frame.question as Request, send, closed.signal)
        .then(
          (result) => this.#send(other, { kind: 'result', id, result }),
          (error) => closed.signal.aborted || this.#send(other, { kind: 'error', id, ...this.#describe(error) }),
        )
        .finally(close);
    };
    // The exchange is kept under both ids, since a sender that leaves early has no ticket yet.
    for (const name of [id, ticket]) this.#open(name, { own: this.#bus.session(), other, receive, close });
    this.#send(other, { kind: 'enter', id, ticket });
  }

  #open(id: string, exchange: Exchange): void {
    this.#exchanges.set(id, exchange);
    this.#checks = 0;
    if (!this.#checking) this.#checkLater();
  }

  /** Polls the membership, and aborts exchanges whose session has ended. The database does not announce such an end. */
  #checkLater(): void {
    this.#checking = this.#exchanges.size > 0;
    if (!this.#checking) return;
    this.#env.clock.after(
      this.#checks++ < QUICK_CHECKS ? QUICK_CHECK_INTERVAL_MS : SLOW_CHECK_INTERVAL_MS,
      async () => {
        const open = [...this.#exchanges.values()];
        try {
          const sessions = (await this.#env.store.leases.members()).map(({ session }) => session);
          const present = this.#bus.session();
          for (const { own, other, close } of open)
            if (own !== present || !sessions.includes(own) || !sessions.includes(other)) close();
        } catch (error) {
          for (const { close } of open) close(error);
        }
        this.#checkLater();
      },
    );
  }

  #describe(error: unknown): { code: ErrorCode; problems: Problem[] } {
    if (isBilletError(error)) return { code: error.code, problems: error.problems };
    this.#env.log.error({ err: error }, 'request failed');
    const message = `internal error: ${messageOf(error)}; the log of controller ${this.#env.member?.name} has more`;
    return { code: 'failed', problems: [{ message }] };
  }

  #send(to: string, frame: Frame): void {
    this.#bus.send(to, this.#env.vault.seal(JSON.stringify({ to, frame })));
  }

  /**
   * Decrypts a frame. Returns undefined for any other encrypted text, and for a frame addressed to another controller.
   */
  #decrypt(text: string): Frame | undefined {
    try {
      const { to, frame } = JSON.parse(this.#env.vault.open(text));
      return to === this.#bus.session() ? frame : undefined;
    } catch {
      return undefined;
    }
  }
}

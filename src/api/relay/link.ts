// One controller asks another a question, by way of the database. Everything is sealed with the secrets key, since
// questions carry secrets and credentials, and since any user of the database can listen and notify.
import type { World } from '../../controller/world.ts';
import { BilletError, type ErrorCode, isBilletError, messageOf, type Problem } from '../../model/errors.ts';
import type { Bus } from '../../store/postgres/bus.ts';

export type Sink = (value: unknown) => Promise<void>;

/** Gives a result, after any number of values. */
type Answerer<Question> = (question: Question, send: Sink, signal: AbortSignal) => Promise<unknown>;

/** The other controller is gone. Unless `asked`, it never had the question. */
export class Vanished extends BilletError {
  readonly asked: boolean;

  constructor(asked: boolean) {
    const advice = '"billet operations" shows whether it had recorded anything';
    super('unavailable', `the controller in charge went away before it answered; ${advice}`);
    this.asked = asked;
  }
}

/**
 * The question waits for the answer to a knock. So a controller that was dead already is known not to have acted,
 * and a question that someone has overheard cannot be asked again, since its `ticket` is good for once.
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
  hear(frame: Frame): void;
  sever(why?: unknown): void;
}

/** Values are sent this many at a time, with at most two such batches unread. */
const BATCH = 32;
const CHECK_EVERY = 250;
/** An exchange that lasts, such as a followed log, is checked less often. */
const QUICK_CHECKS = 40;
const SLOW_CHECK = 1000;

export class RelayLink<Question> {
  readonly #world: World;
  readonly #bus: Bus;
  readonly #answer: Answerer<Question>;
  readonly #exchanges = new Map<string, Exchange>();
  #checking = false;
  #checks = 0;

  constructor(world: World, bus: Bus, answer: Answerer<Question>) {
    this.#world = world;
    this.#bus = bus;
    this.#answer = answer;
    bus.onMessage((text) => {
      const frame = this.#unseal(text);
      if (frame?.kind === 'knock') this.#admit(frame.id, frame.from);
      else if (frame) this.#exchanges.get(frame.id)?.hear(frame);
    });
  }

  /** `other` is a member's session. This controller's own must be on the roll too. */
  async ask(other: string, question: Question, sink: Sink, signal: AbortSignal): Promise<unknown> {
    signal.throwIfAborted();
    const [id, own] = [this.#world.random(12), this.#bus.session()];
    let ticket: string | undefined;
    let delivered = Promise.resolve();
    let count = 0;
    let abort = (): void => {};
    try {
      return await new Promise((resolve, reject) => {
        abort = () => reject(signal.reason);
        signal.addEventListener('abort', abort);
        const inTurn = (step: () => void | Promise<void>): void => {
          delivered = delivered.then(step).catch(reject);
        };
        const hear = (frame: Frame): void => {
          if (frame.kind === 'enter' && !ticket) {
            ticket = frame.ticket;
            this.#send(other, { kind: 'question', id: ticket, question });
          } else if (frame.kind === 'value') {
            inTurn(() => sink(frame.value));
            if (++count % BATCH === 0) inTurn(() => this.#send(other, { kind: 'more', id: ticket ?? '' }));
          } else if (frame.kind === 'result' || frame.kind === 'error') {
            this.#exchanges.delete(id);
            inTurn(() =>
              frame.kind === 'result' ? resolve(frame.result) : reject(new BilletError(frame.code, frame.problems)),
            );
          }
        };
        const sever = (why?: unknown): void => inTurn(() => reject(why ?? new Vanished(ticket !== undefined)));
        this.#open(id, { own, other, hear, sever });
        this.#send(other, { kind: 'knock', id, from: own });
      });
    } finally {
      signal.removeEventListener('abort', abort);
      if (this.#exchanges.delete(id)) this.#send(other, { kind: 'leave', id: ticket ?? id });
    }
  }

  #admit(id: string, other: string): void {
    const ticket = this.#world.random(12);
    const gone = new AbortController();
    let asked = false;
    let room = 2 * BATCH;
    const waiting: (() => void)[] = [];
    const wake = (): void => {
      for (const resolve of waiting.splice(0)) resolve();
    };
    const sever = (): void => {
      this.#exchanges.delete(ticket);
      this.#exchanges.delete(id);
      gone.abort();
      wake();
    };
    const send: Sink = async (value) => {
      while (room === 0 && !gone.signal.aborted) await new Promise<void>((resolve) => waiting.push(resolve));
      if (gone.signal.aborted) return;
      room--;
      this.#send(other, { kind: 'value', id, value });
    };
    const hear = (frame: Frame): void => {
      if (frame.kind === 'leave') sever();
      if (frame.kind === 'more') {
        room += BATCH;
        wake();
      }
      if (frame.kind !== 'question' || frame.id !== ticket || asked) return;
      asked = true;
      void this.#answer(frame.question as Question, send, gone.signal)
        .then(
          (result) => this.#send(other, { kind: 'result', id, result }),
          (error) => gone.signal.aborted || this.#send(other, { kind: 'error', id, ...this.#describe(error) }),
        )
        .finally(sever);
    };
    // Under both names, since an asker that leaves early has no ticket yet.
    for (const name of [id, ticket]) this.#open(name, { own: this.#bus.session(), other, hear, sever });
    this.#send(other, { kind: 'enter', id, ticket });
  }

  #open(id: string, exchange: Exchange): void {
    this.#exchanges.set(id, exchange);
    this.#checks = 0;
    if (!this.#checking) this.#checkLater();
  }

  /** Nobody is told when a session ends, so both ends look. */
  #checkLater(): void {
    this.#checking = this.#exchanges.size > 0;
    if (!this.#checking) return;
    this.#world.clock.after(this.#checks++ < QUICK_CHECKS ? CHECK_EVERY : SLOW_CHECK, async () => {
      const open = [...this.#exchanges.values()];
      try {
        const sessions = (await this.#world.store.leases.members()).map(({ session }) => session);
        const present = this.#bus.session();
        for (const { own, other, sever } of open)
          if (own !== present || !sessions.includes(own) || !sessions.includes(other)) sever();
      } catch (error) {
        for (const { sever } of open) sever(error);
      }
      this.#checkLater();
    });
  }

  #describe(error: unknown): { code: ErrorCode; problems: Problem[] } {
    if (isBilletError(error)) return { code: error.code, problems: error.problems };
    this.#world.log.error({ err: error }, 'request failed');
    const message = `internal error: ${messageOf(error)}; the log of controller ${this.#world.seat?.name} has more`;
    return { code: 'failed', problems: [{ message }] };
  }

  #send(to: string, frame: Frame): void {
    this.#bus.send(to, this.#world.vault.seal(JSON.stringify({ to, frame })));
  }

  /** A sealed secret is no frame, and nor is a frame that was meant for another. */
  #unseal(text: string): Frame | undefined {
    try {
      const { to, frame } = JSON.parse(this.#world.vault.open(text));
      return to === this.#bus.session() ? frame : undefined;
    } catch {
      return undefined;
    }
  }
}

// Messages between controllers, by LISTEN and NOTIFY. They need no path to each other, and no table holds a message.
import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client } from 'pg';
import { BilletError } from '../../model/errors.ts';
import { clientConfig, explain } from './postgres.ts';

/** Within one session, no message is lost and none overtakes another. */
export interface Bus {
  /** The address of the present connection. Throws while there is none. */
  session(): string;
  /** Sends ASCII text to another session. With no connection, the text is dropped. */
  send(to: string, text: string): void;
  onMessage(listener: (text: string) => void): void;
  close(): Promise<void>;
}

/** PostgreSQL takes under 8000 bytes in a notification. */
const PIECE_SIZE = 7900;
const RECONNECT_AFTER = 250;
/** The bus pings the server, since a connection that only listens would never notice that it is dead. */
const PING_EVERY = 5000;

export class PostgresBus implements Bus {
  readonly #url: string;
  readonly #clientName: string;
  readonly #listeners = new Set<(text: string) => void>();
  readonly #ping = setInterval(() => void this.#flush(), PING_EVERY).unref();
  #line: { client: Client; session: string; outbox: [string, string][]; busy: boolean } | undefined;
  #trouble: Error = new BilletError('unavailable', 'the controller is stopping');
  #closed = false;

  private constructor(url: string, clientName: string) {
    this.#url = url;
    this.#clientName = clientName;
  }

  static async open(url: string, clientName: string): Promise<Bus> {
    const bus = new PostgresBus(url, clientName);
    await bus.#connect();
    return bus;
  }

  session(): string {
    if (!this.#line) throw this.#trouble;
    return this.#line.session;
  }

  send(to: string, text: string): void {
    const outbox = this.#line?.outbox;
    if (!outbox) return;
    if (outbox.length === 0) setImmediate(() => void this.#flush());
    const count = Math.ceil(text.length / PIECE_SIZE);
    for (let index = 0; index < count; index++) {
      const piece = text.slice(index * PIECE_SIZE, (index + 1) * PIECE_SIZE);
      // The first number is there because equal notifications in one transaction would be folded into one.
      outbox.push([channel(to), `${outbox.length} ${index} ${count} ${piece}`]);
    }
  }

  onMessage(listener: (text: string) => void): void {
    this.#listeners.add(listener);
  }

  async close(): Promise<void> {
    this.#closed = true;
    clearInterval(this.#ping);
    await this.#line?.client.end();
  }

  async #connect(): Promise<void> {
    const client = new Client(clientConfig(this.#url, this.#clientName));
    const session = randomBytes(12).toString('hex');
    // A message's pieces are sent in one transaction, so nothing comes between them.
    let pieces: string[] = [];
    client.on('error', (error) => this.#lost(client, error));
    client.on('notification', ({ payload = '' }) => {
      const [, index, count, piece = ''] = /^\d+ (\d+) (\d+) (.*)$/s.exec(payload) ?? [];
      if (index === '0') pieces = [];
      if (pieces.push(piece) !== Number(count)) return;
      const text = pieces.splice(0).join('');
      for (const listener of this.#listeners) listener(text);
    });
    try {
      await client.connect();
      await client.query(`listen ${channel(session)}`);
    } catch (error) {
      void client.end();
      throw explain(error, this.#url);
    }
    if (this.#closed) return client.end();
    this.#line = { client, session, outbox: [], busy: false };
  }

  async #flush(): Promise<void> {
    const line = this.#line;
    if (!line || line.busy) return;
    line.busy = true;
    try {
      do {
        const batch = line.outbox.splice(0);
        await line.client.query('select pg_notify(c, p) from unnest($1::text[], $2::text[]) as sent (c, p)', [
          batch.map(([to]) => to),
          batch.map(([, payload]) => payload),
        ]);
      } while (line.outbox.length > 0);
      line.busy = false;
    } catch (error) {
      this.#lost(line.client, error);
    }
  }

  #lost(client: Client, error: unknown): void {
    if (this.#line?.client !== client) return;
    this.#line = undefined;
    this.#trouble = explain(error, this.#url);
    void client.end();
    void this.#reconnect();
  }

  async #reconnect(): Promise<void> {
    while (!this.#line && !this.#closed) {
      await sleep(RECONNECT_AFTER);
      await this.#connect().catch((error) => {
        this.#trouble = error;
      });
    }
  }
}

function channel(address: string): string {
  return `billet_${address.replace(/\W/g, '')}`;
}

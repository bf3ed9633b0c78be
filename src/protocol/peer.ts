// JSON-RPC is written by hand here, since a library's promises for each message were a tenth of a large deploy, and
// most of an idle controller.
import type { Readable, Writable } from 'node:stream';
import { BilletError, type ErrorCode, isBilletError, messageOf } from '../model/errors.ts';
import { own } from '../model/value.ts';

type Params<Call> = Call extends (...params: infer P) => unknown ? P : never;
type Result<Call> = Call extends (...params: never[]) => infer R ? R : never;

export type Handlers<Calls> = {
  [Name in keyof Calls]: (...params: Params<Calls[Name]>) => Result<Calls[Name]> | Promise<Result<Calls[Name]>>;
};

interface Request {
  id: number;
  method: string;
  params?: unknown;
}

interface Response {
  id: number;
  result?: unknown;
  error?: { code: number; message: string; data: { code: ErrorCode } };
}

interface Caller {
  resolve(result: unknown): void;
  reject(error: BilletError): void;
}

const FAILED = 1;
const NEWLINE = 0x0a;

/** One end of a connection that carries JSON-RPC 2.0, a message to a line, in both directions. */
export class Peer<Remote, Local> {
  readonly closed: Promise<void>;
  readonly #input: Readable;
  readonly #output: Writable;
  readonly #handlers: Record<string, unknown>;
  readonly #callers = new Map<number, Caller>();
  #lastId = 0;
  /** The part of the next line that has arrived so far. */
  #unread: Buffer[] = [];
  #unsent = '';
  #open = true;

  constructor(input: Readable, output: Writable, handlers: Handlers<Local>) {
    this.#input = input;
    this.#output = output;
    this.#handlers = handlers;
    const close = (): void => this.close();
    output.on('error', close);
    input.on('data', (bytes: Buffer) => this.#read(bytes));
    input.on('error', close).on('end', close).resume();
    this.closed = new Promise((resolve) => input.on('close', () => resolve(close())));
  }

  get isOpen(): boolean {
    return this.#open;
  }

  /** Rejects with the other end's error, or as `unavailable` when the connection ends first. */
  call<Name extends keyof Remote & string>(
    method: Name,
    ...[params]: Params<Remote[Name]>
  ): Promise<Result<Remote[Name]>> {
    return new Promise((resolve, reject) => {
      if (!this.#open) throw new BilletError('unavailable', 'the connection is closed');
      const id = ++this.#lastId;
      this.#send({ jsonrpc: '2.0', id, method, params });
      this.#callers.set(id, { resolve, reject });
    });
  }

  close(): void {
    if (!this.#open) return;
    this.#flush();
    this.#open = false;
    this.#output.end();
    this.#input.destroy();
    // An answer that has already arrived gets to its caller first.
    setImmediate(() => {
      for (const { reject } of this.#callers.values())
        reject(new BilletError('unavailable', 'the connection to the agent ended'));
      this.#callers.clear();
    });
  }

  /** Messages that are sent in one tick are written together. */
  #send(message: (Request | Response) & { jsonrpc: '2.0' }): void {
    const line = `${JSON.stringify(message)}\n`;
    if (!this.#unsent) process.nextTick(() => this.#flush());
    this.#unsent += line;
  }

  #flush(): void {
    if (this.#open && this.#unsent) this.#output.write(this.#unsent);
    this.#unsent = '';
  }

  #read(bytes: Buffer): void {
    const end = bytes.lastIndexOf(NEWLINE);
    if (end < 0) return void this.#unread.push(bytes);
    const whole = this.#unread.length > 0 ? Buffer.concat([...this.#unread, bytes]) : bytes;
    const lines = whole.toString('utf8', 0, whole.length - bytes.length + end).split('\n');
    this.#unread = end + 1 < bytes.length ? [bytes.subarray(end + 1)] : [];
    try {
      for (const line of lines) if (this.#open) this.#receive(JSON.parse(line));
    } catch {
      // The other end does not speak this protocol.
      this.close();
    }
  }

  #receive(message: Request | Response): void {
    if ('method' in message) return void this.#answer(message);
    const { id, result, error } = message;
    const caller = this.#callers.get(id);
    if (error) caller?.reject(new BilletError(error.data.code, error.message));
    else caller?.resolve(result);
    this.#callers.delete(id);
  }

  async #answer({ id, method, params }: Request): Promise<void> {
    try {
      const handler = own(this.#handlers, method);
      if (typeof handler !== 'function') throw new Error(`there is no call "${method}"`);
      this.#send({ jsonrpc: '2.0', id, result: (await handler(params)) ?? null });
    } catch (error) {
      const data = { code: isBilletError(error) ? error.code : 'failed' };
      this.#send({ jsonrpc: '2.0', id, error: { code: FAILED, message: messageOf(error), data } });
    }
  }
}

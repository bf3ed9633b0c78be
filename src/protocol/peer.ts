import { createInterface } from 'node:readline';
import type { Readable, Writable } from 'node:stream';
import {
  createJSONRPCErrorResponse,
  JSONRPCClient,
  JSONRPCErrorException,
  JSONRPCServer,
  JSONRPCServerAndClient,
} from 'json-rpc-2.0';
import { BilletError, isBilletError, messageOf } from '../model/errors.ts';

type Params<Call> = Call extends (...params: infer P) => unknown ? P : never;
type Result<Call> = Call extends (...params: never[]) => infer R ? R : never;

export type Handlers<Calls> = {
  [Name in keyof Calls]: (...params: Params<Calls[Name]>) => Result<Calls[Name]> | Promise<Result<Calls[Name]>>;
};

const FAILED = 1;

/** One end of a connection that carries JSON-RPC, a message to a line, in both directions. */
export class Peer<Remote, Local> {
  readonly closed: Promise<void>;
  readonly #rpc: JSONRPCServerAndClient;
  readonly #input: Readable;
  readonly #output: Writable;
  #open = true;

  constructor(input: Readable, output: Writable, handlers: Handlers<Local>) {
    this.#input = input;
    this.#output = output;
    const quiet = { errorListener: (): void => {} };
    const server = new JSONRPCServer(quiet);
    server.mapErrorToJSONRPCErrorResponse = (id, error) =>
      createJSONRPCErrorResponse(id, FAILED, messageOf(error), { code: isBilletError(error) ? error.code : 'failed' });
    for (const [name, handler] of Object.entries(handlers))
      server.addMethod(name, handler as (params: unknown) => unknown);
    const client = new JSONRPCClient((message) => {
      if (!this.#open) throw new Error('the connection is closed');
      output.write(`${JSON.stringify(message)}\n`);
    });
    this.#rpc = new JSONRPCServerAndClient(server, client, quiet);

    const close = (): void => this.close();
    output.on('error', close);
    createInterface({ input, crlfDelay: Number.POSITIVE_INFINITY })
      .on('line', (line) => void this.#receive(line).catch(close))
      .on('error', close)
      .on('close', close);
    this.closed = new Promise((resolve) => input.on('close', () => resolve(close())));
  }

  get isOpen(): boolean {
    return this.#open;
  }

  /** Rejects with the other end's error, or as `unavailable` when the connection ends first. */
  async call<Name extends keyof Remote & string>(
    name: Name,
    ...[params]: Params<Remote[Name]>
  ): Promise<Result<Remote[Name]>> {
    try {
      return await this.#rpc.request(name, params);
    } catch (error) {
      const answered = error instanceof JSONRPCErrorException && error.code === FAILED;
      throw new BilletError(answered ? error.data.code : 'unavailable', messageOf(error));
    }
  }

  close(): void {
    if (!this.#open) return;
    this.#open = false;
    this.#output.end();
    this.#input.destroy();
    // An answer that has already arrived still gets to its caller.
    setImmediate(() => this.#rpc.rejectAllPendingRequests('the connection to the agent ended'));
  }

  async #receive(line: string): Promise<void> {
    if (this.#open) await this.#rpc.receiveAndSend(JSON.parse(line));
  }
}

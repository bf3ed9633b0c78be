// LXD's REST API, over any stream that reaches its socket.
import { Agent } from 'node:http';
import { type Duplex, Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { BilletError, isBilletError, messageOf } from '../../../model/errors.ts';
import { httpRequest } from '../../../system/http.ts';

export interface Operation {
  id: string;
  status_code: number;
  err: string;
  resources: { instances?: string[] } | null;
}

interface Envelope {
  type: 'sync' | 'async' | 'error';
  error: string;
  error_code: number;
  metadata: unknown;
}

/** The agent supplies the connection, so the host name is only a label. */
const BASE_URL = new URL('http://lxd');
const RESPONSE_TIMEOUT_MS = 60_000;
const WAIT_SECONDS = 20;
const SUCCESS = 200;

/** An error that says no for good. After any other error, it is unknown what was done. */
export function rejection(reason: string): BilletError {
  return new BilletError('failed', reason);
}

export function isRejection(error: unknown): error is BilletError {
  return isBilletError(error) && error.code === 'failed';
}

export function isFinished({ status_code }: Operation): boolean {
  return status_code >= SUCCESS;
}

/** The socket methods that an HTTP agent calls on a connection that it keeps, and that a plain stream lacks. */
const AS_SOCKET = { ref() {}, unref() {}, setKeepAlive() {}, setTimeout() {} };

export class Api {
  readonly signal: AbortSignal;
  readonly #agent: Agent;

  constructor(connect: () => Duplex, signal: AbortSignal) {
    this.#agent = new Agent({ keepAlive: true, maxSockets: 1 });
    this.#agent.createConnection = () => Object.assign(connect(), AS_SOCKET);
    this.signal = signal;
  }

  close(): void {
    this.#agent.destroy();
  }

  /** As `get`, but returns nothing if there is no such object. */
  async find<T>(path: string): Promise<T | undefined> {
    const answer = await this.#send('GET', path);
    return answer.error_code === 404 ? undefined : (accepted(answer) as T);
  }

  async get<T>(path: string): Promise<T> {
    return accepted(await this.#send('GET', path)) as T;
  }

  /** Makes a change, and waits for its operation if it has one. */
  async change(method: 'POST' | 'PUT' | 'PATCH' | 'DELETE', path: string, body?: object): Promise<void> {
    const answer = await this.#send(method, path, body);
    const metadata = accepted(answer);
    if (answer.type !== 'async') return;
    const operation = await this.outcome(metadata as Operation);
    if (!operation) throw new BilletError('unavailable', 'LXD has forgotten how an operation ended');
    if (operation.status_code !== SUCCESS) throw rejection(`LXD says: ${operation.err || 'cancelled'}`);
  }

  /**
   * Waits for an operation's end. Returns nothing if LXD has forgotten it, as it does seconds after the end, and at a
   * restart.
   */
  async outcome({ id }: Operation): Promise<Operation | undefined> {
    for (;;) {
      const answer = await this.#send('GET', `/operations/${id}/wait?timeout=${WAIT_SECONDS}`);
      if (answer.error_code === 404) return undefined;
      // Some versions report a failed operation, or the end of the wait, as an error of the wait itself.
      const operation = answer.type === 'error' ? await this.find(`/operations/${id}`) : answer.metadata;
      if (!operation || isFinished(operation as Operation)) return operation as Operation | undefined;
    }
  }

  async #send(method: string, path: string, body?: object): Promise<Envelope> {
    const isUpload = body instanceof Readable;
    const headers = { 'content-type': isUpload ? 'application/octet-stream' : 'application/json' };
    try {
      const response = await httpRequest(BASE_URL, {
        agent: this.#agent,
        method,
        path: `/1.0${path}`,
        headers,
        body: isUpload ? body : JSON.stringify(body),
        timeoutMs: RESPONSE_TIMEOUT_MS,
        signal: this.signal,
      });
      return JSON.parse(await text(response));
    } catch (error) {
      this.signal.throwIfAborted();
      throw new BilletError('unavailable', `cannot reach LXD: ${messageOf(error)}`);
    } finally {
      if (isUpload) body.destroy();
    }
  }
}

function accepted({ type, error, error_code, metadata }: Envelope): unknown {
  if (type !== 'error') return metadata;
  // LXD answers 503 while it starts and stops.
  throw error_code === 503 ? new BilletError('unavailable', `LXD says: ${error}`) : rejection(`LXD says: ${error}`);
}

/** Runs `work` with a connection of its own. */
export async function withApi<T>(
  connect: () => Duplex,
  signal: AbortSignal,
  work: (api: Api) => Promise<T>,
): Promise<T> {
  const api = new Api(connect, signal);
  try {
    return await work(api);
  } finally {
    api.close();
  }
}

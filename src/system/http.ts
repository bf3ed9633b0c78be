// billet's HTTP client. It is built on node:http, since undici would add 17 MB more to every agent that has an HTTP
// probe. Node's HTTP and TLS modules and the proxy agents load on first use, so importing this file costs next to
// nothing.
import type { Agent, IncomingMessage, OutgoingHttpHeaders } from 'node:http';
import type { Socket } from 'node:net';
import type { Readable } from 'node:stream';
import { formatDuration } from '../model/util/duration.ts';
import { type ProxyVariables, proxyFor } from './proxy.ts';

const MAX_REDIRECTS = 10;

export interface TlsOptions {
  /** The authorities to trust, in place of Node's own. */
  ca?: Buffer;
  cert?: Buffer;
  key?: Buffer;
  rejectUnauthorized?: boolean;
}

export interface HttpOptions {
  /** Default: GET. */
  method?: string;
  /** Sent as written, in place of the URL's own path and query. */
  path?: string;
  headers?: OutgoingHttpHeaders;
  body?: string | Readable;
  tls?: TlsOptions;
  /** The environment to read http_proxy, https_proxy and no_proxy from. Without it, the request uses no proxy. */
  proxyVariables?: ProxyVariables;
  /** Lets a direct request share a connection with others. By default each request has a connection of its own. */
  keepAlive?: boolean;
  /** Supplies the connection, for a server behind a Unix socket or a tunnel. No proxy is used then. */
  agent?: Agent;
  /** Limits the whole exchange, up to the end of the response's body. Each chunk of a streamed `body` restarts it. */
  timeoutMs?: number;
  /** Limits each silence on the connection, for a response that may take any time in all. */
  idleTimeoutMs?: number;
  signal?: AbortSignal;
  /**
   * Called when a new connection is ready, after any TLS handshake. Until then, the server has had none of the request.
   */
  onConnect?(socket: Socket): void;
}

/**
 * Sends one request, and resolves when the response's headers arrive, whatever its status. Redirects are not followed.
 * The caller must read the response to its end, or destroy it. A later timeout or abort is an error of that stream.
 */
export async function httpRequest(url: URL, options: HttpOptions = {}): Promise<IncomingMessage> {
  const { method, path, headers, body, tls, timeoutMs, idleTimeoutMs, signal, onConnect } = options;
  const { request: send } = url.protocol === 'https:' ? await import('node:https') : await import('node:http');
  // A request that is still waiting for a proxy's tunnel has no socket to destroy, so the agent needs its own signal.
  const failed = new AbortController();
  const agent = await agentFor(url, options, failed.signal);
  signal?.throwIfAborted();

  return new Promise((resolve, reject) => {
    const request = send(url, { method, ...(path && { path }), headers, agent, timeout: idleTimeoutMs, ...tls });
    let response: IncomingMessage | undefined;

    const onAbort = (): void => fail(signal?.reason);
    const timeOutAfter = (ms: number): NodeJS.Timeout =>
      setTimeout(() => fail(new Error(`no answer in ${formatDuration(ms)}`)), ms);
    const timer = timeoutMs === undefined ? undefined : timeOutAfter(timeoutMs);
    const cleanUp = (): void => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', onAbort);
    };
    const fail = (error: Error): void => {
      cleanUp();
      reject(error);
      response?.destroy(error);
      request.destroy();
      failed.abort();
    };

    signal?.addEventListener('abort', onAbort);
    request.on('close', cleanUp);
    // Once a response has begun, Node reports a broken connection on that stream too.
    request.on('error', (error) => response ?? fail(error));
    if (idleTimeoutMs !== undefined) {
      request.on('timeout', () => fail(new Error(`it sent nothing for ${formatDuration(idleTimeoutMs)}`)));
    }
    // The proxy agent would pass off a refused tunnel as the server's own response.
    request.on('proxyConnect', ({ statusCode, statusText }: { statusCode: number; statusText: string }) => {
      if (url.protocol === 'https:' && statusCode !== 200)
        fail(new Error(`the proxy answered ${statusCode} ${statusText}`));
    });
    if (onConnect) {
      const ready = url.protocol === 'https:' ? 'secureConnect' : 'connect';
      request.on('socket', (socket) => socket.once(ready, () => onConnect(socket)));
    }
    request.on('response', (incoming) => {
      response = incoming;
      resolve(incoming);
    });

    if (typeof body === 'object') {
      body.on('error', fail).on('data', () => timer?.refresh());
      body.pipe(request);
    } else {
      request.end(body);
    }
  });
}

/** As `httpRequest`, but follows redirects. It refuses one from https to http. */
export async function httpGet(address: string, options: HttpOptions): Promise<IncomingMessage> {
  let url = new URL(address);
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    const response = await httpRequest(url, options);
    const { location } = response.headers;
    if (!location || ![301, 302, 303, 307, 308].includes(response.statusCode ?? 0)) return response;
    response.destroy();
    const next = new URL(location, url);
    if (url.protocol === 'https:' && next.protocol !== 'https:') throw new Error('it redirects from https to http');
    url = next;
  }
  throw new Error(`it redirects more than ${MAX_REDIRECTS} times`);
}

/** The `agent` option for node:http, where `false` means a new connection and `undefined` means the shared pool. */
async function agentFor(url: URL, options: HttpOptions, signal: AbortSignal): Promise<Agent | false | undefined> {
  if (options.agent) return options.agent;
  const proxy = proxyFor(url, options.proxyVariables ?? {});
  if (!proxy) return options.keepAlive ? undefined : false;
  const socketOptions = { signal, timeout: options.idleTimeoutMs };
  if (url.protocol === 'https:') return new (await import('https-proxy-agent')).HttpsProxyAgent(proxy, socketOptions);
  return new (await import('http-proxy-agent')).HttpProxyAgent(proxy, socketOptions);
}

/** Reads a response as text, and hangs up once it has more than `maxLength` characters. */
export async function readTextUpTo(response: IncomingMessage, maxLength: number): Promise<string> {
  let text = '';
  for await (const chunk of response.setEncoding('utf8')) {
    text += chunk;
    if (text.length > maxLength) break;
  }
  return text;
}

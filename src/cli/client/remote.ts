// Reaches the controller that BILLET_URL names, with the token in BILLET_TOKEN.
import type { IncomingMessage } from 'node:http';
import { isLoopback } from '../../model/api/access.ts';
import { BilletError, errnoOf, messageOf } from '../../model/errors.ts';
import { httpRequest } from '../../system/http.ts';
import type { HttpRequest, Transport } from './transport.ts';

const CONNECT_TIMEOUT_MS = 10_000;
/** TCP keep-alive ends a stream whose controller has vanished without closing the connection. */
const KEEP_ALIVE_DELAY_MS = 15_000;

interface Remote {
  origin: string;
  transport: Transport;
}

/** No connection could be made, so the controller has had none of the request. */
export class Unreachable extends BilletError {
  constructor(origin: string, cause: unknown) {
    const untrusted = /SELF_SIGNED|UNABLE_TO_(VERIFY|GET_ISSUER)/.test(errnoOf(cause) ?? '');
    const advice = untrusted
      ? 'set NODE_EXTRA_CA_CERTS to the certificate that signed it'
      : 'check BILLET_URL, and that "billet controller status" on its host shows that address';
    super(
      'unavailable',
      `cannot reach the controller at ${origin}: ${messageOf(cause).trim() || errnoOf(cause)}; ${advice}`,
    );
  }
}

/** Returns undefined if BILLET_URL is not set. */
export function remoteController(): Remote | undefined {
  const { BILLET_URL: written, BILLET_TOKEN: token = '' } = process.env;
  if (!written) return undefined;
  const refuse = (why: string): BilletError => new BilletError('invalid', `cannot use BILLET_URL: ${why}`);
  const url = URL.canParse(written) ? new URL(written) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.href !== `${url.origin}/`)
    throw refuse('write it as https://HOST:PORT, with no user and no path');
  if (url.protocol === 'http:' && !isLoopback(url.hostname))
    throw refuse('the token would cross the network in the clear; use https');
  if (!/^[\w-]+$/.test(token.trim())) throw refuse('set BILLET_TOKEN too, to what "billet token create" printed');
  return { origin: url.origin, transport: (request) => send(url, token.trim(), request) };
}

async function send(url: URL, token: string, request: HttpRequest): Promise<IncomingMessage> {
  const connecting = new AbortController();
  const timer = setTimeout(() => connecting.abort(new Error('it does not answer')), CONNECT_TIMEOUT_MS);
  let connected = false;
  try {
    return await httpRequest(url, {
      ...request,
      headers: { ...request.headers, authorization: `Bearer ${token}` },
      // Plain HTTP never goes through a proxy, which could read the token.
      proxyVariables: url.protocol === 'https:' ? process.env : undefined,
      signal: request.signal ? AbortSignal.any([request.signal, connecting.signal]) : connecting.signal,
      onConnect(socket) {
        connected = true;
        clearTimeout(timer);
        socket.setKeepAlive(true, KEEP_ALIVE_DELAY_MS);
      },
    });
  } catch (error) {
    throw connected ? error : new Unreachable(url.origin, error);
  } finally {
    clearTimeout(timer);
  }
}

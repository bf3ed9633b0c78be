// A controller that BILLET_URL names.
import { once } from 'node:events';
import { connect, isIP, type Socket } from 'node:net';
import { isLoopback } from '../../model/api/access.ts';
import { BilletError, errnoOf, messageOf } from '../../model/errors.ts';

const CONNECT_TIMEOUT = 10_000;
const KEEP_ALIVE = 15_000;

interface Remote {
  origin: string;
  headers: Record<string, string>;
  connect(): Promise<Socket>;
}

/** The controller could not be reached, which may pass. */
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

export function remoteController(): Remote | undefined {
  const { BILLET_URL: written, BILLET_TOKEN: token = '' } = process.env;
  if (!written) return undefined;
  const refuse = (why: string): BilletError => new BilletError('invalid', `cannot use BILLET_URL: ${why}`);
  const url = URL.canParse(written) ? new URL(written) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.href !== `${url.origin}/`)
    throw refuse('write it as https://HOST:PORT, with no user and no path');
  const secure = url.protocol === 'https:';
  if (!secure && !isLoopback(url.hostname)) throw refuse('the token would cross the network in the clear; use https');
  if (!/^[\w-]+$/.test(token.trim())) throw refuse('set BILLET_TOKEN too, to what "billet token create" printed');

  const host = url.hostname.replace(/^\[(.*)\]$/, '$1');
  const place = { host, port: Number(url.port || (secure ? 443 : 80)) };
  return {
    origin: url.origin,
    headers: { host: url.host, authorization: `Bearer ${token.trim()}` },
    async connect() {
      // Loaded only here, since it would slow every command.
      const socket = secure
        ? (await import('node:tls')).connect({ ...place, servername: isIP(host) ? undefined : host })
        : connect(place);
      socket.setTimeout(CONNECT_TIMEOUT, () => socket.destroy(new Error('it does not answer')));
      await once(socket, secure ? 'secureConnect' : 'connect').catch((error) => {
        throw new Unreachable(url.origin, error);
      });
      return socket.setTimeout(0).setKeepAlive(true, KEEP_ALIVE).removeAllListeners('timeout');
    },
  };
}

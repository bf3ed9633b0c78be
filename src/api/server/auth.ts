// Identifies callers: on the unix socket by the mode of its directory, over TCP by a token or a session cookie.
import type { IncomingMessage } from 'node:http';
import { hostname } from 'node:os';
import type { TLSSocket } from 'node:tls';
import { parse as parseCookies, serialize } from 'hono/utils/cookie';
import type { Env } from '../../controller/controller.ts';
import type { Caller } from '../../model/api/access.ts';
import { BilletError } from '../../model/errors.ts';
import { SESSION_LIFETIME, type TokenKind } from '../../store/tables/tokens.ts';
import { baseEnvironment } from '../../system/processes/environment.ts';

/** Authenticates the requests of one listener: the unix socket, or TCP. */
export interface Authenticator {
  /** Every caller is on the controller's host, and is the controller's user. */
  local: boolean;
  /** Throws for a request that is not meant for this server, or that another site's page has made. */
  checkOrigin(incoming: IncomingMessage): void;
  /** Returns undefined for an unknown caller. A stream repeats the call, so that it ends when its token is revoked. */
  identify(incoming: IncomingMessage): Promise<Caller | undefined>;
}

export function socketAuthenticator(): Authenticator {
  const caller: Caller = { name: `${baseEnvironment().USER}@${hostname()}`, role: 'operator' };
  return { local: true, checkOrigin: () => {}, identify: async () => caller };
}

function isSecure({ socket }: IncomingMessage): boolean {
  return (socket as TLSSocket).encrypted === true;
}

/** The session cookie's name has the store's id in it, since a browser shares cookies between a host's ports. */
function cookieName({ store }: Env): string {
  return `billet-${store.identity.id.slice(0, 8)}`;
}

export function sessionOf(env: Env, incoming: IncomingMessage): string | undefined {
  return parseCookies(incoming.headers.cookie ?? '')[cookieName(env)];
}

/** The Set-Cookie value for a session. With no session, the value deletes the cookie. */
export function sessionCookie(env: Env, incoming: IncomingMessage, session?: string): string {
  const maxAge = session ? SESSION_LIFETIME / 1000 : 0;
  const flags = { httpOnly: true, sameSite: 'Strict', secure: isSecure(incoming) } as const;
  return serialize(cookieName(env), session ?? '', { path: '/v1', maxAge, ...flags });
}

/** `answersTo` says which Host headers are accepted, which stops DNS rebinding. */
export function tcpAuthenticator(env: Env, answersTo: (host: string) => boolean): Authenticator {
  const { store, clock } = env;
  const find = (kind: TokenKind, secret: string): Promise<Caller | undefined> =>
    store.tokens.find(kind, secret, clock.now()).catch((error) => {
      env.log.error({ err: error }, 'cannot check a token');
      // The error names the database, so it is kept from a caller who is not yet authenticated.
      throw new BilletError('unavailable', 'the controller cannot read its store; its log says why');
    });
  return {
    local: false,
    checkOrigin(incoming) {
      const { host = '', origin, authorization } = incoming.headers;
      if (!answersTo(host.replace(/:\d+$/, '')))
        throw new BilletError('forbidden', 'the controller does not answer to that host name');
      // A browser names the origin of every request that may change something.
      const needsOrigin = incoming.method !== 'GET' && !authorization && sessionOf(env, incoming);
      if ((origin || needsOrigin) && origin !== `${isSecure(incoming) ? 'https' : 'http'}://${host}`)
        throw new BilletError('forbidden', "the request does not come from the console's own page");
    },
    async identify(incoming) {
      const { authorization } = incoming.headers;
      if (authorization) return find('token', authorization.replace(/^Bearer +/i, ''));
      const session = sessionOf(env, incoming);
      return session ? find('session', session) : undefined;
    },
  };
}

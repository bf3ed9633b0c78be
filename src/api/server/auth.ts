// How a caller is known: on the unix socket by the folder's mode, over TCP by a token.
import type { IncomingMessage } from 'node:http';
import { hostname } from 'node:os';
import type { TLSSocket } from 'node:tls';
import { parse as parseCookies, serialize } from 'hono/utils/cookie';
import type { World } from '../../controller/world.ts';
import type { Caller } from '../../model/api/access.ts';
import { BilletError } from '../../model/errors.ts';
import { SESSION_LIFETIME, type TokenKind } from '../../store/tables/tokens.ts';
import { baseEnvironment } from '../../system/processes/environment.ts';
import type { Door } from './context.ts';

export function socketDoor(): Door {
  const caller: Caller = { name: `${baseEnvironment().USER}@${hostname()}`, role: 'operator' };
  return { local: true, screen: () => {}, identify: async () => caller };
}

function isSecure({ socket }: IncomingMessage): boolean {
  return (socket as TLSSocket).encrypted === true;
}

/** A browser shares cookies between ports, so each controller on a host has a name of its own. */
function cookieName({ store }: World): string {
  return `billet-${store.identity.id.slice(0, 8)}`;
}

export function sessionOf(world: World, incoming: IncomingMessage): string | undefined {
  return parseCookies(incoming.headers.cookie ?? '')[cookieName(world)];
}

/** With no session, the cookie that deletes it. */
export function sessionCookie(world: World, incoming: IncomingMessage, session?: string): string {
  const maxAge = session ? SESSION_LIFETIME / 1000 : 0;
  const flags = { httpOnly: true, sameSite: 'Strict', secure: isSecure(incoming) } as const;
  return serialize(cookieName(world), session ?? '', { path: '/v1', maxAge, ...flags });
}

/** `answersTo` keeps out a page whose own name has been pointed at this address. */
export function tcpDoor(world: World, answersTo: (host: string) => boolean): Door {
  const { store, clock } = world;
  const find = (kind: TokenKind, secret: string): Promise<Caller | undefined> =>
    store.tokens.find(kind, secret, clock.now()).catch((error) => {
      world.log.error({ err: error }, 'cannot check a token');
      // The cause names the database, and this caller is still a stranger.
      throw new BilletError('unavailable', 'the controller cannot read its store; its log says why');
    });
  return {
    local: false,
    screen(incoming) {
      const { host = '', origin, authorization } = incoming.headers;
      if (!answersTo(host.replace(/:\d+$/, '')))
        throw new BilletError('forbidden', 'the controller does not answer to that host name');
      // A browser names the origin of every request that may change something.
      const needsOrigin = incoming.method !== 'GET' && !authorization && sessionOf(world, incoming);
      if ((origin || needsOrigin) && origin !== `${isSecure(incoming) ? 'https' : 'http'}://${host}`)
        throw new BilletError('forbidden', "the request does not come from the console's own page");
    },
    async identify(incoming) {
      const { authorization } = incoming.headers;
      if (authorization) return find('token', authorization.replace(/^Bearer +/i, ''));
      const session = sessionOf(world, incoming);
      return session ? find('session', session) : undefined;
    },
  };
}

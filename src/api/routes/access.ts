// Routes for tokens and console sessions.
import * as z from 'zod';
import type { Env } from '../../controller/controller.ts';
import { BilletError } from '../../model/errors.ts';
import { tokenRequest } from '../schemas/requests.ts';
import { sessionCookie, sessionOf } from '../server/auth.ts';
import type { Listener } from '../server/listener.ts';
import { type Route, route } from '../server/route.ts';

export function accessRoutes(env: Env, listener: Listener): Route[] {
  const { clock, store } = env;
  return [
    route({
      at: 'GET /tokens',
      name: 'listTokens',
      summary: 'List the tokens',
      access: 'operator',
      response: 'Tokens',
      json: () => store.tokens.list(),
    }),
    route({
      at: 'POST /tokens',
      name: 'createToken',
      summary: 'Make a token, which is shown this once',
      access: 'operator',
      body: tokenRequest,
      response: 'NewToken',
      json: async ({ body }) => ({ ...body, token: await store.tokens.issue('token', body, clock.now()) }),
    }),
    route({
      at: 'DELETE /tokens/:token',
      name: 'revokeToken',
      summary: 'Revoke a token by its name, with its streams and console sessions',
      access: 'operator',
      response: 'Nothing',
      json: ({ param }) => store.tokens.revoke(param('token')).then(() => ({})),
    }),
    route({
      at: 'POST /console',
      name: 'createConsoleLink',
      summary: "Make a code that opens the console once, with the caller's role, at /#code=CODE",
      access: 'viewer',
      response: 'ConsoleLink',
      async json({ context, caller }) {
        // Otherwise a session could renew itself for ever.
        if (!context.env.authenticator.local && !context.req.header('authorization'))
          throw new BilletError('forbidden', 'a console session cannot make a link; run "billet console"');
        await listener.ensure();
        return { url: listener.url, code: await store.tokens.issue('link', caller, clock.now()) };
      },
    }),
    route({
      at: 'POST /session',
      name: 'openSession',
      summary: "Trade a console link's code, which is this request's token, for a cookie",
      access: 'anyone',
      body: z.object({ code: z.string().default('') }),
      limit: 1024,
      response: 'Caller',
      async json({ context: { env: http }, body: { code } }) {
        const caller = await store.tokens.find('link', code, clock.now());
        if (!caller || !(await store.tokens.spend('link', code)))
          throw new BilletError('unauthorized', 'this link has been used, or is too old; run "billet console" again');
        const session = await store.tokens.issue('session', caller, clock.now());
        http.outgoing.setHeader('set-cookie', sessionCookie(env, http.incoming, session));
        return caller;
      },
    }),
    route({
      at: 'GET /session',
      name: 'getCaller',
      summary: 'Say who the caller is',
      access: 'viewer',
      response: 'Caller',
      json: ({ caller }) => caller,
    }),
    route({
      at: 'DELETE /session',
      name: 'closeSession',
      summary: 'Sign out of the console',
      access: 'viewer',
      response: 'Nothing',
      async json({ context: { env: http } }) {
        await store.tokens.spend('session', sessionOf(env, http.incoming) ?? '');
        http.outgoing.setHeader('set-cookie', sessionCookie(env, http.incoming));
        return {};
      },
    }),
  ];
}

// Serves the routes: authorizes the caller, parses the request, and sends the response or the error.
import type { IncomingMessage, RequestListener } from 'node:http';
import { getRequestListener, type HttpBindings } from '@hono/node-server';
import { Hono } from 'hono';
import type { Env } from '../../controller/controller.ts';
import type { Caller } from '../../model/api/access.ts';
import { BilletError, type ErrorCode, type Failure, isBilletError, messageOf } from '../../model/errors.ts';
import type { Authenticator } from './auth.ts';
import { serveConsoleFiles } from './console-files.ts';
import { credentialsOf, type HonoEnv, type HttpContext, jsonOf, parse } from './context.ts';
import { type Access, type ApiRequest, methodAndPath, type Route } from './route.ts';
import { serveStream } from './stream.ts';

const HTTP_STATUS = {
  invalid: 400,
  unauthorized: 401,
  forbidden: 403,
  'not-found': 404,
  conflict: 409,
  'too-large': 413,
  failed: 500,
  unavailable: 503,
} as const satisfies Record<ErrorCode, number>;

const DEFAULT_BODY_LIMIT = 1 << 20;
const ANONYMOUS: Caller = { name: '', role: 'viewer' };

const HEADERS = {
  'cache-control': 'no-store',
  'content-security-policy':
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; " +
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
  'cross-origin-resource-policy': 'same-origin',
  'referrer-policy': 'same-origin',
  'x-content-type-options': 'nosniff',
};

async function authorize(authenticator: Authenticator, incoming: IncomingMessage, access: Access): Promise<Caller> {
  if (access === 'anyone') return ANONYMOUS;
  const caller = await authenticator.identify(incoming);
  if (!caller) {
    const advice = 'set BILLET_TOKEN to one from "billet token create", or open the console with "billet console"';
    throw new BilletError('unauthorized', `the controller needs a valid token; ${advice}`);
  }
  if (access === 'local' && !authenticator.local)
    throw new BilletError('forbidden', "this can be done only on the controller's own host, without BILLET_URL");
  if (access !== 'viewer' && caller.role !== 'operator')
    throw new BilletError('forbidden', `"${caller.name}" is a viewer, and this takes an operator's token`);
  return caller;
}

/** Returns a function that makes an HTTP server's request listener from that server's authenticator. */
export function serve(
  routes: Route[],
  { log, locationTypes }: Pick<Env, 'log' | 'locationTypes'>,
): (authenticator: Authenticator) => RequestListener {
  const describe = (error: unknown): Failure => {
    if (isBilletError(error)) return { error: { code: error.code, problems: error.problems } };
    log.error({ err: error }, 'request failed');
    const message = `internal error: ${messageOf(error)}; the controller's log has more`;
    return { error: { code: 'failed', problems: [{ message }] } };
  };

  const respond = async (route: Route, context: HttpContext): Promise<Response> => {
    const { authenticator, incoming, outgoing } = context.env;
    const disconnected = new AbortController();
    outgoing.once('close', () => disconnected.abort());
    const { access, body, query, limit = DEFAULT_BODY_LIMIT } = route;
    const request: ApiRequest<unknown, unknown> = {
      context,
      caller: await authorize(authenticator, incoming, access),
      local: authenticator.local,
      credentials: credentialsOf(context, locationTypes),
      signal: disconnected.signal,
      query: query && parse(query, context.req.query()),
      body: body && body !== 'bytes' ? parse(body, await jsonOf(incoming, limit)) : undefined,
      param: (name) => context.req.param(name) ?? '',
    };
    if ('text' in route) return context.text(await route.text(request));
    if ('json' in route) return context.json((await route.json(request)) as object);
    return serveStream(context, disconnected.signal, route.type, describe, (send) =>
      route.stream(request, send, disconnected.signal),
    );
  };

  const app = new Hono<HonoEnv>();
  app.use((context, next) => {
    for (const [name, value] of Object.entries(HEADERS)) context.env.outgoing.setHeader(name, value);
    context.env.authenticator.checkOrigin(context.env.incoming);
    return next();
  });
  serveConsoleFiles(app);
  for (const route of routes) {
    const [method, path] = methodAndPath(route);
    app.on(method, `/v1${path}`, (context) => respond(route, context));
  }
  app.all('*', async ({ env, req }) => {
    await authorize(env.authenticator, env.incoming, 'viewer');
    throw new BilletError('not-found', `there is no route ${req.method} ${req.path}; /v1/openapi.json lists them`);
  });
  app.onError((error, context) => {
    const failure = describe(error);
    const { outgoing, incoming } = context.env;
    if (failure.error.code === 'unauthorized') outgoing.setHeader('www-authenticate', 'Bearer');
    // Closing the connection saves reading the rest of a refused body.
    if (!incoming.complete) outgoing.setHeader('connection', 'close');
    return context.json(failure, HTTP_STATUS[failure.error.code]);
  });
  return (authenticator) =>
    getRequestListener((incoming, bindings) => app.fetch(incoming, { ...(bindings as HttpBindings), authenticator }));
}

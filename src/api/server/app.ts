// Serves the routes: who may ask, what they may send, and how answers and errors go back.
import type { IncomingMessage, RequestListener } from 'node:http';
import { getRequestListener, type HttpBindings } from '@hono/node-server';
import { Hono } from 'hono';
import type { Log } from '../../controller/world.ts';
import type { Caller } from '../../model/api/access.ts';
import { BilletError, type ErrorCode, type Failure, isBilletError, messageOf } from '../../model/errors.ts';
import { addPage } from './console-files.ts';
import { type Call, credentialsOf, type Door, type Environment, jsonOf, parse } from './context.ts';
import { type Access, type Asking, methodAndPath, type Route } from './route.ts';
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

const USUAL_LIMIT = 1 << 20;
const STRANGER: Caller = { name: '', role: 'viewer' };

const HEADERS = {
  'cache-control': 'no-store',
  'content-security-policy':
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; " +
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
  'cross-origin-resource-policy': 'same-origin',
  'referrer-policy': 'same-origin',
  'x-content-type-options': 'nosniff',
};

async function admit(door: Door, incoming: IncomingMessage, access: Access): Promise<Caller> {
  if (access === 'anyone') return STRANGER;
  const caller = await door.identify(incoming);
  if (!caller) {
    const advice = 'set BILLET_TOKEN to one from "billet token create", or open the console with "billet console"';
    throw new BilletError('unauthorized', `the controller needs a valid token; ${advice}`);
  }
  if (access === 'local' && !door.local)
    throw new BilletError('forbidden', "this can be done only on the controller's own host, without BILLET_URL");
  if (access !== 'viewer' && caller.role !== 'operator')
    throw new BilletError('forbidden', `"${caller.name}" is a viewer, and this takes an operator's token`);
  return caller;
}

/** Gives, for each door, what an HTTP server needs. */
export function serve(routes: Route[], log: Log): (door: Door) => RequestListener {
  const describe = (error: unknown): Failure => {
    if (isBilletError(error)) return { error: { code: error.code, problems: error.problems } };
    log.error({ err: error }, 'request failed');
    const message = `internal error: ${messageOf(error)}; the controller's log has more`;
    return { error: { code: 'failed', problems: [{ message }] } };
  };

  const answer = async (route: Route, call: Call): Promise<Response> => {
    const { door, incoming, outgoing } = call.env;
    const gone = new AbortController();
    outgoing.once('close', () => gone.abort());
    const { access, body, query, limit = USUAL_LIMIT } = route;
    const asking: Asking<unknown, unknown> = {
      call,
      caller: await admit(door, incoming, access),
      local: door.local,
      credentials: credentialsOf(call),
      signal: gone.signal,
      query: query && parse(query, call.req.query()),
      body: body && body !== 'bytes' ? parse(body, await jsonOf(incoming, limit)) : undefined,
      param: (name) => call.req.param(name) ?? '',
    };
    if ('text' in route) return call.text(await route.text(asking));
    if ('json' in route) return call.json((await route.json(asking)) as object);
    return serveStream(call, gone.signal, route.type, describe, (send) => route.stream(asking, send, gone.signal));
  };

  const app = new Hono<Environment>();
  app.use((call, next) => {
    for (const [name, value] of Object.entries(HEADERS)) call.env.outgoing.setHeader(name, value);
    call.env.door.screen(call.env.incoming);
    return next();
  });
  addPage(app);
  for (const route of routes) {
    const [method, path] = methodAndPath(route);
    app.on(method, `/v1${path}`, (call) => answer(route, call));
  }
  app.all('*', async ({ env, req }) => {
    await admit(env.door, env.incoming, 'viewer');
    throw new BilletError('not-found', `there is no route ${req.method} ${req.path}; /v1/openapi.json lists them`);
  });
  app.onError((error, call) => {
    const failure = describe(error);
    const { outgoing, incoming } = call.env;
    if (failure.error.code === 'unauthorized') outgoing.setHeader('www-authenticate', 'Bearer');
    // Or the rest of a body that was refused would have to be read.
    if (!incoming.complete) outgoing.setHeader('connection', 'close');
    return call.json(failure, HTTP_STATUS[failure.error.code]);
  });
  return (door) =>
    getRequestListener((request, bindings) => app.fetch(request, { ...(bindings as HttpBindings), door }));
}

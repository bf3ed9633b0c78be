// A route as data. The server and the OpenAPI document are made from the same routes, so neither can miss a route.
import type * as z from 'zod';
import type { Caller, Role } from '../../model/api/access.ts';
import type { Credentials } from '../../model/machines/credentials.ts';
import type { Responses } from '../schemas/responses.ts';
import type { HttpContext } from './context.ts';

/** Who may call a route. `local` means callers on the unix socket alone. */
export type Access = 'anyone' | Role | 'local';

export interface ApiRequest<Body, Query> {
  /** Routes about a deployment must not use this, since their requests may be forwarded to another controller. */
  context: HttpContext;
  caller: Caller;
  /** The request came by the unix socket. */
  local: boolean;
  /** The cloud and SSH credentials that the caller sent. */
  credentials: Credentials;
  /** Aborted when the caller disconnects. */
  signal: AbortSignal;
  body: Body;
  query: Query;
  param(name: string): string;
}

interface Declaration<Body, Query> {
  /** Such as `GET /deployments/:name`. */
  at: `${'GET' | 'POST' | 'PUT' | 'DELETE'} /${string}`;
  /** The operationId. */
  name: string;
  summary: string;
  access: Access;
  /** The body's schema. With `bytes`, the handler reads the body itself. */
  body?: z.ZodType<Body> | 'bytes';
  /** The largest body in bytes, where the default does not fit. */
  limit?: number;
  query?: z.ZodObject & z.ZodType<Query>;
}

type ResponseBody<Name extends keyof Responses> = z.output<Responses[Name]>;

/** Sends one value of a stream, and resolves when there is room for more. `id` is where a client may resume. */
export type Send<Value> = (value: Value, id?: string) => Promise<void>;

export type StreamType = 'application/x-ndjson' | 'text/event-stream';

type Handler<Body, Query, Name extends keyof Responses> =
  | { response: Name; json(request: ApiRequest<Body, Query>): Promise<ResponseBody<Name>> | ResponseBody<Name> }
  | { text(request: ApiRequest<Body, Query>): Promise<string> }
  | {
      response: Name;
      type: StreamType;
      /** An error before the first value is an ordinary error response. A later error is sent as the last value. */
      stream(request: ApiRequest<Body, Query>, send: Send<ResponseBody<Name>>, signal: AbortSignal): Promise<void>;
    };

export type Route<Body = unknown, Query = unknown, Name extends keyof Responses = keyof Responses> = Declaration<
  Body,
  Query
> &
  Handler<Body, Query, Name>;

/** Type-checks a handler against its schemas, and then erases their types. */
export function route<Body, Query, Name extends keyof Responses>(definition: Route<Body, Query, Name>): Route {
  return definition as unknown as Route;
}

export function methodAndPath({ at }: Route): [method: string, path: string] {
  const [method = '', path = ''] = at.split(' ');
  return [method, path];
}

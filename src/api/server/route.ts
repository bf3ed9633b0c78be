// A route as data. The server and the OpenAPI document are both made from these, so neither can miss one.
import type * as z from 'zod';
import type { Caller, Role } from '../../model/api/access.ts';
import type { Credentials } from '../../model/machines/credentials.ts';
import type { Answers } from '../schemas/responses.ts';
import type { Call } from './context.ts';

/** `local` is for the unix socket alone. */
export type Access = 'anyone' | Role | 'local';

export interface Asking<Body, Query> {
  /** Not for a route about a deployment, which may be answered by another controller than the one that was asked. */
  call: Call;
  caller: Caller;
  /** It came by the unix socket. */
  local: boolean;
  /** Those that the caller offers, and may lend. */
  credentials: Credentials;
  /** The caller has left. */
  signal: AbortSignal;
  body: Body;
  query: Query;
  param(name: string): string;
}

interface Heading<Body, Query> {
  /** Such as `GET /deployments/:name`. */
  at: `${'GET' | 'POST' | 'PUT' | 'DELETE'} /${string}`;
  /** The operationId. */
  name: string;
  summary: string;
  access: Access;
  /** `bytes` is left for the handler to read. */
  body?: z.ZodType<Body> | 'bytes';
  /** In bytes, where the usual limit on a body does not fit. */
  limit?: number;
  query?: z.ZodObject & z.ZodType<Query>;
}

type Answer<Name extends keyof Answers> = z.output<Answers[Name]>;

/** Sends one value of a stream, and resolves when there is room for more. `id` is where a client may resume. */
export type Send<Value> = (value: Value, id?: string) => Promise<void>;

export type StreamType = 'application/x-ndjson' | 'text/event-stream';

type Way<Body, Query, Name extends keyof Answers> =
  | { answer: Name; json(asking: Asking<Body, Query>): Promise<Answer<Name>> | Answer<Name> }
  | { text(asking: Asking<Body, Query>): Promise<string> }
  | {
      answer: Name;
      type: StreamType;
      /** What it throws before its first value is an ordinary error; a later one is the stream's last value. */
      stream(asking: Asking<Body, Query>, send: Send<Answer<Name>>, signal: AbortSignal): Promise<void>;
    };

export type Route<Body = unknown, Query = unknown, Name extends keyof Answers = keyof Answers> = Heading<Body, Query> &
  Way<Body, Query, Name>;

/** Checks a handler against its schemas, and then forgets their types. */
export function route<Body, Query, Name extends keyof Answers>(definition: Route<Body, Query, Name>): Route {
  return definition as unknown as Route;
}

export function methodAndPath({ at }: Route): [method: string, path: string] {
  const [method = '', path = ''] = at.split(' ');
  return [method, path];
}

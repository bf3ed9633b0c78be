// What the routes do with a request.
import type { IncomingMessage } from 'node:http';
import type { HttpBindings } from '@hono/node-server';
import type { Context } from 'hono';
import * as z from 'zod';
import type { Controller } from '../../controller/controller.ts';
import type { Deployment } from '../../controller/deployment.ts';
import { offer } from '../../controller/lending.ts';
import { recordOf } from '../../controller/lookup.ts';
import type { Caller } from '../../model/api/access.ts';
import type { Location } from '../../model/blueprint/blueprint.ts';
import { BilletError } from '../../model/errors.ts';
import {
  CREDENTIALS_HEADER,
  type Credentials,
  credentialsFor,
  withoutPaths,
} from '../../model/machines/credentials.ts';
import type { Asking } from './route.ts';

/** A way in: the unix socket, or TCP. */
export interface Door {
  /** Whoever comes this way is on the controller's host, as its user. */
  local: boolean;
  /** Throws for a request that is not meant for this server, or that another site's page has made. */
  screen(incoming: IncomingMessage): void;
  /** Gives nothing for a stranger. A stream asks again and again, so that it ends with its token. */
  identify(incoming: IncomingMessage): Promise<Caller | undefined>;
}

export type Environment = { Bindings: HttpBindings & { door: Door } };
export type Call = Context<Environment>;

export function parse<T>(schema: z.ZodType<T>, value: unknown): T {
  const result = schema.safeParse(value);
  if (!result.success) throw new BilletError('invalid', `cannot read the request: ${z.prettifyError(result.error)}`);
  return result.data;
}

/** A request's body, up to `limit` bytes. */
export async function* bytesOf(incoming: IncomingMessage, limit: number): AsyncGenerator<Buffer> {
  const check = (size: number): void => {
    if (size > limit) throw new BilletError('too-large', `cannot take the request: its body is over ${limit} bytes`);
  };
  check(Number(incoming.headers['content-length']));
  let size = 0;
  // The connection must outlast a refusal, or the client would not hear why.
  for await (const piece of incoming.iterator({ destroyOnReturn: false })) {
    size += piece.length;
    check(size);
    yield piece;
  }
}

export async function jsonOf(incoming: IncomingMessage, limit: number): Promise<unknown> {
  const pieces: Buffer[] = [];
  for await (const piece of bytesOf(incoming, limit)) pieces.push(piece);
  try {
    return JSON.parse(Buffer.concat(pieces).toString() || '{}');
  } catch {
    throw new BilletError('invalid', 'cannot read the request: its body is not JSON');
  }
}

export function credentialsOf(call: Call): Credentials {
  const offered = Object.fromEntries(new URLSearchParams(call.req.header(CREDENTIALS_HEADER)));
  return call.env.door.local ? offered : withoutPaths(offered);
}

type Lender = Pick<Asking<unknown, unknown>, 'credentials' | 'caller' | 'param'>;

/** The deployment that the path names, with the caller's credentials lent to it. */
export async function named(controller: Controller, asking: Lender): Promise<Deployment> {
  const deployment = controller.deployment(asking.param('name'));
  return lend(asking, deployment, recordOf(deployment.ledger)?.location);
}

/** A request that has no credentials leaves those of an earlier one in place. So does a viewer's. */
export async function lend(
  { credentials, caller }: Lender,
  deployment: Deployment,
  location: Location | undefined,
  hand = offer,
): Promise<Deployment> {
  if (location && caller.role === 'operator') await hand(deployment, location, credentialsFor(location, credentials));
  await deployment.contacted;
  return deployment;
}

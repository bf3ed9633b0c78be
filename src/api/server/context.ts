// Reads a request's body and credentials, and finds the deployment that the request names.
import type { IncomingMessage } from 'node:http';
import type { HttpBindings } from '@hono/node-server';
import type { Context } from 'hono';
import * as z from 'zod';
import type { Controller, Deployment } from '../../controller/controller.ts';
import type { Caller } from '../../model/api/access.ts';
import { BilletError } from '../../model/errors.ts';
import { CREDENTIALS_HEADER, type Credentials } from '../../model/machines/credentials.ts';
import type { LocationRegistry } from '../../providers/traits.ts';
import type { Authenticator } from './auth.ts';

export type HonoEnv = { Bindings: HttpBindings & { authenticator: Authenticator } };
export type HttpContext = Context<HonoEnv>;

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
  // The connection stays open when the body is refused, so that the client receives the error.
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

export function credentialsOf(context: HttpContext, types: LocationRegistry): Credentials {
  const offered = Object.fromEntries(new URLSearchParams(context.req.header(CREDENTIALS_HEADER)));
  return context.env.authenticator.local ? offered : types.withoutLocalOnly(offered);
}

interface CallerRequest {
  caller: Caller;
  credentials: Credentials;
  param(name: string): string;
}

/** Only an operator's credentials are forwarded. A request with none leaves the earlier credentials in place. */
export function isForwarding({ caller }: Pick<CallerRequest, 'caller'>): boolean {
  return caller.role === 'operator';
}

/** Returns the deployment that the path names, after forwarding the caller's credentials to it. */
export async function deploymentOf(controller: Controller, request: CallerRequest): Promise<Deployment> {
  const deployment = controller.deployment(request.param('name'));
  if (isForwarding(request)) await deployment.forwardCredentials(request.credentials);
  await deployment.contacted;
  return deployment;
}

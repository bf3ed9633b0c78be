// What every route does with its request.
import type { HttpBindings } from '@hono/node-server';
import type { Context, Hono } from 'hono';
import * as z from 'zod';
import type { Controller } from '../controller/controller.ts';
import type { Deployment } from '../controller/deployment.ts';
import { recordOf } from '../controller/lookup.ts';
import { CREDENTIALS_HEADER, credentialsFor } from '../model/credentials.ts';
import { BilletError } from '../model/errors.ts';

export type App = Hono<{ Bindings: HttpBindings }>;
export type Call = Context<{ Bindings: HttpBindings }>;

export function parse<T>(schema: z.ZodType<T>, value: unknown): T {
  const result = schema.safeParse(value);
  if (!result.success) throw new BilletError('invalid', `cannot read the request: ${z.prettifyError(result.error)}`);
  return result.data;
}

export async function body<T>(call: Call, schema: z.ZodType<T>): Promise<T> {
  return parse(schema, await call.req.json().catch(() => undefined));
}

/** The deployment that the path names, with the caller's credentials lent to it. */
export async function named(controller: Controller, call: Call): Promise<Deployment> {
  const deployment = controller.deployment(call.req.param('name') ?? '');
  return lend(call, deployment, recordOf(deployment.ledger)?.location.type ?? '');
}

/** A command that has no credentials leaves those of an earlier one in place. */
export async function lend(call: Call, deployment: Deployment, locationType: string): Promise<Deployment> {
  const offered = Object.fromEntries(new URLSearchParams(call.req.header(CREDENTIALS_HEADER)));
  deployment.lend(credentialsFor(locationType, offered));
  await deployment.contacted;
  return deployment;
}

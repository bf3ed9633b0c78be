// The bodies that the API accepts.

import * as z from 'zod';
import { name } from '../../formats/yaml/scalars.ts';
import { type Caller, type ListenSettings, ROLES } from '../../model/api/access.ts';
import type {
  DeployRequest,
  DestroyRequest,
  EditRequest,
  JobRequest,
  ReadRequest,
  RollbackRequest,
  ServicesRequest,
} from '../../model/api/requests.ts';
import type { Blueprint } from '../../model/blueprint/blueprint.ts';
import { MAX_PORT } from '../../model/blueprint/workload.ts';
import { MAX_UNITS } from '../../model/plan/plan.ts';
import type { Value } from '../../model/value.ts';

const count = z.int().nonnegative();
// A request's body is JSON, so anything in it is a Value.
const value = z.unknown() as z.ZodType<Value>;
const consentFields = {
  approve: z.union([z.literal(true), z.string()]).optional(),
  deleteData: z.boolean().optional(),
};

const ifPlan = z
  .string()
  .optional()
  .describe('The "id" of a plan. The request is refused unless that plan still holds.');
const port = z.int().min(0).max(MAX_PORT);

/**
 * A blueprint that a reader has already checked in full. Only what becomes a path, a key or a loop's bound is checked
 * again.
 */
export const blueprint = z
  .looseObject({
    name,
    location: z.looseObject({ type: z.string() }),
    inputs: z.record(z.string(), z.unknown()),
    secrets: z.record(z.string(), z.looseObject({ generate: z.boolean() })),
    machines: z.record(z.string(), z.looseObject({ constraints: z.string() })),
    applications: z.record(
      name,
      z.looseObject({
        units: count.max(MAX_UNITS),
        to: z.union([z.literal('all'), z.array(z.looseObject({ kind: z.string() }))]),
        constraints: z.string(),
        definition: z.looseObject({ kind: z.string() }),
      }),
    ),
    relations: z.array(z.tuple([z.string(), z.string()])),
  })
  .describe('As /blueprints/read gave it. Send it on unchanged.') as unknown as z.ZodType<Blueprint>;

export const readRequest: z.ZodType<ReadRequest> = z.object({
  text: z.string().describe('A blueprint, in any format that billet reads'),
  name: z.string().optional(),
  location: z.string().optional().describe('A short form, such as ssh:deploy@a,b'),
  inputs: z.record(z.string(), value).optional(),
});

export const destroyRequest: z.ZodType<DestroyRequest> = z.object({ ...consentFields, force: z.boolean().optional() });

export const deployRequest: z.ZodType<DeployRequest> = z.object({
  ...consentFields,
  blueprint,
  secrets: z.record(z.string(), z.string()).default({}),
  origin: z.string().default('the API'),
  namedByFile: z.boolean().default(false),
  mapMachines: z.string().optional(),
  prune: z.boolean().optional(),
  takeOver: z.boolean().optional(),
  ifPlan,
});

export const rollbackRequest: z.ZodType<RollbackRequest> = z.object({
  ...consentFields,
  revision: count.optional(),
  application: z.string().optional().describe('Take back only this one'),
  withSecrets: z.boolean().optional(),
  prune: z.boolean().optional(),
  ifPlan,
});

export const editRequest: z.ZodType<EditRequest> = z.object({
  ...consentFields,
  edit: z.discriminatedUnion('kind', [
    z.object({ kind: z.literal('add-unit'), application: z.string(), count, to: z.array(z.string()).default([]) }),
    z.object({ kind: z.literal('scale'), application: z.string(), count }),
    z.object({ kind: z.literal('remove-unit'), units: z.array(z.string()) }),
    z.object({ kind: z.literal('remove-application'), application: z.string() }),
    z.object({ kind: z.literal('remove-machine'), machine: z.string(), force: z.boolean().default(false) }),
  ]),
});

export const servicesRequest: z.ZodType<ServicesRequest> = z.object({
  verb: z.enum(['stop', 'start', 'restart']),
  targets: z.array(z.string()),
});

export const jobRequest: z.ZodType<JobRequest> = z.object({
  target: z.string(),
  detach: z.boolean().default(true).describe('If false, it waits a moment for a reader of its events'),
  job: z.discriminatedUnion('kind', [
    z.object({ kind: z.literal('run'), action: z.string(), params: z.record(z.string(), value).default({}) }),
    z.object({ kind: z.literal('exec'), command: z.array(z.string()).min(1), timeout: count }),
  ]),
});

export const hashList = z.object({ hashes: z.array(z.string()) });

export const logQuery = z.object({
  target: z.string().optional(),
  lines: z.coerce.number().int().nonnegative().default(100),
  follow: z.stringbool().default(false),
});

export const shellRequest = z.object({
  target: z.string().min(1),
  command: z.array(z.string()),
  terminal: z.boolean(),
});

export const tokenRequest: z.ZodType<Caller> = z.object({ name, role: z.enum(ROLES) });

export const listenSettings: z.ZodType<ListenSettings> = z.object({
  host: z.string().min(1),
  port,
  tls: z.object({ cert: z.string(), key: z.string() }).optional(),
});

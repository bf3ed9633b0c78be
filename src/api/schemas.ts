// The bodies that the API accepts.
import * as z from 'zod';
import type { Blueprint } from '../model/blueprint.ts';
import { NAME } from '../model/names.ts';
import type {
  DeployRequest,
  DestroyRequest,
  EditRequest,
  JobRequest,
  RollbackRequest,
  ServicesRequest,
} from '../model/requests.ts';

const name = z.string().regex(NAME);
const count = z.int().nonnegative();
const consentFields = {
  approve: z.union([z.literal(true), z.string()]).optional(),
  deleteData: z.boolean().optional(),
};

/** The readers have checked a blueprint in full. This guards what becomes a path or a key in the store. */
const blueprintOutline = z.looseObject({
  name,
  location: z.looseObject({ type: z.string() }),
  applications: z.record(name, z.looseObject({ units: count })),
});

export const destroyRequest: z.ZodType<DestroyRequest> = z.object({ ...consentFields, force: z.boolean().optional() });

export const deployRequest: z.ZodType<DeployRequest> = z.object({
  ...consentFields,
  blueprint: z.custom<Blueprint>((value) => blueprintOutline.safeParse(value).success),
  secrets: z.record(z.string(), z.string()),
  origin: z.string(),
  namedByFile: z.boolean(),
  mapMachines: z.string().optional(),
  prune: z.boolean().optional(),
  takeOver: z.boolean().optional(),
});

export const rollbackRequest: z.ZodType<RollbackRequest> = z.object({
  ...consentFields,
  revision: count.optional(),
  prune: z.boolean().optional(),
});

export const editRequest: z.ZodType<EditRequest> = z.object({
  ...consentFields,
  edit: z.discriminatedUnion('kind', [
    z.object({ kind: z.literal('add-unit'), application: z.string(), count, to: z.array(z.string()) }),
    z.object({ kind: z.literal('scale'), application: z.string(), count }),
    z.object({ kind: z.literal('remove-unit'), units: z.array(z.string()) }),
    z.object({ kind: z.literal('remove-application'), application: z.string() }),
    z.object({ kind: z.literal('remove-machine'), machine: z.string(), force: z.boolean() }),
  ]),
});

export const servicesRequest: z.ZodType<ServicesRequest> = z.object({
  verb: z.enum(['stop', 'start', 'restart']),
  targets: z.array(z.string()),
});

export const jobRequest: z.ZodType<JobRequest> = z.object({
  target: z.string(),
  detach: z.boolean(),
  job: z.discriminatedUnion('kind', [
    z.object({ kind: z.literal('run'), action: z.string(), params: z.record(z.string(), z.json()) }),
    z.object({ kind: z.literal('exec'), command: z.array(z.string()).min(1), timeout: count }),
  ]),
});

export const hashList = z.object({ hashes: z.array(z.string()) });

export const logQuery = z.object({
  target: z.string().optional(),
  lines: z.coerce.number().int().nonnegative().default(100),
  follow: z.stringbool().default(false),
});

// The API's responses, by their names in the OpenAPI document. Handlers are type-checked against these schemas, and
// only that document loads them at run time.
import * as z from 'zod';
import { ROLES } from '../../model/api/access.ts';
import type { Task } from '../../model/api/operation.ts';
import { DEPLOYMENT_STATES, MACHINE_STATES, UNIT_STATES } from '../../model/api/status.ts';
import { ERROR_CODES } from '../../model/errors.ts';
import { blueprint } from './requests.ts';

const text = z.string();
const texts = z.array(text);
const whole = z.int();
const time = z.number().describe('Milliseconds since 1970');
const byName = <T extends z.ZodType>(item: T): z.ZodRecord<z.ZodString, T> => z.record(text, item);
const relation = z.tuple([text, text]);
const outcome = z.enum(['running', 'done', 'failed', 'cancelled']);

const Problem = z.object({
  message: text,
  position: z.object({ file: text, line: whole, column: whole }).optional(),
});
const Failure = z.object({ error: z.object({ code: z.enum(ERROR_CODES), problems: z.array(Problem) }) });
const Caller = z.object({ name: text, role: z.enum(ROLES) });

const Machine = z.object({
  state: z.enum(MACHINE_STATES),
  message: text,
  address: text.optional(),
  instance: text.optional(),
  constraints: text,
  label: text.optional(),
  zone: text.optional(),
  host: text.optional(),
  agent: z.object({ pid: whole }).optional(),
});
const Unit = z.object({
  machine: text,
  slot: whole,
  state: z.enum(UNIT_STATES),
  message: text,
  address: text.optional(),
  ports: byName(whole),
  dir: text.optional(),
  pid: whole.optional(),
  restarts: whole,
  revision: whole,
  metrics: byName(z.number()).optional(),
  leader: z.literal(true).optional(),
  principal: text.optional(),
  version: text.optional(),
});
const head = z.object({
  deployment: text,
  state: z.enum(DEPLOYMENT_STATES),
  message: text.optional(),
  location: text,
  revision: whole,
  relations: z.array(relation),
  counters: z.object({ machines: whole, containers: byName(whole), units: byName(whole) }),
});

const TaskTree: z.ZodType<Task> = z.object({
  name: text,
  state: outcome,
  message: text,
  startedAt: time,
  endedAt: time.optional(),
  output: texts.optional(),
  get children() {
    return z.array(TaskTree).optional();
  },
});
const Operation = z.object({
  id: text,
  deployment: text,
  kind: text,
  summary: text,
  by: text.optional().describe("Who asked. Absent for billet's own doings."),
  state: outcome,
  message: text,
  warnings: texts,
  output: texts.optional(),
  startedAt: time,
  endedAt: time.optional(),
});

const Change = z.union([
  z.object({
    kind: z.enum(['add-machine', 'remove-machine']),
    machine: text,
    constraints: text.optional(),
    zone: text.optional(),
    host: text.optional(),
  }),
  z.object({ kind: z.enum(['add-application', 'update-application', 'remove-application']), application: text }),
  z.object({ kind: z.literal('add-unit'), unit: text, machine: text, slot: whole, why: text }),
  z.object({ kind: z.literal('remove-unit'), unit: text }),
  z.object({ kind: z.enum(['add-relation', 'remove-relation']), endpoints: relation }),
]);
const Started = z.object({ operation: text, changes: z.array(Change), warnings: texts, units: texts.optional() });
const Question = z
  .object({ removals: z.array(Change), token: text })
  .describe('Nothing was changed. To go ahead, send the request again with this token as "approve".');

const event = <Kind extends string, Shape extends z.ZodRawShape>(
  kind: Kind,
  shape: Shape,
): z.ZodObject<{ kind: z.ZodLiteral<Kind> } & Shape> => z.object({ kind: z.literal(kind), ...shape });
const internal = z.unknown().describe("For billet's own clients. Its form may change.");
const Plan = z.object({
  id: text.describe('Send it as "ifPlan", to go ahead only while this plan holds'),
  model: internal,
  plan: z.object({ changes: z.array(Change), warnings: texts }).meta({ additionalProperties: true }),
  diffs: byName(texts).optional(),
  restarts: texts.optional(),
  dropped: byName(
    z.array(z.object({ resource: text, outcome: z.enum(['undone', 'stays']), note: text, units: texts.optional() })),
  ).optional(),
  needsDeleteData: z.literal(true).optional(),
});

export const responses = {
  Problem,
  Failure,
  Caller,
  Machine,
  Unit,
  Task: TaskTree,
  Operation,
  Change,
  Started,
  Question,
  Nothing: z.object({}),
  Texts: texts,
  Controller: z.object({
    pid: whole,
    build: z.object({ version: text, id: text, builtAt: time }),
    url: text.optional().describe('Where it listens on TCP'),
    name: text.optional().describe('On PostgreSQL, its name among the controllers'),
    controllers: z.array(z.object({ name: text, host: text, deployments: texts })).optional(),
  }),
  OpenApi: z.looseObject({ openapi: text }),
  Tokens: z.array(Caller.extend({ createdAt: time })),
  NewToken: Caller.extend({ token: text }),
  ConsoleLink: z.object({ url: text.optional(), code: text }),
  Deployments: z.array(z.object({ name: text, state: z.enum(DEPLOYMENT_STATES) })),
  Status: head.extend({
    machines: byName(Machine.extend({ containers: byName(Machine).optional() })),
    applications: byName(z.object({ units: byName(Unit) })),
  }),
  Locations: z.array(z.looseObject({ type: text })),
  Settings: z.object({
    location: z.looseObject({ type: text }),
    inputs: byName(z.unknown()),
    secrets: texts,
    sources: z.array(
      z.object({ application: text, title: z.unknown().optional(), source: z.looseObject({ name: text }) }),
    ),
  }),
  Application: z.object({
    name: text,
    units: texts,
    protect: z.boolean(),
    actions: byName(
      z.object({
        description: text.optional(),
        params: byName(z.object({ default: z.unknown().optional(), description: text.optional() })),
        schedule: text.optional(),
      }),
    ),
  }),
  UnitDetail: Unit.extend({
    name: text,
    output: texts,
    inspected: z.boolean().describe('False when its agent could not be asked for processes, probes and samples'),
    processes: z.array(z.object({ pid: whole, parent: whole, command: text, main: z.boolean() })),
    probes: z.array(
      z.object({
        name: z.enum(['ready', 'alive']),
        description: text,
        last: z.object({ at: time, passed: z.boolean(), message: text }).optional(),
      }),
    ),
    samples: byName(z.array(z.object({ at: time, value: z.number() }))),
  }),
  LogLines: z.object({ unit: text, text, error: text.optional() }),
  Revisions: z.array(
    z.object({ revision: whole, createdAt: time, current: z.boolean(), good: z.boolean(), changed: texts }),
  ),
  Secret: z.object({ value: text }),
  Reading: z.object({
    blueprint,
    secrets: byName(text),
    origin: text,
    namedByFile: z.boolean(),
    warnings: z.array(Problem),
  }),
  Plan,
  RollbackPlan: Plan.extend({ revision: whole }),
  StartedOrQuestion: z.union([Started, Question]),
  Cancelled: z.object({ released: texts }),
  Operations: z.array(Operation),
  OperationTree: Operation.extend({ tasks: z.array(TaskTree) }),
  OperationEvent: z.union([
    event('task', { task: TaskTree }),
    event('output', { unit: text, stream: z.enum(['stdout', 'stderr']), text }),
    event('end', { operation: Operation }),
    event('closing', {}),
  ]),
  Event: z.union([
    event('reset', {}),
    event('ping', {}),
    event('deployment', { deployment: text, status: head.extend({ applications: texts }).nullable() }),
    event('machine', { deployment: text, machine: text, status: Machine.nullable() }),
    event('unit', { deployment: text, unit: text, status: Unit.nullable() }),
    event('operation', { deployment: text, operation: Operation }),
    event('task', { deployment: text, operation: text, task: TaskTree }),
  ]),
  Findings: z.array(
    z.object({
      kind: text,
      location: text,
      place: text,
      deployment: text.optional(),
      machine: text.optional(),
      message: text,
    }),
  ),
};

export type Responses = typeof responses;

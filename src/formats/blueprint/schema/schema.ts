// The schema of a blueprint. It checks files, and `billet schema` prints it. No key is required here, since an overlay,
// or an application over a recipe, gives only a part.
import * as z from 'zod';
import { NEEDS } from '../../../model/blueprint/blueprint.ts';
import { HOOK_NAMES, MAX_PORT, type Port } from '../../../model/blueprint/workload.ts';
import { MAX_UNITS } from '../../../model/plan/plan.ts';
import { hasTemplate } from '../../template/template.ts';
import { either, keys, scalar } from '../../yaml/check.ts';
import { duration, flag, machineId, name, number, oneOf, readNumber, text, whole } from '../../yaml/scalars.ts';
import { VALUE_TYPES } from './values.ts';

export const units = whole(0, MAX_UNITS);
export const port = scalar(
  `a port from 1 to ${MAX_PORT}`,
  { type: ['integer', 'string'], minimum: 1, maximum: MAX_PORT, pattern: '^\\d+\\+?$' },
  (written): Omit<Port, 'name'> | undefined => {
    const value = readNumber(written.replace(/\+$/, '')) ?? 0;
    if (!Number.isInteger(value) || value < 1 || value > MAX_PORT) return undefined;
    return { port: value, ...(written.endsWith('+') && { orHigher: true }) };
  },
);
/** The value of `shell`. Quotes are refused, since the text is split at spaces and a quote would reach the program. */
export const shell = scalar('a program and its flags, with no quotes', { type: 'string' }, (written) =>
  /["']/.test(written) ? undefined : (written.match(/\S+/g) ?? undefined),
);
export const httpStatus = whole(100, 599, 'a status');
export const failures = whole(1, 1_000_000);
export const restarts = whole(0, 1_000_000);
export const batch = whole(1, MAX_UNITS);
export const onFailure = oneOf(['rollback', 'pause']);
const need = oneOf(NEEDS);
export const command = either('a command, as text or as a list', text, z.array(text));
export const texts = either('text, or a list', text, z.array(text));

export const TEMPLATE_PATTERN = '\\{[{%]';
const template = scalar('a template', { type: 'string', pattern: TEMPLATE_PATTERN }, (written) =>
  hasTemplate(written) ? written : undefined,
);

/** Lets a value also be a template over inputs and options. */
export function computed(schema: z.ZodType): z.ZodType {
  return z.union([schema, template], { error: (issue) => issue.errors[0]?.[0]?.message });
}

function named(schema: z.ZodType): z.ZodType {
  return z.record(name, schema.nullable());
}

const time = computed(duration);
const off = scalar('off', { enum: ['off', false] }, (word) => /^(off|false)$/i.test(word) || undefined);
const variable = z.string().regex(/^[A-Za-z_]\w*$/, 'use letters, digits and "_", and do not start with a digit');
const option = z.string().regex(/^\w[\w.-]*$/, 'use letters, digits, "-", "_" and "."');
const header = z.string().regex(/^[\w!#$%&'*+.^`|~-]+$/, 'a header has no spaces or colons in its name');
const declaration = { type: oneOf(VALUE_TYPES), default: z.unknown(), description: text };

const probe = {
  port: text.describe('The name of the port that accepts connections, or that `http` asks.'),
  http: text.describe('A path that answers 2xx or 3xx.'),
  headers: z.record(header, text.nullable()),
  status: either('a status, or a list', computed(httpStatus), z.array(computed(httpStatus))),
  log: text.describe('A regular expression that appears in the output, or in `file`.'),
  file: text,
  command,
};

const service = keys({
  start: command.describe('May stay in the foreground, or launch a daemon and return.'),
  detaches: computed(flag).describe('The start command returns, and the service is not ready before that.'),
  stop: command.describe('Default: TERM to all its processes, then KILL.'),
  'stop-timeout': time,
  reload: command.describe('Run for `notify: reload`.'),
  cwd: text,
  ready: keys({ ...probe, timeout: time }).describe('How to tell that it has started.'),
  alive: keys({ ...probe, every: time, failures: computed(failures) }).describe('How to tell that it still works.'),
  locator: either(
    'auto, none, or a mapping with pidfile, port, match or command',
    oneOf(['auto', 'none']),
    keys({ pidfile: text, port: text, match: text, command }),
  ).describe('Which process is the service.'),
  restart: keys({ max: computed(restarts), window: time }),
});

const hook = either('a command, or a mapping with "run"', text, z.array(text), keys({ run: command, timeout: time }));
const params = named(keys({ default: z.unknown(), description: text }));
const env = z.record(variable, text.nullable());
const action = keys({ run: command, description: text, params, env, timeout: time, schedule: text });

function applicationKeys(resource: z.ZodType): Record<string, z.ZodType> {
  return {
    description: text,
    recipe: text.describe('A built-in recipe, or ./a/directory that holds recipe.yaml.'),
    units: computed(units).describe('Default: the length of `to`, else 1.'),
    to: either('a placement, or a list', text, z.array(z.unknown())).describe('For each slot: 0, new, db/1, lxd:0.'),
    constraints: text.describe('For the machines made for its units: cores=2 mem=4G.'),
    protect: computed(flag).describe('Nothing removes its units without --delete-data.'),
    options: z.record(option, z.unknown()).describe('Values for templates.'),
    env: env.describe('Variables for commands.'),
    shell: computed(shell).describe('What runs its commands that are written as text, as in "bash -e". Default: sh.'),
    user: text.describe("Owns the unit's directory and runs its service."),
    ports: named(computed(port)).describe(
      "Named ports. The first is the service's own. 8080+ is the first free one from 8080.",
    ),
    expose: texts.describe('The ports to open to the outside in a cloud.'),
    needs: named(need).describe('Named ends of relations.'),
    exports: named(either('a value, or a mapping with "command"', text, z.array(z.unknown()), keys({ command }))),
    resources: z.array(resource).describe('What to converge. The first key of each gives its type and title.'),
    manifest: text.describe('A Puppet manifest to converge as well.'),
    modulepath: texts,
    'hiera-config': text.describe("The manifest's hiera.yaml. Its whole directory goes to the machine."),
    repair: either('off, or a mapping with "every"', off, keys({ every: time })).describe(
      'How often to converge again, to fix drift.',
    ),
    service: service.describe('The process to keep running.'),
    hooks: keys(Object.fromEntries(HOOK_NAMES.map((each) => [each, hook]))),
    actions: named(either('a command, or a mapping with "run"', text, z.array(text), action)),
    metrics: named(
      keys({ command, url: text, json: text.describe('Where the number is in JSON: a.b.0'), every: time }),
    ),
    rollout: keys({
      batch: computed(batch),
      'drain-timeout': time,
      after: texts,
      'on-failure': computed(onFailure),
    }).describe('How a change goes from unit to unit.'),
    heal: either('off, or a mapping with "after"', off, keys({ after: time })).describe(
      'Replace a unit that stays failed or lost.',
    ),
    scale: keys({
      min: computed(units),
      max: computed(units),
      metric: text,
      above: computed(number),
      below: computed(number),
      cooldown: time,
    }).describe('Add and remove units by the mean of a metric.'),
  };
}

export function recipeSchema(): z.ZodType {
  return keys({ ...applicationKeys(z.unknown()), options: z.record(option, keys(declaration).nullable()) });
}

/**
 * The schema of a whole blueprint. Resources and the location are left open, since readers check each against its own
 * type. `json` describes those two to an editor.
 */
export function blueprintSchema(
  locationTypes: string[],
  json: { resource?: z.GlobalMeta; location?: z.GlobalMeta } = {},
): z.ZodType {
  const resource = z.unknown().meta({ ...json.resource });
  const location = z.looseObject({ type: computed(oneOf(locationTypes)).optional() }).meta({ ...json.location });
  const input = keys({
    ...declaration,
    secret: flag,
    generate: flag.describe('Make up a secret of letters and digits, once.'),
    env: text.describe('An environment variable to take the value from.'),
  });
  return keys({
    name: text.describe("The deployment's name. Default: the file's name."),
    description: text,
    location: either('a location such as local, or a mapping', text, location).describe('Where machines come from.'),
    inputs: named(input).describe('Values given with --input NAME=VALUE.'),
    machines: z.record(machineId, keys({ constraints: text }).nullable()),
    applications: named(
      keys({
        ...applicationKeys(resource),
        charm: text.describe('A Juju charm, in place of a recipe.'),
        bindings: z.record(z.string(), text.nullable()).describe("A charm's network spaces."),
      }),
    ),
    relations: z.array(z.unknown()).describe('Pairs such as [lb:backends, web:http].'),
  });
}

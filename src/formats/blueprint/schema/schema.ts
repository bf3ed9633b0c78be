// The schema of a blueprint. It checks files, and `billet schema` prints it. No key is required here, since an overlay,
// or an application over a recipe, gives only a part.
import * as z from 'zod/mini';
import { NEEDS } from '../../../model/blueprint/blueprint.ts';
import { HOOK_NAMES, MAX_PORT, type Port } from '../../../model/blueprint/workload.ts';
import { MAX_UNITS } from '../../../model/plan/plan.ts';
import { hasTemplate } from '../../template/template.ts';
import { described, either, keys, scalar } from '../../yaml/check.ts';
import {
  duration,
  durationOrZero,
  flag,
  machineId,
  name,
  number,
  oneOf,
  readNumber,
  text,
  whole,
} from '../../yaml/scalars.ts';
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
export function computed(schema: z.ZodMiniType): z.ZodMiniType {
  return z.union([schema, template], { error: (issue) => issue.errors[0]?.[0]?.message });
}

function named(schema: z.ZodMiniType): z.ZodMiniType {
  return z.record(name, z.nullable(schema));
}

const time = computed(duration);
const off = scalar('off', { enum: ['off', false] }, (word) => /^(off|false)$/i.test(word) || undefined);
const variable = z
  .string()
  .check(z.regex(/^[A-Za-z_]\w*$/, 'use letters, digits and "_", and do not start with a digit'));
const option = z.string().check(z.regex(/^\w[\w.-]*$/, 'use letters, digits, "-", "_" and "."'));
const header = z.string().check(z.regex(/^[\w!#$%&'*+.^`|~-]+$/, 'a header has no spaces or colons in its name'));
const declaration = { type: oneOf(VALUE_TYPES), default: z.unknown(), description: text };

const probe = {
  port: described(text, 'The name of the port that accepts connections, or that `http` asks.'),
  http: described(text, 'A path that answers 2xx or 3xx.'),
  headers: z.record(header, z.nullable(text)),
  status: either('a status, or a list', computed(httpStatus), z.array(computed(httpStatus))),
  log: described(text, 'A regular expression that appears in the output, or in `file`.'),
  file: text,
  command,
};

const hook = either('a command, or a mapping with "run"', text, z.array(text), keys({ run: command, timeout: time }));

const service = keys({
  start: described(command, 'May stay in the foreground, or launch a daemon and return.'),
  detaches: described(computed(flag), 'The start command returns, and the service is not ready before that.'),
  stop: described(command, 'Default: TERM to all its processes, then KILL.'),
  'stop-timeout': time,
  reload: described(command, 'Run for `notify: reload`.'),
  check: described(hook, 'Must pass on the new files before the service is touched, or they go back.'),
  cwd: text,
  ready: described(keys({ ...probe, timeout: time }), 'How to tell that it has started.'),
  alive: described(keys({ ...probe, every: time, failures: computed(failures) }), 'How to tell that it still works.'),
  locator: described(
    either(
      'auto, none, or a mapping with pidfile, port, match or command',
      oneOf(['auto', 'none']),
      keys({ pidfile: text, port: text, match: text, command }),
    ),
    'Which process is the service.',
  ),
  restart: keys({ max: computed(restarts), window: time }),
});

const params = named(keys({ default: z.unknown(), description: text }));
const env = z.record(variable, z.nullable(text));
const action = keys({ run: command, description: text, params, env, timeout: time, schedule: text });

function applicationKeys(resource: z.ZodMiniType): Record<string, z.ZodMiniType> {
  return {
    description: text,
    recipe: described(text, 'A built-in recipe, or ./a/directory that holds recipe.yaml.'),
    units: described(computed(units), 'Default: the length of `to`, else 1.'),
    to: described(either('a placement, or a list', text, z.array(z.unknown())), 'For each slot: 0, new, db/1, lxd:0.'),
    constraints: described(text, 'For the machines made for its units: cores=2 mem=4G.'),
    protect: described(computed(flag), 'Nothing removes its units without --delete-data.'),
    options: described(z.record(option, z.unknown()), 'Values for templates.'),
    env: described(env, 'Variables for commands.'),
    shell: described(computed(shell), 'What runs its commands that are written as text, as in "bash -e". Default: sh.'),
    user: described(text, "Owns the unit's directory and runs its service."),
    ports: described(
      named(computed(port)),
      "Named ports. The first is the service's own. 8080+ is the first free one from 8080.",
    ),
    expose: described(texts, 'The ports to open to the outside in a cloud.'),
    needs: described(named(need), 'Named ends of relations.'),
    exports: named(either('a value, or a mapping with "command"', text, z.array(z.unknown()), keys({ command }))),
    resources: described(z.array(resource), 'What to converge. The first key of each gives its type and title.'),
    manifest: described(text, 'A Puppet manifest to converge as well.'),
    modulepath: texts,
    'hiera-config': described(text, "The manifest's hiera.yaml. Its whole directory goes to the machine."),
    repair: described(
      either('off, or a mapping with "every"', off, keys({ every: time })),
      'How often to converge again, to fix drift.',
    ),
    service: described(service, 'The process to keep running.'),
    hooks: keys(Object.fromEntries(HOOK_NAMES.map((each) => [each, hook]))),
    actions: named(either('a command, or a mapping with "run"', text, z.array(text), action)),
    metrics: named(
      keys({ command, url: text, json: described(text, 'Where the number is in JSON: a.b.0'), every: time }),
    ),
    rollout: described(
      keys({
        batch: computed(batch),
        canary: computed(batch),
        'stable-for': computed(durationOrZero),
        'drain-timeout': time,
        after: texts,
        'on-failure': computed(onFailure),
      }),
      'How a change goes from unit to unit.',
    ),
    heal: described(
      either('off, or a mapping with "after"', off, keys({ after: time })),
      'Replace a unit that stays failed or lost.',
    ),
    scale: described(
      keys({
        min: computed(units),
        max: computed(units),
        metric: text,
        above: computed(number),
        below: computed(number),
        cooldown: time,
      }),
      'Add and remove units by the mean of a metric.',
    ),
  };
}

export function recipeSchema(): z.ZodMiniType {
  return keys({ ...applicationKeys(z.unknown()), options: z.record(option, z.nullable(keys(declaration))) });
}

/**
 * The schema of a whole blueprint. Resources and the location are left open, since readers check each against its own
 * type. `json` describes those two to an editor.
 */
export function blueprintSchema(
  locationTypes: string[],
  json: { resource?: z.core.GlobalMeta; location?: z.core.GlobalMeta } = {},
): z.ZodMiniType {
  const resource = z.unknown().register(z.globalRegistry, { ...json.resource });
  const location = z
    .looseObject({ type: z.optional(computed(oneOf(locationTypes))) })
    .register(z.globalRegistry, { ...json.location });
  const input = keys({
    ...declaration,
    secret: flag,
    generate: described(flag, 'Make up a secret of letters and digits, once.'),
    env: described(text, 'An environment variable to take the value from.'),
  });
  return keys({
    name: described(text, "The deployment's name. Default: the file's name."),
    description: text,
    location: described(either('a location such as local, or a mapping', text, location), 'Where machines come from.'),
    inputs: described(named(input), 'Values given with --input NAME=VALUE.'),
    machines: z.record(machineId, z.nullable(keys({ constraints: text }))),
    applications: named(
      keys({
        ...applicationKeys(resource),
        charm: described(text, 'A Juju charm, in place of a recipe.'),
        bindings: described(z.record(z.string(), z.nullable(text)), "A charm's network spaces."),
      }),
    ),
    relations: described(z.array(z.unknown()), 'Pairs such as [lb:backends, web:http].'),
  });
}

import {
  type Application,
  type CharmDefinition,
  type NativeDefinition,
  NEEDS,
} from '../../../model/blueprint/blueprint.ts';
import type { StoredSource } from '../../../model/blueprint/source.ts';
import type { Ports } from '../../../model/blueprint/workload.ts';
import type { Value } from '../../../model/value.ts';
import { type Declared, readConstraints, readPlacements } from '../../common/placements.ts';
import type { Files } from '../../files/files.ts';
import { charmName } from '../../juju/charm-name.ts';
import { type Problems, quote } from '../../problems/problems.ts';
import { type Entry, entriesOf, entryOf, get, itemsOf, mapEntries, type Node, textOf } from '../../yaml/node.ts';
import { flag } from '../../yaml/scalars.ts';
import { port, units as unitCount } from '../schema/schema.ts';
import { type Binding, Scope } from '../templates/scope.ts';
import { portName } from '../workload/service.ts';
import { readWorkload } from '../workload/workload.ts';
import { readOptions } from './options.ts';
import { readPolicies } from './policies.ts';
import type { Recipes } from './recipes.ts';

interface Context {
  inputs: Map<string, Binding>;
  applications: ReadonlySet<string>;
  storedSources: StoredSource[];
  recipes: Recipes;
  files: Files;
  problems: Problems;
}

export interface NativeDeclared extends Declared {
  /** The application's mapping, with its recipe merged in. */
  body: Node;
  scope: Scope;
  /** The recipe or some keys could not be read, so a port or a need may be missing for that reason. */
  isPartial: boolean;
}

const CHARM_KEYS = [
  'charm',
  'bindings',
  'expose',
  'options',
  'description',
  'units',
  'to',
  'constraints',
  'protect',
  'rollout',
  'heal',
];

function readPorts(body: Node, scope: Scope): Ports {
  const ports: Ports = [];
  for (const { name, value } of entriesOf(get(body, 'ports'))) {
    const claim = scope.staticValue(value, name, port);
    if (claim === undefined) continue;
    const twin = ports.find((other) => other.port === claim.port && !other.orHigher && !claim.orHigher);
    if (twin) scope.problems.add(value, `port ${claim.port} is already named ${quote(twin.name)}; choose another`);
    else ports.push({ name, ...claim });
  }
  return ports;
}

function nativeDefinition(
  body: Node,
  options: Record<string, Value>,
  scope: Scope,
  context: Context,
): NativeDefinition {
  const bindings = entryOf(body, 'bindings');
  if (bindings) scope.problems.add(bindings.key, '"bindings" goes only with "charm"');
  const workload = readWorkload(body, scope, context.files);
  const inputs: NativeDefinition['inputs'] = {};
  const secrets: NativeDefinition['secrets'] = {};
  for (const [name, { value, secret }] of context.inputs) {
    if (!scope.lateInputs.has(name)) continue;
    if (value !== undefined) inputs[name] = value;
    if (secret) secrets[name] = 0;
  }
  return {
    kind: 'native',
    inputs,
    secrets,
    options,
    ports: readPorts(body, scope),
    expose: itemsOf(scope.resolveStatic(get(body, 'expose'), 'expose')).map((item) => portName(item, scope)),
    needs: mapEntries(get(body, 'needs'), ({ value }) => NEEDS.find((need) => need === textOf(value)) ?? 'required'),
    // The round trip through JSON makes the workload the same now as when it comes back from the store.
    workload: JSON.parse(JSON.stringify(workload)),
  };
}

function charmDefinition(body: Node, options: Record<string, Value>, scope: Scope): CharmDefinition {
  for (const { name, key } of entriesOf(body)) {
    if (CHARM_KEYS.includes(name) || scope.problems.has(key)) continue;
    scope.problems.add(key, `${quote(name)} cannot go with "charm"; remove one of them`);
  }
  scope.resolveStatic(get(body, 'options'), 'options');
  return {
    kind: 'charm',
    charm: charmName(textOf(get(body, 'charm')) ?? ''),
    options: Object.fromEntries(Object.entries(options).filter(([, value]) => value !== null)),
    bindings: mapEntries(get(body, 'bindings'), ({ value }) => textOf(value)),
    ...(scope.setting(body, 'expose', flag) && { expose: true }),
  };
}

export function readApplication(entry: Entry, context: Context): NativeDeclared {
  const { problems } = context;
  const expanded = context.recipes.expand(entry.value);
  const body = expanded?.body ?? entry.value;
  const scope = new Scope(context.inputs, body, problems);
  scope.stored = { application: entry.name, sources: context.storedSources };
  const application: Application = {
    units: 1,
    to: [],
    constraints: '',
    protect: false,
    definition: { kind: 'charm', charm: '', options: {}, bindings: {} },
  };
  // Reading stops if the recipe failed, since each name from the recipe would be one more error.
  if (!expanded) return { entry, application, places: [], uncounted: true, body, scope, isPartial: true };

  const options = readOptions(entry, expanded, scope);
  application.definition = get(body, 'charm')
    ? charmDefinition(body, options, scope)
    : nativeDefinition(body, options, scope, context);
  application.constraints = readConstraints(scope.resolveStatic(get(body, 'constraints'), 'constraints'), problems);
  application.protect = scope.setting(body, 'protect', flag) ?? false;

  const policies = readPolicies(body, scope);
  Object.assign(application, policies);

  const placements = scope.resolveStatic(get(body, 'to'), 'to');
  const [only, ...others] = itemsOf(placements);
  const isAll = textOf(only) === 'all' && others.length === 0 && !context.applications.has('all');
  const { to, places } = readPlacements(isAll ? undefined : placements, context.applications, problems);
  const count = get(body, 'units');
  const units = scope.staticValue(count, 'units', unitCount);
  if (isAll && get(entry.value, 'units')) {
    problems.add(count, '"units" cannot go with "to: all", which puts one unit on every host; remove it');
  }
  application.to = isAll ? 'all' : to;
  const { min = 1, max = Number.POSITIVE_INFINITY } = policies.scale ?? {};
  application.units = isAll ? 0 : (units ?? Math.max(to.length, min));
  if (policies.scale && (isAll || application.units < min || application.units > max)) {
    const fault = isAll
      ? 'cannot go with "to: all"'
      : `keeps ${min} to ${max} units, so it cannot start with ${application.units}`;
    problems.add(count ?? get(body, 'scale'), `"scale" ${fault}`);
  }
  const uncounted = count ? units === undefined : get(body, 'to') !== undefined && !placements;
  return { entry, application, places, uncounted, body, scope, isPartial: problems.within(body) };
}

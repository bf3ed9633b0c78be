// Reads a charm's metadata.yaml, config.yaml and actions.yaml, or its charmcraft.yaml for all three.
import { join } from 'node:path';
import type { Charm, Endpoint, ParamSchema } from '../../../model/blueprint/charm.ts';
import { BilletError } from '../../../model/errors.ts';
import type { Value } from '../../../model/value.ts';
import { type Files, readYaml } from '../../files/files.ts';
import { type Problems, quote } from '../../problems/problems.ts';
import { entriesOf, get, mapEntries, type Node, namesOf, type Place, textOf, toValue } from '../../yaml/node.ts';
import { readFlag } from '../../yaml/scalars.ts';
import { openCharm } from './find.ts';
import { type OptionType, readDeclarations } from './options.ts';

export interface Metadata {
  charm: Omit<Charm, 'resources'>;
  optionTypes: Record<string, OptionType>;
  /** The file name of each file resource, by the resource's name. */
  filenames: Record<string, string>;
  /** The most relations that each endpoint takes. */
  limits: Record<string, number>;
  storage: string[];
}

const ROLES = ['provides', 'requires', 'peers'] as const;
/** Names of endpoints, actions and resources must match this, since they become parts of paths. */
const SAFE_NAME = /^\w[\w.-]*$/;

/** The dispatch script for an unpacked charm. As in a packed charm, its libraries are in `venv`. */
const DISPATCH = `#!/bin/sh
PYTHONPATH="$JUJU_CHARM_DIR/lib:$JUJU_CHARM_DIR/venv" exec python3 ./src/charm.py
`;

export function readMetadata(path: string, outside: Files, problems: Problems): Metadata {
  const files = openCharm(path, outside);
  const has = (name: string): boolean => files.kindOf(join(path, name)) !== undefined;
  const read = (name: string): Node | undefined =>
    has(name) ? readYaml(files, join(path, name), problems)[0] : undefined;
  const refuse = (why: string): never => {
    throw new BilletError('invalid', `cannot use the charm ${path}: ${why}`);
  };

  const additions: Record<string, string> = {};
  // A packed charm has a manifest, and its charmcraft.yaml is only a record of how it was made.
  const craft = has('manifest.yaml') ? undefined : read('charmcraft.yaml');
  const readOrAdd = (name: string, section: Node | undefined): Node | undefined => {
    if (has(name) || !section) return read(name);
    additions[name] = JSON.stringify(toValue(section));
    return section;
  };
  const metadata =
    readOrAdd('metadata.yaml', get(craft, 'name') && craft) ?? refuse('it has no metadata.yaml at its top level');
  // Unknown keys are ignored, so a key in capitals would silently lose its section.
  for (const { name, key } of entriesOf(metadata)) {
    if (name !== name.toLowerCase() && /^(provides|requires|peers|subordinate|resources)$/i.test(name))
      problems.add(key, `unknown key ${quote(name)}; did you mean ${quote(name.toLowerCase())}?`);
  }
  if (get(metadata, 'containers')) refuse('it is for Kubernetes, and billet deploys onto machines only');
  if (!has('dispatch') && !has('hooks')) {
    if (has('layer.yaml') || has('src/layer.yaml'))
      refuse('it is the source of a reactive charm; build it with "charmcraft pack"');
    if (has('src/charm.py')) additions.dispatch = DISPATCH;
  }

  const { endpoints, limits } = readEndpoints(metadata, problems);
  const flag = get(metadata, 'subordinate');
  const subordinate = readFlag(textOf(flag) ?? '') ?? false;
  if (subordinate && !Object.values(endpoints).some(({ role, container }) => role === 'requires' && container))
    problems.add(flag, 'a subordinate needs an endpoint under "requires" with "scope: container"');
  const options = readDeclarations(get(readOrAdd('config.yaml', get(craft, 'config')), 'options'), problems);
  const actions = readActions(readOrAdd('actions.yaml', get(craft, 'actions')), problems);
  return {
    charm: { source: outside.source(path), additions, subordinate, endpoints, defaults: options.defaults, actions },
    optionTypes: options.types,
    filenames: readFilenames(get(metadata, 'resources'), problems),
    limits,
    storage: namesOf(get(metadata, 'storage')),
  };
}

function isSafe(name: string, place: Place, problems: Problems): boolean {
  if (!SAFE_NAME.test(name)) problems.add(place, `cannot use the name ${quote(name)}: use letters, digits and "-"`);
  return SAFE_NAME.test(name);
}

function readEndpoints(
  metadata: Node,
  problems: Problems,
): { endpoints: Record<string, Endpoint>; limits: Record<string, number> } {
  const endpoints = new Map<string, Endpoint>();
  const limits = new Map<string, number>();
  for (const role of ROLES) {
    for (const { name, key, value } of entriesOf(get(metadata, role))) {
      const protocol = textOf(value) ?? textOf(get(value, 'interface'));
      const limit = Number(textOf(get(value, 'limit')));
      if (limit > 0) limits.set(name, limit);
      if (!protocol) problems.add(key, `the endpoint ${quote(name)} has no "interface"`);
      else if (endpoints.has(name)) problems.add(key, `there is another endpoint named ${quote(name)}; rename one`);
      else if (isSafe(name, key, problems))
        endpoints.set(name, { role, interface: protocol, container: textOf(get(value, 'scope')) === 'container' });
    }
  }
  return { endpoints: Object.fromEntries(endpoints), limits: Object.fromEntries(limits) };
}

function readActions(section: Node | undefined, problems: Problems): Record<string, ParamSchema> {
  const plain = (node: Node | undefined): Value | undefined => node && toValue(node);
  return mapEntries(section, ({ name, key, value }) => {
    if (!isSafe(name, key, problems)) return undefined;
    const required = plain(get(value, 'required'));
    return {
      description: textOf(get(value, 'description'))?.trim() ?? '',
      properties: mapEntries(get(value, 'params'), (param) =>
        param.value.kind === 'mapping' ? (toValue(param.value) as ParamSchema) : {},
      ),
      required: Array.isArray(required) ? required.map(String) : [],
      additionalProperties: plain(get(value, 'additionalProperties')) !== false,
    };
  });
}

function readFilenames(section: Node | undefined, problems: Problems): Record<string, string> {
  return mapEntries(section, ({ name, key, value }) => {
    if ((textOf(get(value, 'type')) ?? 'file') !== 'file') return undefined;
    const filename = textOf(get(value, 'filename')) ?? name;
    if (!/^\.{0,2}$|\//.test(filename)) return isSafe(name, key, problems) ? filename : undefined;
    return problems.add(get(value, 'filename') ?? key, `${quote(filename)} must be a file's name, with no directory`);
  });
}

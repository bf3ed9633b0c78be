import { dirname, join, resolve } from 'node:path';
import { globOf } from '../../../system/ruby/glob.ts';
import { fail, locate, refuse } from '../errors.ts';
import { kindOfPath, namesIn, readSource } from '../modules/files.ts';
import { parseData } from '../values/deserialize.ts';
import { display } from '../values/display.ts';
import { flatten, Hash, type Val } from '../values/value.ts';

const LOCATIONS = ['path', 'paths', 'glob', 'globs', 'mapped_paths'];
const BACKENDS = ['data_hash', 'lookup_key', 'data_dig', 'hiera3_backend'];

export interface Level {
  /** The directory of the hiera.yaml. */
  root: string;
  datadir: string;
  format: 'yaml' | 'json';
  /** The level's location key: path, paths, glob, globs or mapped_paths. */
  kind: string;
  locations: string[];
}

export interface Config {
  hierarchy: Level[];
  /** The levels of a module that are searched only if no other level has the key. */
  defaultHierarchy: Level[];
}

export function readConfig(path: string): Config {
  const source = readSource(path);
  try {
    const config = parseData(source, 'yaml');
    if (!(config instanceof Hash) || config.get('version') !== 5n)
      refuse('Hiera before version 5', 'convert this file, and put "version: 5" in it');
    checkKeys(config, ['version', 'defaults', 'hierarchy', 'default_hierarchy', 'plan_hierarchy'], 'hiera.yaml');
    const defaults = checkKeys(config.get('defaults') ?? new Hash(), ['datadir', 'options', ...BACKENDS], 'defaults');
    const levels = (list: Val): Level[] =>
      flatten(list).map((level) => readLevel(level, defaults, dirname(resolve(path))));
    return {
      hierarchy: levels(config.get('hierarchy') ?? Hash.of({ name: 'Common', path: 'common.yaml' })),
      defaultHierarchy: levels(config.get('default_hierarchy') ?? []),
    };
  } catch (error) {
    throw locate(error, { source, offset: 0 });
  }
}

function checkKeys(value: Val, known: string[], what: string): Hash {
  if (!(value instanceof Hash)) return fail(`${what} must be a mapping`);
  const unknown = value.keys().find((key) => !known.includes(key as string));
  return unknown === undefined
    ? value
    : fail(`${what} has the unknown key "${display(unknown)}"; it takes ${known.join(', ')}`);
}

function readLevel(value: Val, defaults: Hash, root: string): Level {
  const level = checkKeys(
    value,
    ['name', 'datadir', 'options', 'uri', 'uris', ...LOCATIONS, ...BACKENDS],
    'a level of the hierarchy',
  );
  const name = display(level.get('name') ?? '');
  const [backend = 'yaml_data'] = [level, defaults].flatMap((from) => BACKENDS.flatMap((key) => from.get(key) ?? []));
  if (backend !== 'yaml_data' && backend !== 'json_data')
    refuse(`the Hiera backend ${display(backend)}, of the level "${name}"`, 'use yaml_data or json_data');
  const [kind, another] = LOCATIONS.filter((key) => level.has(key));
  if (!kind || another) fail(`the level "${name}" needs exactly one of ${LOCATIONS.join(', ')}`);
  const locations = flatten(level.get(kind) as Val).map(display);
  if (kind === 'mapped_paths' && locations.length !== 3)
    fail(`mapped_paths of the level "${name}" takes a variable, a name and a path`);
  const datadir = display(level.get('datadir') ?? defaults.get('datadir') ?? 'data');
  return { root, datadir, format: backend === 'json_data' ? 'json' : 'yaml', kind, locations };
}

/** The files that an absolute pattern with `*`, `**`, `?`, `[…]` and `{a,b}` matches, in Ruby's order. */
export function expandGlob(pattern: string): string[] {
  const [, before, choices, after] = /^(.*?)\{([^{}]*)\}(.*)$/s.exec(pattern) ?? [];
  if (choices !== undefined) return choices.split(',').flatMap((choice) => expandGlob(`${before}${choice}${after}`));
  const walk = (path: string, [segment, ...rest]: string[]): string[] => {
    if (segment === undefined) return kindOfPath(path) === 'file' ? [path] : [];
    if (!/[*?[]/.test(segment)) return walk(join(path, segment), rest);
    const glob = globOf(segment);
    const found = namesIn(path)
      .filter((name) => glob.test(name))
      .map((name) => join(path, name));
    if (segment !== '**' || rest.length === 0) return found.flatMap((each) => walk(each, rest));
    return [...walk(path, rest), ...found.flatMap((each) => walk(each, [segment, ...rest]))].sort();
  };
  return walk('/', pattern.split('/'));
}

// Functions that read facts and files, or read and write JSON and YAML.

import { join } from 'node:path';
import { isBilletError } from '../../../../model/errors.ts';
import { fail, PuppetError, refuse } from '../../errors.ts';
import type { BuiltIn, Call } from '../../evaluate/scope.ts';
import { checkLimit } from '../../limits.ts';
import { kindOfPath, readSource } from '../../modules/files.ts';
import { Source } from '../../syntax/source.ts';
import { parseData } from '../../values/deserialize.ts';
import { digVariable } from '../../values/dig.ts';
import { display } from '../../values/display.ts';
import { toJson, toYaml } from '../../values/serialize.ts';
import { Hash, type Val } from '../../values/value.ts';
import { fqdnRand, seededRand } from '../core/digests.ts';
import { type Functions, pure, scoped } from '../define.ts';

/** Makes a function that parses data, and returns its optional default if the data cannot be read. */
const reader = (format: 'json' | 'yaml', open: (argument: string, name: string) => Source): BuiltIn =>
  scoped('String $source, *$default', ({ name }: Call, argument: string, [fallback]: Val[]) => {
    try {
      return parseData(open(argument, name), format);
    } catch (error) {
      if (fallback === undefined || !(error instanceof PuppetError || isBilletError(error))) throw error;
      return fallback;
    }
  });

const ofText = (text: string, name: string): Source => new Source(`${name}()`, text);
const ofFile = (path: string): Source =>
  /^https?:/.test(path)
    ? refuse('loading data from a URL', 'compiling uses no network; give a path')
    : readSource(path);

function directoryOf({ scope }: Call, module: string): string {
  return scope.compiler.modules.directoryOf(module) ?? fail(`cannot find the module ${module} in the module path`);
}

function hasInterfaceWith({ scope }: Call, kind: string, value: string | null): boolean {
  const { facts } = scope.compiler.globals;
  const names = display(facts.get('interfaces') ?? '').split(',');
  return value === null ? names.includes(kind) : names.some((name) => facts.get(`${kind}_${name}`) === value);
}

const ALPHANUMERIC = '0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz';

export const DATA: Functions = {
  fact: scoped(
    'String $name',
    ({ scope }: Call, name: string) => digVariable(name, (first) => scope.compiler.globals.facts.get(first)) ?? null,
  ),
  fqdn_rand_string: scoped(
    'Variant[Integer[1], Pattern[/\\A\\d+\\z/]] $length, Optional[String] $characters = undef, *$seeds',
    (call: Call, length: Val, characters: string | null, seeds: Val[]) => {
      const pool = [...(characters || ALPHANUMERIC)];
      checkLimit('iterations', Number(length));
      const pick = (index: number): bigint =>
        fqdnRand(call, BigInt(pool.length), [...seeds.map(display), index + 1].join(':'), false);
      return Array.from({ length: Number(length) }, (_, index) => pool[Number(pick(index))]).join('');
    },
  ),
  fqdn_rotate: scoped(
    'Variant[Array, String] $items, *$seeds',
    ({ scope }: Call, source: Val[] | string, seeds: Val[]) => {
      const items = [...source];
      const seed = [scope.compiler.globals.facts.get('fqdn') ?? null, ...seeds].map(display).join(':');
      const offset = items.length > 1 ? Number(seededRand(items.length, seeds.length > 0 ? seed : `${seed}:`)) : 0;
      const rotated = [...items.slice(offset), ...items.slice(0, offset)];
      return typeof source === 'string' ? rotated.join('') : rotated;
    },
  ),
  get_module_path: scoped('String $module', directoryOf),
  has_interface_with: scoped('String $kind, Optional[String] $value = undef', hasInterfaceWith),
  has_ip_address: scoped('String $address', (call: Call, address: string) =>
    hasInterfaceWith(call, 'ipaddress', address),
  ),
  has_ip_network: scoped('String $network', (call: Call, network: string) =>
    hasInterfaceWith(call, 'network', network),
  ),
  load_module_metadata: scoped(
    'String $module, Boolean $allow_missing = false',
    (call: Call, module: string, optional: boolean) => {
      const path = join(directoryOf(call, module), 'metadata.json');
      return optional && !kindOfPath(path) ? new Hash() : parseData(readSource(path), 'json');
    },
  ),
  loadjson: reader('json', ofFile),
  loadyaml: reader('yaml', ofFile),
  parsejson: reader('json', ofText),
  parseyaml: reader('yaml', ofText),
  seeded_rand: pure('Integer[1, 4294967296] $max, String $seed', (max: bigint, seed: string) =>
    seededRand(Number(max), seed),
  ),
  to_json: pure('$data', (data: Val) => toJson(data)),
  to_json_pretty: pure(
    'Variant[Hash, Array] $data, Optional[Boolean] $skip_undef = false',
    (data: Hash | Val[], skip: Val) => {
      const isKept = (value: Val): boolean => !skip || value !== null;
      const kept = Array.isArray(data)
        ? data.filter(isKept)
        : new Hash(data.entries().filter(([, value]) => isKept(value)));
      return `${toJson(kept, '')}\n`;
    },
  ),
  to_yaml: pure('$data', toYaml),
};

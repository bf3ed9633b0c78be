// Parses a hook command's arguments as Juju does, runs the command, and prints its result.
import { parseArgs } from 'node:util';
import { isBilletError, messageOf } from '../../../../model/errors.ts';
import { own } from '../../../../model/value.ts';
import type { HookContext } from '../context.ts';
import { ACTION_COMMANDS } from './actions.ts';
import { type Call, fail, type HookCommand, misuse, toYaml } from './call.ts';
import { NETWORK_COMMANDS } from './network.ts';
import { RELATION_COMMANDS } from './relations.ts';
import { SECRET_COMMANDS } from './secrets.ts';
import { UNIT_COMMANDS } from './unit.ts';

export interface Outcome {
  status: number;
  stdout: string | Buffer;
  stderr: string;
}

const COMMANDS: Record<string, HookCommand> = {
  ...UNIT_COMMANDS,
  ...RELATION_COMMANDS,
  ...NETWORK_COMMANDS,
  ...ACTION_COMMANDS,
  ...SECRET_COMMANDS,
};

/**
 * Commands that exist but fail, with the reason. `function-get` and the like must not exist at all, because libraries
 * prefer them to `action-get`.
 */
const UNSUPPORTED: Record<string, string> = {
  'storage-add': 'it attaches no volumes',
  'storage-get': 'it attaches no volumes',
  'credential-get': 'it gives charms no credentials',
  'juju-reboot': 'it reboots no machines',
  'add-metric': 'Juju has dropped it too',
  'payload-register': 'it keeps no payloads',
  'payload-unregister': 'it keeps no payloads',
  'payload-status-set': 'it keeps no payloads',
};

export const COMMAND_NAMES = [...Object.keys(COMMANDS), ...Object.keys(UNSUPPORTED)];

const COMMON_FLAGS = '[--format FORMAT] [-h|--help]';

function parse(usage: string, words: string[]): Pick<Call, 'args' | 'flags'> {
  const declared = [...`${usage} ${COMMON_FLAGS}`.matchAll(/(?:-(\w)\|)?--([a-z-]+)( [A-Z])?/g)];
  const options = Object.fromEntries(
    declared.map(([, short, name = '', value]) => [
      name,
      { type: value ? 'string' : 'boolean', ...(short && { short }) } as const,
    ]),
  );
  // Not strict, since a switch may be written `--application=True`.
  const { tokens, positionals } = parseArgs({ args: words, options, strict: false, tokens: true });
  const flags: Call['flags'] = {};
  for (const token of tokens) {
    if (token.kind !== 'option') continue;
    const { name, rawName, value } = token;
    const { type } = own(options, name) ?? misuse(`option provided but not defined: ${rawName}`);
    if (type === 'string') flags[name] = value ?? misuse(`option needs an argument: ${rawName}`);
    else if (/^(1|t|true)$/i.test(value ?? 'true')) flags[name] = '';
    else if (!/^(0|f|false)$/i.test(value ?? '')) misuse(`${rawName} must be true or false, not "${value}"`);
  }
  return { args: positionals, flags };
}

/** Juju's default "smart" output format, on which shell charms depend. */
function toSmart(value: unknown): string | Buffer {
  if (Buffer.isBuffer(value)) return Buffer.concat([value, Buffer.from('\n')]);
  if (typeof value === 'boolean') return value ? 'True\n' : 'False\n';
  if (value === null || value === '') return '';
  if (typeof value === 'string') return `${value}\n`;
  return Array.isArray(value) ? value.map((item) => `${item}\n`).join('') : toYaml(value);
}

function toJson(value: unknown): string {
  if (Buffer.isBuffer(value)) fail('the value is not UTF-8, so JSON cannot hold it; ask for KEY#base64');
  return `${JSON.stringify(value)}\n`;
}

const FORMATS = { smart: toSmart, yaml: toYaml, json: toJson };

export async function runCommand(
  name: string,
  words: string[],
  context: HookContext,
  read: Call['read'],
): Promise<Outcome> {
  try {
    const { usage, run } = own(COMMANDS, name) ?? fail(`billet does not support ${name}: ${own(UNSUPPORTED, name)}`);
    const { args, flags } = parse(usage, words);
    if (flags.help !== undefined) return { status: 0, stdout: `Usage: ${name} ${usage}\n`, stderr: '' };
    const print = own(FORMATS, flags.format ?? 'smart') ?? misuse(`unknown format "${flags.format}"; use json or yaml`);
    const value = await run({ args, flags, read }, context);
    return { status: 0, stdout: value === undefined ? '' : print(value), stderr: '' };
  } catch (error) {
    const status = isBilletError(error) && error.code === 'invalid' ? 2 : 1;
    return { status, stdout: '', stderr: `ERROR ${messageOf(error)}\n` };
  }
}

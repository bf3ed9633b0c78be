// One call of a hook command, and what the commands share.
import { dump, FAILSAFE_SCHEMA, load, nullCoreTag } from 'js-yaml';
import type { ApplicationCharmData, Databag } from '../../../../model/blueprint/charm.ts';
import { BilletError, messageOf } from '../../../../model/errors.ts';
import { isRecord, own } from '../../../../model/value.ts';
import type { HookContext } from '../context.ts';

export interface Call {
  args: string[];
  /** The flags, by long name. A switch that is on has an empty value. */
  flags: Record<string, string | undefined>;
  /** Reads a file as the calling process sees it. `-` is that process's standard input. */
  read(path: string): Promise<Buffer>;
}

export interface HookCommand {
  /**
   * The usage text after the command's name. Flags are parsed from it: `[-r|--relation ID]` takes a value, `[--app]`
   * none.
   */
  usage: string;
  /** Runs the command. The result is printed in the format that `--format` asks for. */
  run(call: Call, context: HookContext): unknown;
}

/** Fails the command with status 2, for a mistake in its arguments. */
export function misuse(message: string): never {
  throw new BilletError('invalid', message);
}

export function fail(message: string): never {
  throw new BilletError('failed', message);
}

export function toYaml(value: unknown): string {
  return dump(value, { lineWidth: -1, noRefs: true, sortKeys: true, skipInvalid: true });
}

export function splitPair(pair: string): [string, string] {
  const equals = pair.indexOf('=');
  return equals > 0 ? [pair.slice(0, equals), pair.slice(equals + 1)] : misuse(`expected KEY=VALUE, not "${pair}"`);
}

/** The pairs in the YAML or JSON of `--file`, then those among the arguments. Numbers stay as they are written. */
export async function pairsOf({ args, flags, read }: Call): Promise<[string, string][]> {
  const text = flags.file === undefined ? '' : (await read(flags.file)).toString();
  let mapping: unknown;
  try {
    mapping = text.trim() ? load(text, { schema: FAILSAFE_SCHEMA.withTags(nullCoreTag) }) : {};
  } catch (error) {
    // Keep only the first line: the rest quotes the file, which may hold a password.
    misuse(`cannot read --file ${flags.file}: ${messageOf(error).split('\n')[0]}`);
  }
  if (!isRecord(mapping) || Object.values(mapping).some((value) => value !== null && typeof value !== 'string'))
    misuse(`--file ${flags.file} must map keys to strings`);
  return [
    ...Object.entries(mapping).map(([key, value]): [string, string] => [key, String(value ?? '')]),
    ...args.map(splitPair),
  ];
}

/** A copy of a databag with the pairs set. An empty value deletes its key. */
export function withPairs(bag: Databag | undefined, pairs: [string, string][]): Databag {
  const merged = new Map([...Object.entries(bag ?? {}), ...pairs]);
  return Object.fromEntries([...merged].filter(([, value]) => value !== ''));
}

/** One value of a record, or the whole record if the key is absent or a dash. */
export function pick<T>(record: Record<string, T>, key: string | undefined): Record<string, T> | T | null {
  return key === undefined || key === '-' ? record : (own(record, key) ?? null);
}

/** The application's data, for a command that only the leader may run. `action` completes the error message. */
export function asLeader({ state }: HookContext, action: string): ApplicationCharmData {
  return state.application?.holdings ?? fail(`permission denied: only the leader can ${action}`);
}

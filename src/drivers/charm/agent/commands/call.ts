// One call of a hook command, and what the commands share.
import { dump, FAILSAFE_SCHEMA, load, nullCoreTag } from 'js-yaml';
import type { ApplicationCharmData, Databag } from '../../../../model/blueprint/charm.ts';
import { BilletError, messageOf } from '../../../../model/errors.ts';
import { isRecord, own } from '../../../../model/value.ts';
import type { HookContext } from '../context.ts';

export interface Call {
  args: string[];
  /** By long name. A switch that is on has an empty value. */
  flags: Record<string, string | undefined>;
  /** As the caller sees it; `-` is its standard input. */
  read(path: string): Promise<Buffer>;
}

export interface HookCommand {
  /** What follows its name. Its flags are read from here: `[-r|--relation ID]` takes a value, `[--app]` none. */
  usage: string;
  /** What it gives is printed. */
  run(call: Call, context: HookContext): unknown;
}

/** Exits with 2, as a mistake in the arguments does. */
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
    // The rest of the message quotes the file, which may hold a password.
    misuse(`cannot read --file ${flags.file}: ${messageOf(error).split('\n')[0]}`);
  }
  if (!isRecord(mapping) || Object.values(mapping).some((value) => value !== null && typeof value !== 'string'))
    misuse(`--file ${flags.file} must map keys to strings`);
  return [
    ...Object.entries(mapping).map(([key, value]): [string, string] => [key, String(value ?? '')]),
    ...args.map(splitPair),
  ];
}

/** An empty value deletes its key. */
export function withPairs(bag: Databag | undefined, pairs: [string, string][]): Databag {
  const merged = new Map([...Object.entries(bag ?? {}), ...pairs]);
  return Object.fromEntries([...merged].filter(([, value]) => value !== ''));
}

/** With no key, or a dash, all of it. */
export function pick<T>(record: Record<string, T>, key: string | undefined): Record<string, T> | T | null {
  return key === undefined || key === '-' ? record : (own(record, key) ?? null);
}

export function asLeader({ books }: HookContext, deed: string): ApplicationCharmData {
  return books.application?.holdings ?? fail(`permission denied: only the leader can ${deed}`);
}

// How a type of location declares its settings, and the reader of those settings. The types are in src/providers.
import { resolve } from 'node:path';
import * as z from 'zod/mini';
import type { Value } from '../../model/value.ts';
import { pathFrom } from '../files/files.ts';
import type { Problems } from '../problems/problems.ts';
import { check, keys, scalar } from '../yaml/check.ts';
import { get, type Node, textOf } from '../yaml/node.ts';
import { text } from '../yaml/scalars.ts';

export type Settings = Record<string, Value>;

export interface SettingsSyntax {
  /**
   * The schema of each key, besides `type` and `runtime`. Any key may be left out. A result must read the same again.
   */
  keys: Record<string, z.ZodMiniType>;
  /** Reads the text after the colon in `TYPE:TEXT`. It throws a BilletError for text that it cannot read. */
  parseShortForm?(text: string): Settings;
  /** Runs once the schemas have passed. It reports what they cannot see, and returns the settings to store. */
  finish?(settings: Settings, node: Node, problems: Problems): Settings;
}

/** The schema of text for which `holds` is true. `expected` follows "must be" in the message for any other text. */
export function textThat(expected: string, holds: (written: string) => boolean): z.ZodMiniType<string> {
  return scalar(expected, { type: 'string' }, (written) => (holds(written) ? written : undefined));
}

export const path = textThat('a path', (written) => /^\P{Cc}+$/u.test(written));

/**
 * The path in a node, made absolute, since the controller runs in another directory. The controller expands `~` itself.
 */
export function pathAt(node: Node | undefined): string | undefined {
  const written = textOf(node);
  return node && written && !written.startsWith('~/') ? resolve(pathFrom(node, written)) : written;
}

/** Drops the keys that were left empty. */
export function withoutEmpty(settings: Record<string, unknown>): Settings {
  return Object.fromEntries(Object.entries(settings).filter(([, value]) => value != null)) as Settings;
}

const runtime = keys({
  source: path,
  sha256: textThat('64 hexadecimal digits', (digits) => /^[\da-f]{64}$/i.test(digits)),
});

function readRuntime(node: Node, problems: Problems): Settings | undefined {
  const settings = check<Record<string, unknown>>(runtime, node, '"runtime"', problems);
  if (!settings) return undefined;
  const source = /^https?:\/\//.test(String(settings.source)) ? settings.source : pathAt(get(node, 'source'));
  if (source && settings.sha256) return withoutEmpty({ ...settings, source });
  return problems.add(node, 'a runtime needs a "source", which is a path or a URL, and its "sha256"');
}

/** Reads a location's mapping. The result is meaningless once a problem has been reported. */
export function readSettings(syntax: SettingsSyntax, node: Node, problems: Problems): Settings {
  const schema = keys({ type: text, ...syntax.keys, runtime: z.unknown() });
  const checked = check<Record<string, unknown>>(schema, node, 'the location', problems);
  let settings = checked && withoutEmpty(checked);
  if (settings && syntax.finish) settings = syntax.finish(settings, node, problems);
  const named = get(node, 'runtime');
  return withoutEmpty({ ...settings, runtime: named && readRuntime(named, problems) });
}

/** The schema of a location's mapping, for an editor. */
export function editorSchema(syntax: SettingsSyntax | undefined): z.ZodMiniType {
  const type = z.unknown();
  return syntax ? z.extend(keys(syntax.keys), { type, runtime: z.optional(runtime) }) : z.strictObject({ type });
}

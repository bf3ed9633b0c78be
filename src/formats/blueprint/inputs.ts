// Gives each declared input its value: from a flag, a file, the environment, the last deploy, or its default.

import type { Settings } from '../../model/api/requests.ts';
import { own, type Value } from '../../model/value.ts';
import { type Files, readText, readYaml } from '../files/files.ts';
import { type Problems, quote } from '../problems/problems.ts';
import { unknown } from '../problems/suggest.ts';
import { type Entry, entriesOf, entryOf, get, isNull, type Node, scalarOf, textOf, toNode } from '../yaml/node.ts';
import { parseYaml, plainValue } from '../yaml/parse.ts';
import { readFlag } from '../yaml/scalars.ts';
import { declaredType, typedValue } from './schema/values.ts';
import type { Binding } from './templates/scope.ts';

export interface InputSources {
  /** Each `NAME=VALUE` or `NAME=@FILE`. */
  pairs: string[];
  file?: string;
  env: Record<string, string | undefined>;
  remembered?: Pick<Settings, 'inputs' | 'secrets'>;
  /** Which inputs are an error to leave out. Leaving out any other input is a warning. */
  required: 'all' | 'plain' | 'none';
}

interface Inputs {
  bindings: Map<string, Binding>;
  /** The plain values that did not come from a default. */
  given: Record<string, Value>;
  secrets: Record<string, { generate: boolean }>;
  secretValues: Record<string, string>;
}

/** Text from a flag or a variable has no type yet; a node from a file has. */
type Given = string | Node;

function readPair(pair: string, files: Files, problems: Problems): [string, string] | undefined {
  const [, name, text = ''] = /^([^=]+)=(.*)$/s.exec(pair) ?? [];
  // The message does not show the text, since it may be a secret that lost its name.
  if (!name) return problems.add(undefined, 'cannot read an --input: write NAME=VALUE or NAME=@FILE');
  if (!/^@[^@]/.test(text)) return [name, text.replace(/^@@/, '@')];
  const content = problems.attempt(undefined, () => readText(files, text.slice(1))) ?? '';
  // A one-line file loses its line end, which an editor added and is no part of a password.
  return [name, content.replace(/^(.*)\r?\n$/, '$1')];
}

function gather({ pairs, file }: InputSources, names: string[], files: Files, problems: Problems): Map<string, Given> {
  const given = new Map<string, Given>();
  const documents = file === undefined ? [] : problems.attempt(undefined, () => readYaml(files, file, problems));
  for (const document of documents ?? []) {
    if (document.kind !== 'mapping') problems.add(document, 'a file of inputs must have a NAME: VALUE on each line');
    for (const { name, key, value } of entriesOf(document)) {
      if (!names.includes(name)) problems.add(key, unknown('input', name, names));
      else if (!isNull(value)) given.set(name, value);
    }
  }
  for (const pair of pairs) {
    const [name, text = ''] = readPair(pair, files, problems) ?? [];
    if (name === undefined) continue;
    if (names.includes(name)) given.set(name, text);
    else problems.add(undefined, `cannot use --input: ${unknown('input', name, names)}`);
  }
  return given;
}

/**
 * Makes a node from a flag's text. The text is parsed as YAML where a list or mapping is wanted, and stays text if the
 * default is text.
 */
function nodeFor(text: string, { name, key, value: declaration }: Entry, problems: Problems): Node {
  const type = declaredType(declaration);
  if (type === 'list' || type === 'mapping')
    return parseYaml(`--input ${name}`, text, problems)[0] ?? toNode(null, key);
  const example = get(declaration, 'default');
  const value = plainValue(text);
  const isText = (example?.kind === 'scalar' && typeof example.value === 'string') || String(value) !== text;
  return { ...scalarOf(key, text), value: isText ? text : (value ?? text) };
}

function isSet(declaration: Node, key: string): boolean {
  return readFlag(textOf(get(declaration, key)) ?? '') ?? false;
}

export function readInputs(section: Node | undefined, sources: InputSources, files: Files, problems: Problems): Inputs {
  const inputs: Inputs = { bindings: new Map(), given: {}, secrets: {}, secretValues: {} };
  const entries = entriesOf(section);
  const given = gather(
    sources,
    entries.map(({ name }) => name),
    files,
    problems,
  );
  for (const entry of entries) {
    const { name, key, value: declaration } = entry;
    const variable = textOf(get(declaration, 'env'));
    const now = given.get(name) ?? ((variable && own(sources.env, variable)) || undefined);
    const fallback = entryOf(declaration, 'default')?.value;
    const generate = isSet(declaration, 'generate');
    const missing = (isError: boolean): void => {
      const ways = `give --input ${name}=VALUE${variable ? `, or set ${variable}` : ''}`;
      // A declaration of any other shape has an error of its own.
      if (declaration.kind === 'mapping' || isNull(declaration))
        problems[isError ? 'add' : 'warn'](key, `input ${quote(name)} has no value; ${ways}`);
    };

    if (isSet(declaration, 'secret')) {
      inputs.bindings.set(name, { secret: name });
      inputs.secrets[name] = { generate };
      // An input that becomes a secret keeps the value that it was last given.
      const last = generate ? undefined : own(sources.remembered?.inputs ?? {}, name);
      const chosen = now ?? (typeof last === 'string' || typeof last === 'number' ? String(last) : undefined);
      const text = typeof chosen === 'string' ? chosen : textOf(chosen);
      if (fallback) problems.add(fallback, 'a secret cannot have a default; use "generate: true", or "env"');
      else if (text !== undefined) inputs.secretValues[name] = text;
      else if (typeof now === 'object') problems.add(now, `the secret ${quote(name)} must be text, not a ${now.kind}`);
      else if (!generate && !sources.remembered?.secrets.includes(name)) missing(sources.required === 'all');
      continue;
    }

    if (generate) problems.add(get(declaration, 'generate'), 'only a secret can be generated; add "secret: true"');
    const read = (node: Node): Value | undefined =>
      typedValue(node, declaredType(declaration), `input ${quote(name)}`, problems);
    const kept = own(sources.remembered?.inputs ?? {}, name);
    let chosen = typeof now === 'string' ? nodeFor(now, entry, problems) : now;
    if (!chosen && kept !== undefined) chosen = toNode(kept, key);
    const byDefault = fallback && read(fallback);
    const value = chosen ? read(chosen) : byDefault;
    if (!chosen && !fallback && !generate) missing(sources.required !== 'none');
    if (chosen && value !== undefined) inputs.given[name] = value;
    const origin = now === undefined ? { remembered: name } : { given: name };
    inputs.bindings.set(name, chosen ? { value, ...origin } : { value });
  }
  return inputs;
}

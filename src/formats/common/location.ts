// Reads where machines come from: a short form such as `TYPE:TEXT`, or a mapping with a type and that type's settings.
import type { Location } from '../../model/blueprint/blueprint.ts';
import { BilletError } from '../../model/errors.ts';
import { type Files, readYaml } from '../files/files.ts';
import { type Problems, quote } from '../problems/problems.ts';
import { unknown } from '../problems/suggest.ts';
import { entriesOf, get, type Node, type Place, textOf } from '../yaml/node.ts';
import { readSettings, type SettingsSyntax } from './location-settings.ts';

/** What the readers need to know of a type of location. The program hands them the list. */
export interface LocationSyntax {
  name: string;
  /** Its machines all share one host, and so its ports. */
  sharesOneHost?: boolean;
  /**
   * Imports the syntax of its settings, so that a command loads only what its file uses. Without it, there are none.
   */
  loadSettings?(): Promise<SettingsSyntax>;
}

/** The location of a new deployment whose blueprint and command name none. */
export const DEFAULT_LOCATION: Location = { type: 'local' };

const CREDENTIAL = /password|passphrase|secret|token|credential|(access|private|api)[-_]?key/i;

function findType(
  name: string,
  place: Place | undefined,
  types: readonly LocationSyntax[],
  problems: Problems,
): LocationSyntax | undefined {
  const names = types.map((type) => type.name);
  return types.find((type) => type.name === name) ?? problems.add(place, unknown('location', name, names));
}

async function readShortForm(
  text: string,
  place: Place | undefined,
  types: readonly LocationSyntax[],
  problems: Problems,
): Promise<Location | undefined> {
  const [, name = '', rest] = /^([^:]*)(?::(.*))?$/s.exec(text.trim()) ?? [];
  const type = findType(name, place, types, problems);
  if (!type) return undefined;
  if (!rest) return { type: name };
  const parse = (await type.loadSettings?.())?.parseShortForm;
  if (!parse) return problems.add(place, `cannot read the location ${quote(text)}: write just "${name}"`);
  return problems.attempt(place, () => ({ type: name, ...parse(rest) }));
}

export async function readLocation(
  node: Node,
  types: readonly LocationSyntax[],
  problems: Problems,
): Promise<Location | undefined> {
  if (problems.has(node)) return undefined;
  if (node.kind === 'scalar') return readShortForm(node.text, node, types, problems);
  const name = textOf(get(node, 'type'));
  if (name === undefined) {
    return problems.add(node, `a location needs a "type": one of ${types.map((type) => type.name).join(', ')}`);
  }
  const type = findType(name, get(node, 'type'), types, problems);
  if (!type) return undefined;
  const syntax = await type.loadSettings?.();
  for (const entry of entriesOf(node)) {
    if (CREDENTIAL.test(entry.name)) {
      const advice = "billet takes credentials from your SSH agent, or from the cloud's own variables and files";
      problems.add(entry.key, `a location cannot hold ${quote(entry.name)}; ${advice}`);
    } else if (!syntax && entry.name !== 'type') {
      problems.add(entry.key, `unknown key ${quote(entry.name)}; the ${name} location has no settings`);
    }
  }
  return { ...(syntax && readSettings(syntax, node, problems)), type: name };
}

/** Reads the value of `--location`: a short form, or a YAML file that holds a location, bare or under `location`. */
export async function readLocationFlag(
  text: string,
  types: readonly LocationSyntax[],
  files: Files,
  problems: Problems,
): Promise<Location | undefined> {
  const startsWithType = types.some(({ name }) => name === text.split(':')[0]);
  const isFile = !startsWithType && (/\/|\.(ya?ml|json)$/.test(text) || files.kindOf(text) !== undefined);
  if (!isFile) return readShortForm(text, undefined, types, problems);
  const node = problems.attempt(undefined, () => {
    const [root] = readYaml(files, text, problems);
    if (!root) throw new BilletError('invalid', `cannot read a location from ${text}: the file is empty`);
    return get(root, 'location') ?? root;
  });
  return node && readLocation(node, types, problems);
}

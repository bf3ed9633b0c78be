// From a file in any format, with its overlays and inputs, to a Blueprint.
import { basename, join, resolve } from 'node:path';
import type { Blueprint, Location } from '../model/blueprint.ts';
import { BilletError, type Problem } from '../model/errors.ts';
import { NAME } from '../model/names.ts';
import type { Value } from '../model/value.ts';
import { type InputSources, readInputs } from './blueprint/inputs.ts';
import { overlayBlueprint } from './blueprint/merge.ts';
import { readNative } from './blueprint/read.ts';
import { type Files, readYaml } from './files.ts';
import { readLocationFlag } from './location.ts';
import { Problems, quote } from './problems.ts';
import { get, type Node, textOf } from './yaml/node.ts';
import { NAME_RULE } from './yaml/scalars.ts';

/** What a deployment keeps from one deploy to the next. */
export interface Remembered {
  location: Location;
  inputs: Record<string, Value>;
  /** The names of those that have a value. */
  secrets: string[];
}

export interface Request {
  file: string;
  overlays: string[];
  name?: string;
  location?: string;
  inputs: Omit<InputSources, 'remembered'>;
  builtInRecipes: string;
  recall?(name: string): Promise<Remembered | undefined>;
}

export interface Read {
  blueprint: Blueprint;
  format: 'blueprint' | 'bundle';
  /** The name came from the file's name, not from `name:` or `--name`. */
  namedByFile: boolean;
  /** The values given now. The controller generates and keeps the rest. */
  secrets: Record<string, string>;
  warnings: Problem[];
}

const MAIN_FILES = ['blueprint.yaml', 'bundle.yaml'];

function mainFile(path: string, files: Files): string {
  if (files.kindOf(path) !== 'folder') return path;
  const found = MAIN_FILES.map((name) => join(path, name)).find((file) => files.kindOf(file));
  if (found) return found;
  throw new BilletError('not-found', `cannot read ${path}: it holds no ${MAIN_FILES.join(' or ')}; name the file`);
}

/** The nearest thing to a file's or folder's name that can name a deployment. */
export function nameFrom(path: string): string {
  const words = basename(resolve(path))
    .replace(/\.(ya?ml|json|zip|bundle)$/i, '')
    .normalize('NFKD')
    .replace(/\p{M}/gu, '')
    .match(/[\w-]+/g);
  return [...(/^[a-z]/i.test(words?.[0] ?? '') ? [] : ['deployment']), ...(words ?? [])].join('-').slice(0, 63);
}

function documentsIn(file: string, files: Files, problems: Problems): Node[] {
  const documents = readYaml(files, file, problems);
  for (const document of documents) {
    if (document.kind === 'mapping') continue;
    problems.stop(document, 'this is not a blueprint or a bundle: it must be a mapping, with "applications" in it');
  }
  return documents;
}

export async function readBlueprint(request: Request, files: Files): Promise<Read> {
  const problems: Problems = new Problems();
  const file = mainFile(request.file, files);
  const [base, ...later] = documentsIn(file, files, problems);
  if (!base)
    problems.stop({ origin: { file, text: '' }, offset: 0 }, 'the file is empty; "billet init" writes a starter');
  const overlays = [...later, ...request.overlays.flatMap((overlay) => documentsIn(overlay, files, problems))];
  const root = overlays.reduce(overlayBlueprint, base);

  const written = get(root, 'name');
  const chosen = request.name ?? textOf(written);
  const name = chosen ?? nameFrom(request.file);
  const isValid = NAME.test(name);
  if (!isValid)
    problems.add(request.name === undefined ? written : undefined, `cannot use the name ${quote(name)}: ${NAME_RULE}`);
  const remembered = isValid ? await request.recall?.(name) : undefined;
  const inputs = readInputs(get(root, 'inputs'), { ...request.inputs, remembered }, files, problems);
  const forced = request.location === undefined ? undefined : readLocationFlag(request.location, files, problems);

  const reading = { inputs: inputs.bindings, builtInRecipes: request.builtInRecipes, files, problems };
  const { location, ...contents } = readNative(root, reading);
  problems.throwIfAny();
  const blueprint: Blueprint = {
    name,
    location: forced ?? location ?? remembered?.location ?? { type: 'local' },
    inputs: inputs.given,
    secrets: inputs.secrets,
    ...contents,
  };
  return {
    // Through JSON, so that it is the same now as when it comes back from the store.
    blueprint: JSON.parse(JSON.stringify(blueprint)),
    format: 'blueprint',
    namedByFile: chosen === undefined,
    secrets: inputs.secretValues,
    warnings: problems.warnings,
  };
}

// From a file in any format, with its overlays and inputs, to a Blueprint.
import { join } from 'node:path';
import type { Settings } from '../model/api/requests.ts';
import type { Blueprint } from '../model/blueprint/blueprint.ts';
import { BilletError, type Problem } from '../model/errors.ts';
import { NAME } from '../model/names.ts';
import { type InputSources, readInputs } from './blueprint/inputs.ts';
import { overlayBlueprint } from './blueprint/merge.ts';
import { isBrooklyn } from './brooklyn/detect.ts';
import type { Native } from './brooklyn/translate.ts';
import { DEFAULT_LOCATION, type LocationSyntax, readLocation, readLocationFlag } from './common/location.ts';
import { nameFrom } from './common/names.ts';
import { type Files, readYaml } from './files/files.ts';
import { isBare, isBundle, mergeBundle, refuseDeployerLayout } from './juju/layout.ts';
import { readBundle } from './juju/read.ts';
import { Problems, quote } from './problems/problems.ts';
import { get, type Node, textOf, toNode } from './yaml/node.ts';
import { NAME_RULE } from './yaml/scalars.ts';

export interface Request {
  file: string;
  overlays: string[];
  name?: string;
  location?: string;
  inputs: Omit<InputSources, 'remembered'>;
  builtInRecipes: string;
  locationTypes: readonly LocationSyntax[];
  /** The folder that holds the charms which the file names from a store. */
  charms?: string;
  /** Brooklyn catalog files, for the types that the file names. */
  catalogs?: string[];
  recall?(name: string): Promise<Settings | undefined>;
}

export interface Read {
  blueprint: Blueprint;
  format: 'blueprint' | 'bundle' | 'brooklyn';
  /** What a Brooklyn file was translated into, with its overlays. */
  translation?: Native;
  /** The name came from the file's name, not from `name:` or `--name`. */
  namedByFile: boolean;
  /** The values given now. The controller generates and keeps the rest. */
  secrets: Record<string, string>;
  warnings: Problem[];
}

const MAIN_FILES = ['blueprint.yaml', 'bundle.yaml', 'catalog.bom'];

/** The file to read, for a path that may be a folder or a zip of one. */
async function open(path: string, outside: Files): Promise<{ file: string; files: Files }> {
  const isZip = /\.(zip|bundle)$/i.test(path) && outside.kindOf(path) === 'file';
  const files = isZip ? new (await import('./files/zip.ts')).Zip(path, outside) : outside;
  if (files.kindOf(path) !== 'folder') return { file: path, files };
  // Zipping a folder often keeps the folder itself.
  const folders = [path, ...(isZip ? files.list(path).map((name) => join(path, name)) : [])];
  const file = folders
    .flatMap((folder) => MAIN_FILES.map((name) => join(folder, name)))
    .find((each) => files.kindOf(each));
  if (file) return { file, files };
  throw new BilletError('not-found', `cannot read ${path}: it holds no ${MAIN_FILES.join(' or ')}; name the file`);
}

function documentsIn(file: string, files: Files, problems: Problems): Node[] {
  const documents = readYaml(files, file, problems);
  for (const document of documents) {
    if (document.kind === 'mapping') continue;
    problems.stop(document, 'this is not a blueprint or a bundle: it must be a mapping, with "applications" in it');
  }
  return documents;
}

export async function readBlueprint(request: Request, outside: Files): Promise<Read> {
  const problems: Problems = new Problems();
  const { file, files } = await open(request.file, outside);
  const [base, ...later] = documentsIn(file, files, problems);
  if (!base)
    problems.stop({ origin: { file, text: '' }, offset: 0 }, 'the file is empty; "billet init" writes a starter');
  const overlays = [...later, ...request.overlays.flatMap((overlay) => documentsIn(overlay, files, problems))];
  if (!isBrooklyn(base)) refuseDeployerLayout(base, problems);
  const format = isBrooklyn(base) ? 'brooklyn' : isBundle(base) ? 'bundle' : 'blueprint';
  const { catalogs = [] } = request;
  if (format !== 'brooklyn' && catalogs.length > 0)
    problems.add(undefined, `cannot use --catalog: ${file} is not a Brooklyn blueprint`);
  const brooklyn =
    format === 'brooklyn'
      ? (await import('./brooklyn/translate.ts')).openBrooklyn(base, catalogs, files, problems)
      : undefined;
  const merged = (tree: Node): Node =>
    format === 'bundle' ? mergeBundle(tree, overlays, problems) : overlays.reduce(overlayBlueprint, tree);
  // A translation rests on what the deployment remembers, which is found by its name. So the name comes first.
  let root = merged(brooklyn ? toNode({ name: brooklyn.name ?? null }, base) : base);

  const written = get(root, 'name');
  // A bundle's name only describes it, so it may be any text.
  const isTitle = format === 'bundle' && !NAME.test(textOf(written) ?? '');
  const chosen = request.name ?? (isTitle ? undefined : textOf(written));
  const name = chosen ?? nameFrom(request.file);
  const isValid = NAME.test(name);
  if (!isValid)
    problems.add(request.name === undefined ? written : undefined, `cannot use the name ${quote(name)}: ${NAME_RULE}`);
  const remembered = isValid ? await request.recall?.(name) : undefined;
  const sources = { ...request.inputs, remembered };
  const { locationTypes } = request;
  const forced =
    request.location === undefined
      ? undefined
      : await readLocationFlag(request.location, locationTypes, files, problems);
  const fallback = remembered?.location ?? DEFAULT_LOCATION;
  const translation = brooklyn?.translate({
    // What is wrong with an input is reported below, when all of them are read together.
    readInput: (section) => [...readInputs(section, sources, files, new Problems()).bindings.values()][0]?.value,
    forced: forced?.type,
    fallback: fallback.type,
    sharesOneHost: (type) => locationTypes.some(({ name, sharesOneHost }) => name === type && sharesOneHost),
  });
  if (translation) root = merged(translation.root);
  const inputs = readInputs(get(root, 'inputs'), sources, files, problems);

  const reading = {
    inputs: inputs.bindings,
    builtInRecipes: request.builtInRecipes,
    locationTypes: locationTypes.map(({ name }) => name),
    files,
    problems,
  };
  // Loaded on demand, since a bundle needs neither its schemas nor Liquid.
  const { location: locationNode, ...plain } =
    format === 'bundle'
      ? readBundle(root, isBare(base), reading)
      : (await import('./blueprint/read.ts')).readNative(root, reading);
  const location = locationNode && (await readLocation(locationNode, locationTypes, problems));
  problems.throwIfAny();
  const hasCharms = Object.values(plain.applications).some(({ definition }) => definition.kind === 'charm');
  const contents = hasCharms
    ? (await import('./juju/charms/attach.ts')).attachCharms(root, plain, { folder: request.charms, files, problems })
    : plain;
  problems.throwIfAny();
  const blueprint: Blueprint = {
    name,
    location: forced ?? location ?? fallback,
    inputs: inputs.given,
    secrets: inputs.secrets,
    ...contents,
  };
  return {
    blueprint,
    format,
    translation: translation && { ...translation, root },
    namedByFile: chosen === undefined,
    secrets: inputs.secretValues,
    warnings: problems.warnings,
  };
}

// Reads a file in any format, with its overlays and inputs, into a Blueprint.
import { join } from 'node:path';
import type { Settings } from '../model/api/requests.ts';
import type { Blueprint } from '../model/blueprint/blueprint.ts';
import { BilletError, type Problem } from '../model/errors.ts';
import { NAME } from '../model/names.ts';
import { mapValues } from '../model/value.ts';
import { blueprintFormat } from './blueprint/format.ts';
import { type InputSources, readInputs } from './blueprint/inputs.ts';
import { brooklynFormat } from './brooklyn/format.ts';
import { DEFAULT_LOCATION, type LocationSyntax, readLocation, readLocationFlag } from './common/location.ts';
import { nameFrom } from './common/names.ts';
import { type Files, readYaml } from './files/files.ts';
import type { Format, Merged } from './format.ts';
import { bundleFormat } from './juju/format.ts';
import { Problems, quote } from './problems/problems.ts';
import { get, type Node, textOf } from './yaml/node.ts';
import { NAME_RULE } from './yaml/scalars.ts';

/** The first format that recognizes a file reads it. */
const FORMATS: Format[] = [brooklynFormat, bundleFormat, blueprintFormat];

export interface Request {
  file: string;
  overlays: string[];
  name?: string;
  location?: string;
  inputs: Omit<InputSources, 'remembered'>;
  builtInRecipes: string;
  locationTypes: readonly LocationSyntax[];
  /** The directory that holds the charms which the file names from a store. */
  charms?: string;
  /** Brooklyn catalog files, for the types that the file names. */
  catalogs?: string[];
  /** Returns the location and inputs that a deployment has stored. */
  recall?(name: string): Promise<Settings | undefined>;
}

export interface Read {
  blueprint: Blueprint;
  /** The name of the file's format. */
  format: string;
  /** The tree in billet's own format that the file was translated into, if it was. */
  translation?: Required<Merged>;
  /** The name came from the file's name, not from `name:` or `--name`. */
  namedByFile: boolean;
  /** The secret values given now. The controller generates and keeps the rest. */
  secrets: Record<string, string>;
  warnings: Problem[];
}

const MAIN_FILES = ['blueprint.yaml', 'bundle.yaml', 'catalog.bom'];

/** The file to read, for a path that may be a directory or a zip of one. */
async function open(path: string, outside: Files): Promise<{ file: string; files: Files }> {
  const isZip = /\.(zip|bundle)$/i.test(path) && outside.kindOf(path) === 'file';
  const files = isZip ? new (await import('./files/zip.ts')).Zip(path, outside) : outside;
  if (files.kindOf(path) !== 'directory') return { file: path, files };
  // Zipping a directory often keeps the directory itself.
  const directories = [path, ...(isZip ? files.list(path).map((name) => join(path, name)) : [])];
  const file = directories
    .flatMap((directory) => MAIN_FILES.map((name) => join(directory, name)))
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

  const format = FORMATS.find(({ recognizes }) => recognizes(base)) ?? blueprintFormat;
  const { catalogs = [] } = request;
  if (catalogs.length > 0 && !format.takesCatalogs)
    problems.add(undefined, `cannot use --catalog: ${file} is not a Brooklyn blueprint`);
  const opened = await format.open({ base, overlays, catalogs, files, problems });

  const chosen = request.name ?? textOf(opened.name);
  const name = chosen ?? nameFrom(request.file);
  const isValid = NAME.test(name);
  if (!isValid)
    problems.add(
      request.name === undefined ? opened.name : undefined,
      `cannot use the name ${quote(name)}: ${NAME_RULE}`,
    );
  const remembered = isValid ? await request.recall?.(name) : undefined;
  const sources = { ...request.inputs, remembered };
  const { locationTypes } = request;
  const forced =
    request.location === undefined
      ? undefined
      : await readLocationFlag(request.location, locationTypes, files, problems);
  const fallback = remembered?.location ?? DEFAULT_LOCATION;
  // An input's errors are dropped here, and reported below when all inputs are read together.
  const readAlone = (section: Node): ReturnType<typeof readInputs> =>
    readInputs(section, sources, files, new Problems());
  const { root, builtIn } = opened.merge({
    readInput: {
      value: (section) => [...readAlone(section).bindings.values()][0]?.value,
      hasSecret(section) {
        const { secrets, secretValues } = readAlone(section);
        return Object.keys(secrets).some(
          (name) => Object.hasOwn(secretValues, name) || remembered?.secrets.includes(name),
        );
      },
    },
    forcedLocation: forced?.type,
    defaultLocation: fallback.type,
    sharesOneHost: (type) => locationTypes.some(({ name, sharesOneHost }) => name === type && sharesOneHost),
  });

  const inputs = readInputs(get(root, 'inputs'), sources, files, problems);
  const {
    location: locationNode,
    usersOf,
    ...plain
  } = opened.read(root, {
    inputs: inputs.bindings,
    storedSources: remembered?.sources ?? [],
    builtInRecipes: request.builtInRecipes,
    locationTypes: locationTypes.map(({ name }) => name),
    files,
    problems,
  });
  const location = locationNode && (await readLocation(locationNode, locationTypes, problems));
  problems.throwIfAny();
  const hasCharms = Object.values(plain.applications).some(({ definition }) => definition.kind === 'charm');
  const contents = hasCharms
    ? (await import('./juju/charms/attach.ts')).attachCharms(root, plain, {
        directory: request.charms,
        files,
        problems,
      })
    : plain;
  problems.throwIfAny();
  const hasInputs = Object.keys(inputs.given).length > 0;
  const blueprint: Blueprint = {
    name,
    location: forced ?? location ?? fallback,
    inputs: inputs.given,
    ...(usersOf && hasInputs && { inputUsers: mapValues(inputs.given, (_, input) => usersOf(input)) }),
    secrets: inputs.secrets,
    ...contents,
  };
  return {
    blueprint,
    format: format.name,
    translation: builtIn && { root, builtIn },
    namedByFile: chosen === undefined,
    secrets: inputs.secretValues,
    warnings: problems.warnings,
  };
}

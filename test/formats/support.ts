import { join } from 'node:path';
import { Disk } from '../../src/formats/files/disk.ts';
import { readBlueprint } from '../../src/formats/read.ts';
import { formatProblem, isBilletError } from '../../src/model/errors.ts';
import { LOCATION_TYPES } from '../../src/providers/location-types.ts';
import { ROOT, scratch } from '../support/billet.ts';

/** Takes off the indentation that a text has in a test, and its first line end. */
export function dedent(text) {
  const indent = /^\n( +)/.exec(text)?.[1];
  return indent ? `${text.replaceAll(`\n${indent}`, '\n').slice(1).trimEnd()}\n` : text;
}

/** Reads `text` as app.yaml, with `files` beside it. In the other options, `$HERE` is their directory. */
export async function read(
  text,
  {
    files = {},
    file = 'app.yaml',
    overlays = [],
    input = [],
    inputs,
    env = {},
    required = 'all',
    remembered,
    name,
    location,
    catalogs = [],
  } = {},
) {
  const all = { ...(text !== undefined && { [file]: text }), ...files };
  const directory = scratch(
    Object.fromEntries(
      Object.entries(all).map(([path, body]) => [path, typeof body === 'string' ? dedent(body) : body]),
    ),
  );
  const show = (problem) => formatProblem(problem).replaceAll(`${directory}/`, '');
  const disk = new Disk();
  const request = {
    file: join(directory, file),
    overlays: overlays.map((path) => join(directory, path)),
    name,
    location: location?.replace('$HERE', directory),
    inputs: {
      pairs: input.map((pair) => pair.replace('$HERE', directory)),
      file: inputs && join(directory, inputs),
      env,
      required,
    },
    catalogs: catalogs.map((path) => join(directory, path)),
    builtInRecipes: join(ROOT, 'recipes'),
    locationTypes: LOCATION_TYPES.all,
    recall: async () => remembered,
  };
  try {
    const result = await readBlueprint(request, disk);
    return {
      ...result,
      ...result.blueprint,
      secretValues: result.secrets,
      blobs: disk.blobs,
      warnings: result.warnings.map(show),
    };
  } catch (error) {
    if (isBilletError(error)) error.lines = error.problems.map(show);
    throw error;
  }
}

/** The errors for a file, one to a line; none if it reads. */
export function errors(text, options) {
  return read(text, options).then(
    () => [],
    (error) => error.lines ?? Promise.reject(error),
  );
}

/** A blueprint whose one application, `web`, has these keys. They start at line 3, column 5. */
export function web(keys, rest = '') {
  return `applications:\n  web:\n${dedent(keys).replace(/^(?=.)/gm, '    ')}\n${dedent(rest)}`;
}

export async function definition(keys, rest, options) {
  return (await read(web(keys, rest), options)).applications.web.definition;
}

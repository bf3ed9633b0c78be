// Reads a blueprint that a request holds as text. The blueprint can use the built-in recipes, and no other file of the
// controller's.
import { createReadStream } from 'node:fs';
import { join, resolve } from 'node:path';
import type { Env } from '../../controller/controller.ts';
import { readLocationFlag } from '../../formats/common/location.ts';
import { Disk } from '../../formats/files/disk.ts';
import type { Files } from '../../formats/files/files.ts';
import { Problems } from '../../formats/problems/problems.ts';
import { type Request, readBlueprint } from '../../formats/read.ts';
import { INLINE_FILE, type ReadAnswer, type ReadRequest } from '../../model/api/requests.ts';
import type { Location } from '../../model/blueprint/blueprint.ts';
import { BilletError } from '../../model/errors.ts';
import { own } from '../../model/value.ts';
import { LOCATION_TYPES } from '../../providers/location-types.ts';

const BUILT_IN = '/built-in/';

function inlineFiles(texts: Record<string, string>, recipes?: { directory: string; disk: Disk }): Files {
  const isBuiltIn = (path: string): boolean => recipes !== undefined && `${resolve('/', path)}/`.startsWith(BUILT_IN);
  const onDisk = <T>(path: string, use: (disk: Disk, path: string) => T): T => {
    if (recipes && isBuiltIn(path))
      return use(recipes.disk, join(recipes.directory, resolve('/', path).slice(BUILT_IN.length)));
    const why = 'pasted text has no files beside it; write the content in, or use "billet deploy"';
    throw new BilletError('not-found', `cannot read ${path}: ${why}`);
  };
  return {
    kindOf(path) {
      if (own(texts, path) !== undefined) return 'file';
      return isBuiltIn(path) ? onDisk(path, (disk, real) => disk.kindOf(real)) : undefined;
    },
    read(path) {
      const text = own(texts, path);
      return text === undefined ? onDisk(path, (disk, real) => disk.read(real)) : Buffer.from(text);
    },
    list: (path) => onDisk(path, (disk, real) => disk.list(real)),
    source: (path) => onDisk(path, (disk, real) => disk.source(real)),
  };
}

export async function readInlineBlueprint(
  { store, clock }: Env,
  recipes: string,
  { text, name, location, inputs = {} }: ReadRequest,
  recall: Request['recall'],
): Promise<ReadAnswer> {
  const disk = new Disk();
  const { blueprint, secrets, namedByFile, warnings } = await readBlueprint(
    {
      file: INLINE_FILE,
      overlays: [],
      name,
      location,
      inputs: { pairs: [], file: 'inputs', env: {}, required: 'all' },
      builtInRecipes: BUILT_IN,
      locationTypes: LOCATION_TYPES.all,
      recall,
    },
    inlineFiles({ [INLINE_FILE]: text, inputs: JSON.stringify(inputs) }, { directory: recipes, disk }),
  );
  const missing = new Set(await store.blobs.missing([...disk.blobs.keys()], clock.now()));
  for (const [hash, path] of disk.blobs)
    if (missing.has(hash)) await store.blobs.put(hash, createReadStream(path), clock.now());
  return { blueprint, secrets, namedByFile, origin: 'pasted text', warnings };
}

/** Checks a location as if it had been read from a file. Its paths come out absolute. */
export async function checkLocation(location: Location): Promise<Location> {
  const problems = new Problems();
  const read = await readLocationFlag(
    'location.json',
    LOCATION_TYPES.all,
    inlineFiles({ 'location.json': JSON.stringify(location) }),
    problems,
  );
  problems.throwIfAny();
  return read ?? location;
}

import { join } from 'node:path';
import { Disk } from '../../src/formats/files/disk.ts';
import { readBlueprint } from '../../src/formats/read.ts';
import { LOCATION_TYPES } from '../../src/providers/location-types.ts';
import { scratch } from '../support/billet.ts';

/** Reads a blueprint whose second line is `location: TEXT`, as `billet validate` does. */
export async function locationOf(text, locationTypes = LOCATION_TYPES.all) {
  const directory = scratch({ 'app.yaml': `applications: { web: {} }\nlocation: ${text}\n` });
  const inputs = { pairs: [], env: {}, required: 'none' };
  const request = { file: join(directory, 'app.yaml'), overlays: [], inputs, builtInRecipes: '', locationTypes };
  return (await readBlueprint(request, new Disk())).blueprint.location;
}

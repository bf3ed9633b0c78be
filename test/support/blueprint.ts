import { readBlueprint } from '../../src/formats/read.ts';

/** Reads a blueprint that is written as an object and names no file, and gives it a location that no reader knows. */
export async function readWritten(written, location, pairs = []) {
  const request = {
    file: 'shop.yaml',
    overlays: [],
    inputs: { pairs, env: {}, required: 'all' },
    builtInRecipes: '',
    locationTypes: [],
  };
  const files = { kindOf: () => 'file', read: () => Buffer.from(JSON.stringify(written)) };
  return { ...(await readBlueprint(request, files)).blueprint, location };
}

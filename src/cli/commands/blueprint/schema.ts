import { jsonSchema } from '../../../formats/blueprint/schema/json-schema.ts';
import { LOCATION_TYPES } from '../../../providers/location-types.ts';
import { printJson } from '../../output.ts';

export async function schema(): Promise<void> {
  printJson(await jsonSchema(LOCATION_TYPES.all));
}

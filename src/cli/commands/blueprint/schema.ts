import { jsonSchema } from '../../../formats/blueprint/schema/json-schema.ts';
import { printJson } from '../../output.ts';

export function schema(): void {
  printJson(jsonSchema());
}

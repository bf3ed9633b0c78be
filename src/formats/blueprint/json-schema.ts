import * as z from 'zod';
import { locationShapes } from '../location-settings.ts';
import { resourceSchema, TYPES } from './resource-schema.ts';
import { blueprintSchema } from './schema.ts';

/** The blueprint format as JSON Schema, for editors. */
export function jsonSchema(): object {
  const schema = blueprintSchema(z.union(TYPES.map(resourceSchema)), locationShapes());
  const { $schema, ...rest } = z.toJSONSchema(schema, { io: 'input' });
  return { $schema, title: 'billet blueprint', patternProperties: { '^x-': {} }, ...rest };
}

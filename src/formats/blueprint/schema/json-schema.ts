// The blueprint format as JSON Schema, for editors.

import * as z from 'zod/mini';
import type { LocationSyntax } from '../../common/location.ts';
import { editorSchema } from '../../common/location-settings.ts';
import { resourceSchema, TYPES } from './resource-schema.ts';
import { blueprintSchema, TEMPLATE_PATTERN } from './schema.ts';

type Json = z.core.JSONSchema.BaseSchema;

function toJson(schema: z.ZodMiniType, adjust?: (part: Json) => void): Json {
  const { $schema: _, ...json } = z.toJSONSchema(schema, {
    io: 'input',
    override: ({ jsonSchema }) => adjust?.(jsonSchema),
  });
  return json;
}

/** Allows numbers as keys, since an editor takes the key of machine `0:` for a number. */
function allowNumberAsKey({ propertyNames }: Json): void {
  if (typeof propertyNames === 'object') delete propertyNames.type;
}

/** Allows a template in place of a value, since a location's schemas describe values after filling in. */
function allowTemplate(part: Json): void {
  if (part.type !== 'integer' && part.type !== 'boolean' && part.type !== 'array') return;
  const plain = { ...part };
  for (const key of Object.keys(part)) delete part[key];
  part.anyOf = [plain, { type: 'string', pattern: TEMPLATE_PATTERN }];
}

/**
 * Chooses the first shape whose test holds. With a union, an editor would complain about whichever shape it found
 * nearest.
 */
function firstOf(cases: [test: Json, shape: Json][], otherwise: Json): Json {
  // biome-ignore lint/suspicious/noThenProperty: it is JSON Schema's keyword
  return cases.reduceRight((rest, [test, shape]) => ({ if: test, then: shape, else: rest }), otherwise);
}

/**
 * The schema of a resource. JSON Schema cannot tell which key is first, so a type such as `user`, which is also an
 * attribute, is tried last.
 */
function resource(): Json {
  const holders = (key: string): number => TYPES.filter((type) => key in resourceSchema(type).shape).length;
  const cases = TYPES.toSorted((a, b) => holders(a) - holders(b));
  const untyped = { properties: Object.fromEntries(TYPES.map((type) => [type, { type: 'string' } as const])) };
  return {
    type: 'object',
    ...firstOf(
      cases.map((type) => [{ type: 'object', required: [type] }, toJson(resourceSchema(type))]),
      { ...untyped, additionalProperties: false },
    ),
  };
}

async function location(types: readonly LocationSyntax[]): Promise<Json> {
  const cases: [Json, Json][] = [];
  for (const { name, loadSettings } of types) {
    const isOfType: Json = { required: ['type'], properties: { type: { const: name } } };
    cases.push([isOfType, toJson(editorSchema(await loadSettings?.()), allowTemplate)]);
  }
  return firstOf(cases, {});
}

export async function jsonSchema(locationTypes: readonly LocationSyntax[]): Promise<object> {
  const names = locationTypes.map(({ name }) => name);
  const schema = blueprintSchema(names, { resource: resource(), location: await location(locationTypes) });
  return {
    $schema: 'https://json-schema.org/draft/2020-12/schema',
    patternProperties: { '^x-': {} },
    ...toJson(schema, allowNumberAsKey),
  };
}

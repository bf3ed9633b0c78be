// The shape of each type of resource in a blueprint, made from the table that the engine checks catalogs with.
import * as z from 'zod/mini';
import {
  type AttributeKind,
  MANIFEST_ONLY_TYPES,
  META_ATTRIBUTES,
  RESOURCE_TYPES,
  schemaOf,
} from '../../../model/catalog/resource-types.ts';
import { readDuration } from '../../../model/util/duration.ts';
import { mapValues } from '../../../model/value.ts';
import { either, keys, scalar } from '../../yaml/check.ts';
import { flag, number, oneOf, readNumber, text } from '../../yaml/scalars.ts';
import { command, computed, texts } from './schema.ts';

export const TYPES = Object.keys(RESOURCE_TYPES).filter((type) => !MANIFEST_ONLY_TYPES.includes(type));
/** The types that take one of `content`, `source` and `template`. */
export const HAVE_CONTENT = ['file', 'concat::fragment'];
export const LINKS = ['require', 'before', 'notify', 'subscribe'] as const;

const MODE = /^([0-7]{3,4}|0o[0-7]{3,4}|[ugoa]*([-+=][rwxXstugo]*)+(,[ugoa]*([-+=][rwxXstugo]*)+)*)$/;
const mode = scalar('a mode such as 0644 or u+x', { type: ['string', 'integer'] }, (written) =>
  MODE.test(written)
    ? written.replace(/^(0o)?([0-7]+)$/, (_all, _prefix, digits) => digits.padStart(4, '0'))
    : undefined,
);
const seconds = scalar('a number of seconds, or a time such as 5m', { type: ['string', 'number'] }, (written) => {
  const milliseconds = readDuration(written);
  return milliseconds === undefined ? readNumber(written) : milliseconds / 1000;
});

/** The schema of an attribute that is not free text, whose value must be known when the file is read. */
export function staticSchema(
  attribute: string,
  kind: AttributeKind,
): z.ZodMiniType<string | number | boolean> | undefined {
  if (typeof kind !== 'string') return oneOf(kind);
  if (kind === 'number' || kind === 'numbers') return ['timeout', 'try_sleep'].includes(attribute) ? seconds : number;
  if (kind === 'boolean') return flag;
  return kind === 'mode' ? mode : undefined;
}

function attributeSchema(kind: AttributeKind, attribute: string): z.ZodMiniType {
  const schema = staticSchema(attribute, kind);
  if (kind === 'numbers') return either('a number, or a list', computed(number), z.array(computed(number)));
  if (schema) return computed(schema);
  if (kind === 'commands') return either('a command, as text or as a list', text, z.array(command));
  if (kind === 'command') return command;
  return kind === 'texts' ? texts : text;
}

const schemas = new Map<string, z.ZodMiniObject>();

export function resourceSchema(type: string): z.ZodMiniObject {
  const schema =
    schemas.get(type) ??
    z.extend(
      keys({
        ...mapValues<AttributeKind, z.ZodMiniType>(
          { ...schemaOf(type)?.attributes, ...META_ATTRIBUTES },
          attributeSchema,
        ),
        ...Object.fromEntries(LINKS.map((link) => [link, texts])),
        ...(HAVE_CONTENT.includes(type) && { template: text }),
      }),
      { [type]: text },
    );
  schemas.set(type, schema);
  return schema;
}

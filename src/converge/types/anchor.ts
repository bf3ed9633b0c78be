import type { AttributesOf } from '../resource/attributes.ts';
import type { ResourceType } from '../resource/resource-type.ts';

/** Does nothing but hold a place in the order, and pass notifications on. */
export const anchor: ResourceType<AttributesOf<'anchor'>> = {
  prepare: ({ title, attributes }) => ({
    identity: attributes.name ?? title,
    async sync() {},
    async refresh() {},
  }),
};

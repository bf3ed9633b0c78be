import type { AttributesOf } from '../resource/attributes.ts';
import { REDACTED } from '../resource/redact.ts';
import type { ResourceType } from '../resource/resource-type.ts';

/** Reports a message, which counts as a change in every run. */
export const notify: ResourceType<AttributesOf<'notify'>> = {
  prepare({ title, attributes, sensitive }) {
    const { name = title, message = name } = attributes;
    const text = typeof message === 'string' ? message : JSON.stringify(message);
    return {
      identity: name,
      sync: (evaluation) => evaluation.changed(sensitive.includes('message') ? REDACTED : text),
    };
  },
};

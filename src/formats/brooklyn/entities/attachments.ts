// Reads an entity's attachments: its initializers, enrichers and policies.
import { own } from '../../../model/value.ts';
import { type Problems, quote } from '../../problems/problems.ts';
import { nearest } from '../../problems/suggest.ts';
import { entriesOf, get, isNull, type Node } from '../../yaml/node.ts';
import { ATTACHMENT_KEYS, type AttachmentType } from './attachment-types.ts';
import { type Catalog, TYPE_KEYS, typeName, typeOf } from './catalog.ts';
import type { Attachment, Context, Setting } from './entity.ts';
import { className } from './types.ts';

/** Keys that are errors, since ignoring them would give another value. */
const REFUSED =
  /^(transformation|headers$|username$|password$|commandUrl$|valueFilter$|hardcodedProducers$|entityFilter$)/;
/** Keys that Brooklyn declares and billet ignores, with a warning. */
const IGNORED =
  /^(resize(Up|Down)Iteration|failOnNum|password\.|value\.on\.error|defaultValueFor|valueToReport|format$|useLastYaml|preemptive|maxSizeReached|maxReached|entityFailed\.republish|quorum\.|logWarning)/;
const PREFIXES = /^(enricher\.|autoscaler\.)?(joiner\.|aggregating\.|aggregator\.|propagating\.)?/;
const LABELS = [...TYPE_KEYS, 'brooklyn.config', 'uniqueTag', 'id', 'name', 'description', 'brooklyn.tags'];

function hintFor(key: string, known: string[]): string {
  const near = key === 'serviceFailedStabilizationDelay' ? 'entityFailed.stabilizationDelay' : nearest(key, known);
  return near ? `; did you mean ${quote(near)}?` : '';
}

export function readAttachment(
  node: Node,
  context: Context,
  catalog: Catalog,
  problems: Problems,
): Attachment | undefined {
  const layers = catalog.layersOf(node);
  const written = typeOf(layers[0].body);
  if (!written) return problems.add(node, '"type" is missing here');
  const type = className(typeName(written)) as AttachmentType;
  const known = own(ATTACHMENT_KEYS, type);
  if (!known) {
    const choices = `billet translates ${Object.keys(ATTACHMENT_KEYS).join(', ')}`;
    return problems.add(written, `cannot use the type ${typeName(written)}: it has no translation; ${choices}`);
  }
  const config = new Map<string, Setting>();
  const entries = layers.flatMap(({ body }) => [...entriesOf(body), ...entriesOf(get(body, 'brooklyn.config'))]);
  for (const { name, key, value } of entries) {
    const short = name.replace(PREFIXES, '');
    if (isNull(value)) continue;
    if (known.includes(short)) config.set(short, { ...context, node: value });
    else if (REFUSED.test(short)) problems.add(key, `cannot translate ${quote(name)} of a ${type}; do without it`);
    else if (IGNORED.test(short)) problems.warn(key, `${quote(name)} has no counterpart in billet, and is ignored`);
    else if (!LABELS.includes(name))
      problems.warn(key, `${type} has no key ${quote(name)}, so it is ignored${hintFor(short, known)}`);
  }
  return { type, place: written, config };
}

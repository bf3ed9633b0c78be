// Initializers, enrichers and policies: what is attached to an entity.
import { own } from '../../../model/value.ts';
import { type Problems, quote } from '../../problems/problems.ts';
import { nearest } from '../../problems/suggest.ts';
import { entriesOf, get, isNull, type Node, type Place } from '../../yaml/node.ts';
import { type Catalog, TYPE_KEYS, typeName, typeOf } from './catalog.ts';
import type { Context, Setting } from './entities.ts';
import { className } from './types.ts';

const SENSOR = ['name', 'period', 'targetType', 'suppressDuplicates', 'onlyIfServiceUp', 'logWarningGraceTime'];
const ENRICHER = ['producer', 'sourceSensor', 'targetSensor', 'suppressDuplicates'];
const FAILURE = ['failOnRecurringFailuresInThisDuration', 'setOnFireOnFailure', 'failureSensorToMonitor'];

/** The keys of each type, without the prefixes that Brooklyn lets one leave out. */
const KEYS = {
  SshCommandSensor: [...SENSOR, 'command', 'executionDir', 'shell.env'],
  HttpRequestSensor: [...SENSOR, 'uri', 'jsonPath'],
  StaticSensor: [...SENSOR, 'static.value', 'static.timeout', 'timeout'],
  CreatePasswordSensor: SENSOR,
  SshCommandEffector: ['name', 'description', 'command', 'executionDir', 'executionTarget', 'parameters', 'shell.env'],
  Transformer: [...ENRICHER, 'targetValue', 'triggerSensors'],
  Aggregator: [...ENRICHER, 'fromMembers', 'fromChildren', 'transformation', 'excludeBlank'],
  Joiner: [...ENRICHER, 'separator', 'keyValueSeparator', 'joinMapEntries', 'quote', 'minimum', 'maximum'],
  Propagator: [...ENRICHER, 'inclusions', 'propagating', 'propagatingAll', 'propagatingAllBut', 'sensorMapping'],
  ServiceFailureDetector: [
    ...['entityFailed', 'entityRecovered', 'serviceOnFire'].map((event) => `${event}.stabilizationDelay`),
    'onlyReportIfPreviouslyUp',
  ],
  ServiceRestarter: FAILURE,
  ServiceReplacer: FAILURE,
  AutoScalerPolicy: [
    ...['metric', 'entityWithMetric', 'metricLowerBound', 'metricUpperBound', 'minPoolSize', 'maxPoolSize'],
    ...['resizeUpStabilizationDelay', 'resizeDownStabilizationDelay', 'minPeriodBetweenExecs'],
  ],
};
export type AttachmentType = keyof typeof KEYS;

/** Without these, the attachment would give another value. */
const REFUSED =
  /^(transformation|headers$|username$|password$|commandUrl$|valueFilter$|hardcodedProducers$|entityFilter$)/;
/** Brooklyn declares these, and billet does as well as it can without them. */
const PASSED_OVER =
  /^(resize(Up|Down)Iteration|failOnNum|password\.|value\.on\.error|defaultValueFor|valueToReport|format$|useLastYaml|preemptive|maxSizeReached|maxReached|entityFailed\.republish|quorum\.|logWarning)/;
const PREFIXES = /^(enricher\.|autoscaler\.)?(joiner\.|aggregating\.|aggregator\.|propagating\.)?/;
const LABELS = [...TYPE_KEYS, 'brooklyn.config', 'uniqueTag', 'id', 'name', 'description', 'brooklyn.tags'];

export interface Attachment {
  type: AttachmentType;
  place: Place;
  config: Map<string, Setting>;
}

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
  const known = own(KEYS, type);
  if (!known) {
    const choices = `billet translates ${Object.keys(KEYS).join(', ')}`;
    return problems.add(written, `cannot use the type ${typeName(written)}: it has no translation; ${choices}`);
  }
  const config = new Map<string, Setting>();
  const entries = layers.flatMap(({ body }) => [...entriesOf(body), ...entriesOf(get(body, 'brooklyn.config'))]);
  for (const { name, key, value } of entries) {
    const short = name.replace(PREFIXES, '');
    if (isNull(value)) continue;
    if (known.includes(short)) config.set(short, { ...context, node: value });
    else if (REFUSED.test(short)) problems.add(key, `cannot translate ${quote(name)} of a ${type}; do without it`);
    else if (PASSED_OVER.test(short)) problems.warn(key, `${quote(name)} has no counterpart in billet, and is ignored`);
    else if (!LABELS.includes(name))
      problems.warn(key, `${type} has no key ${quote(name)}, so it is ignored${hintFor(short, known)}`);
  }
  return { type, place: written, config };
}

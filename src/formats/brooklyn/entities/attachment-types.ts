// The initializers, enrichers and policies that billet has a translation for, and the keys that each takes.

const SENSOR = ['name', 'period', 'targetType', 'suppressDuplicates', 'onlyIfServiceUp', 'logWarningGraceTime'];
const ENRICHER = ['producer', 'sourceSensor', 'targetSensor', 'suppressDuplicates'];
const FAILURE = ['failOnRecurringFailuresInThisDuration', 'setOnFireOnFailure', 'failureSensorToMonitor'];

/** The keys of each type, without the prefixes that Brooklyn lets one leave out. */
export const ATTACHMENT_KEYS = {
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
export type AttachmentType = keyof typeof ATTACHMENT_KEYS;

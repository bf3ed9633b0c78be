// Translates the restarter, the replacer and the auto-scaler.
import { quote } from '../../problems/problems.ts';
import type { AttachmentType } from '../entities/attachment-types.ts';
import type { Attachment } from '../entities/entity.ts';
import { type Entity, titleOf } from '../entities/entity.ts';
import type { Application } from '../entities/layout.ts';
import { at, type Tree } from '../native-tree.ts';
import { attempt, refuse } from '../refusal.ts';
import { findConfig, nativeTime, settingOf, textIn, timeIn } from '../values/config.ts';
import { entityAt } from '../values/enrichers.ts';
import { nativeOf } from '../values/results.ts';
import { publisherOf } from '../values/sensors.ts';
import type { View } from '../values/view.ts';

const RESTARTER_WINDOW_MS = 180_000;
/**
 * The least delay before healing. It is shorter than the pause before a failed service is retried, which would restart
 * the count.
 */
const MIN_HEAL_AFTER_MS = 20_000;
const UNBOUNDED_POOL = 100;
/** The kind of entity that each policy acts on. */
const POLICY_TARGETS: Partial<Record<AttachmentType, Entity['kind']>> = {
  ServiceRestarter: 'process',
  ServiceReplacer: 'cluster',
  AutoScalerPolicy: 'cluster',
};

function attached(entity: Entity | undefined, type: AttachmentType): Attachment | undefined {
  return entity?.attachments.findLast((attachment) => attachment.type === type);
}

function timeAt(view: View, attachment: Attachment | undefined, key: string): number | undefined {
  return attachment && attempt(view.translation.problems, () => timeIn(settingOf(view, attachment, key)));
}

export function failureDelay(view: View, entity: Entity): number | undefined {
  return timeAt(view, attached(entity, 'ServiceFailureDetector'), 'entityFailed.stabilizationDelay');
}

export function restartOf(view: View, entity: Entity): Tree {
  const restarter = attached(entity, 'ServiceRestarter');
  // With a replacer and no restarter, the first failure leads to replacement, so nothing is restarted.
  if (!restarter) return entity.role && attached(entity.parent, 'ServiceReplacer') ? { max: 0 } : undefined;
  const window = timeAt(view, restarter, 'failOnRecurringFailuresInThisDuration') ?? RESTARTER_WINDOW_MS;
  return at(restarter.place, window > 0 ? { max: 1, window: nativeTime(window) } : { window: '1s' });
}

export function healOf(view: View, { entity, memberships: [member] }: Application): Tree {
  const replacer = attached(member?.parent, 'ServiceReplacer');
  return (
    replacer && at(replacer.place, { after: nativeTime(Math.max(failureDelay(view, entity) ?? 0, MIN_HEAL_AFTER_MS)) })
  );
}

/** The members' sensor whose mean the auto-scaler watches, or undefined if that sensor could never have a value. */
function measuredBy(view: View, scaler: Attachment, member: Entity): string | undefined {
  const found = settingOf(view, scaler, 'metric') ?? refuse(scaler.place, 'an auto-scaler needs a "metric"');
  const metric = textIn(found) ?? '';
  const cluster = entityAt(view, scaler, 'entityWithMetric') ?? member.parent ?? member;
  const aggregator = publisherOf(view, cluster, metric);
  const setting = (key: string): string | undefined => aggregator && textIn(settingOf(view, aggregator, key));
  if (
    aggregator &&
    (cluster !== member.parent || aggregator.type !== 'Aggregator' || setting('transformation') !== 'average')
  )
    refuse(
      found.place,
      `cannot scale by ${quote(metric)}: it must be an Aggregator's average over this cluster's members`,
    );
  const sensor = setting('sourceSensor');
  const source = sensor === undefined ? undefined : publisherOf(view, member, sensor);
  if (source?.type === 'SshCommandSensor' || source?.type === 'HttpRequestSensor') return sensor;
  if (source) refuse(source.place, `cannot scale by a ${source.type}; use an SshCommandSensor or an HttpRequestSensor`);
  const missing = `${quote(sensor ?? metric)} on ${titleOf(aggregator ? member : cluster)}`;
  view.translation.problems.warn(found.place, `the auto-scaler is left out, since nothing publishes ${missing}`);
  return undefined;
}

export interface Scaling {
  sensor: string;
  /** Builds the `scale` section. `metric` is the name that the sensor got. */
  tree(metric: string): Tree;
  /** The least and the most units. */
  bounds: [number, number];
}

export function scalingOf(view: View, { entity, memberships }: Application): Scaling | undefined {
  const [member] = memberships;
  const scaler = member?.role === 'member' ? attached(member.parent, 'AutoScalerPolicy') : undefined;
  if (!scaler || !member?.parent) return undefined;
  const { layout, problems } = view.translation;
  if (member !== entity || memberships.length > 1 || layout?.below(member).length !== 1)
    refuse(scaler.place, 'cannot scale a cluster that is nested, or whose members have parts; make each one process');
  const sensor = measuredBy(view, scaler, member);
  if (sensor === undefined) return undefined;

  const size = (text: string | undefined): number | undefined => {
    if (text === undefined) return undefined;
    return /^\d+$/.test(text) ? Number(text) : refuse(scaler.place, `${quote(text)} is not a size`);
  };
  const first = Number(member.parent.children.some(({ role }) => role === 'first'));
  const limit = size(
    textIn(settingOf(view, scaler, 'maxPoolSize') ?? findConfig(view, member.parent, 'cluster.max.size')),
  );
  if (limit === undefined) problems.warn(scaler.place, `with no "maxPoolSize", it grows to at most ${UNBOUNDED_POOL}`);
  const min = Math.max((size(textIn(settingOf(view, scaler, 'minPoolSize'))) ?? 1) - first, 1);
  const max = (limit ?? UNBOUNDED_POOL) - first;
  const [above, below] = ['metricUpperBound', 'metricLowerBound'].map((key) => {
    const { result, place } = settingOf(view, scaler, key) ?? refuse(scaler.place, `an auto-scaler needs "${key}"`);
    return at(place, nativeOf(result));
  });
  const delays = ['resizeUpStabilizationDelay', 'resizeDownStabilizationDelay', 'minPeriodBetweenExecs'];
  const cooldown = nativeTime(Math.max(...delays.map((key) => timeAt(view, scaler, key) ?? 0)));
  return {
    sensor,
    bounds: [min, max],
    tree: (metric) => at(scaler.place, { min, max, metric, above, below, cooldown }),
  };
}

/** Warns of policies that have nothing to act on. */
export function checkPolicies({ kind, attachments }: Entity, view: View): void {
  const { problems } = view.translation;
  for (const attachment of attachments) {
    const { type, place } = attachment;
    const monitored = attempt(problems, () => textIn(settingOf(view, attachment, 'failureSensorToMonitor')));
    if (monitored && !monitored.startsWith('ha.entityFailed'))
      problems.warn(place, `${quote(monitored)} is not watched: only a failure of the service counts`);
    const needed = POLICY_TARGETS[type] ?? kind;
    if (kind !== needed) problems.warn(place, `this ${type} is left out, since it is not on a ${needed}`);
  }
}

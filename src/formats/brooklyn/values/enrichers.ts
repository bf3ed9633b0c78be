// Evaluates enrichers, which compute sensors from other sensors.
import { quote } from '../../problems/problems.ts';
import type { Place } from '../../yaml/node.ts';
import type { Attachment } from '../entities/entity.ts';
import { type Entity, titleOf } from '../entities/entity.ts';
import { refuse } from '../refusal.ts';
import { flagIn, settingOf, textIn } from './config.ts';
import {
  entriesIn,
  isNothing,
  joined,
  opened,
  type Part,
  partsOf,
  type Result,
  staticValue,
  textFrom,
} from './results.ts';
import type { View } from './view.ts';

interface Enricher {
  view: View;
  entity: Entity;
  attachment: Attachment;
  /** Reads a sensor. Returns undefined if it is never published. */
  read(entity: Entity, sensor: string, place: Place): Result | undefined;
}

/** The sensor that an enricher sets. Undefined for a Propagator, which may set many. */
export function targetOf(view: View, attachment: Attachment): string | undefined {
  if (attachment.type === 'Propagator') return undefined;
  return textIn(settingOf(view, attachment, 'targetSensor') ?? settingOf(view, attachment, 'sourceSensor'));
}

export function entityAt(view: View, attachment: Attachment, key: string): Entity | undefined {
  const found = settingOf(view, attachment, key);
  if (!found) return undefined;
  return found.result.kind === 'entity'
    ? found.result.entity
    : refuse(found.place, 'write $brooklyn:entity("ID") here');
}

function namesAt({ view, attachment }: Enricher, key: string): string[] {
  const found = settingOf(view, attachment, key);
  return found ? [staticValue(found.result, found.place)].flat().map(String) : [];
}

function producerOf({ view, entity, attachment }: Enricher): Entity {
  return entityAt(view, attachment, 'producer') ?? entity;
}

function source(enricher: Enricher, entity = producerOf(enricher)): Result {
  const { attachment, read } = enricher;
  const [name = refuse(attachment.place, `this ${attachment.type} needs "enricher.sourceSensor"`)] = namesAt(
    enricher,
    'sourceSensor',
  );
  const place = attachment.config.get('sourceSensor')?.node ?? attachment.place;
  return (
    read(entity, name, place) ??
    refuse(place, `nothing that billet knows publishes ${quote(name)} on ${titleOf(entity)}`)
  );
}

function transformed(enricher: Enricher): Result {
  const { view, attachment, read } = enricher;
  // Using service.isUp as a trigger is the usual way of saying "not before the producer is up".
  if ([...namesAt(enricher, 'sourceSensor'), ...namesAt(enricher, 'triggerSensors')].includes('service.isUp'))
    read(producerOf(enricher), 'service.isUp', attachment.place);
  return settingOf(view, attachment, 'targetValue')?.result ?? source(enricher);
}

function aggregated(enricher: Enricher, sensor: string, place: Place): Result {
  const { view, attachment, read } = enricher;
  const producer = producerOf(enricher);
  const how = textIn(settingOf(view, attachment, 'transformation')) ?? 'list';
  const [name = ''] = namesAt(enricher, 'sourceSensor');
  if (how === 'first') return source(enricher, producer.children[0]);
  if (how !== 'list')
    refuse(place, `${quote(sensor)} is the ${how} of other sensors, which only an auto-scaler can use`);
  const member = producer.children.find(({ role }) => role === 'member');
  const items = producer.children.flatMap((child) => (child !== member && read(child, name, place)) || []);
  const [application] = member ? (view.translation.layout?.below(member) ?? []) : [];
  const loop = application && view.loop(sensor, application, place, () => source(enricher, member));
  return { kind: 'list', items, loop };
}

function joinedText(enricher: Enricher, place: Place): Result {
  const setting = (key: string): ReturnType<typeof settingOf> => settingOf(enricher.view, enricher.attachment, key);
  let list = opened(source(enricher), place);
  if (list.kind === 'mapping') {
    const joint = flagIn(setting('joinMapEntries')) ? (textIn(setting('keyValueSeparator')) ?? '=') : undefined;
    const items = [...list.entries].map(([key, { get }]) => {
      const value = get();
      return joint === undefined || isNothing(value) ? value : textFrom([key, joint, ...partsOf(value)]);
    });
    list = { kind: 'list', items };
  }
  if (list.kind !== 'list') return refuse(enricher.attachment.place, 'a Joiner needs a list or a mapping to join');
  const maximum = Number(textIn(setting('maximum')) ?? -1);
  const items = list.items.filter((item) => !isNothing(item)).slice(0, maximum < 0 ? undefined : maximum);
  const limit = maximum < 0 ? '' : ` limit: ${maximum - items.length}`;
  const loop = list.loop && { ...list.loop, over: list.loop.over + limit };
  const inQuotes = (item: Result): Part[] => [
    '"',
    ...partsOf(item).map((part) => (typeof part === 'string' ? part.replace(/["$`\\]/g, '\\$&') : part)),
    '"',
  ];
  const write = flagIn(setting('quote')) === false ? partsOf : inQuotes;
  return textFrom(joined({ kind: 'list', items, loop }, textIn(setting('separator')) ?? ',', write));
}

function propagated(enricher: Enricher, sensor: string, place: Place): Result | undefined {
  const { view, entity, attachment, read } = enricher;
  const mapping = settingOf(view, attachment, 'sensorMapping');
  const [renamed] =
    [...(mapping ? entriesIn(mapping.result, mapping.place) : [])].find(
      ([, to]) => staticValue(to.get(), to.place) === sensor,
    ) ?? [];
  const takesAll = flagIn(settingOf(view, attachment, 'propagatingAll')) || attachment.config.has('propagatingAllBut');
  // An entity's own state is never taken from another.
  const isTaken = takesAll
    ? !sensor.startsWith('service.') && !namesAt(enricher, 'propagatingAllBut').includes(sensor)
    : [...namesAt(enricher, 'inclusions'), ...namesAt(enricher, 'propagating')].includes(sensor);
  const name = renamed ?? (isTaken ? sensor : undefined);
  if (name === undefined) return undefined;
  const producer = producerOf(enricher);
  return producer === entity && name === sensor ? undefined : read(producer, name, place);
}

export function enriched(enricher: Enricher, sensor: string, place: Place): Result | undefined {
  switch (enricher.attachment.type) {
    case 'Transformer':
      return transformed(enricher);
    case 'Aggregator':
      return aggregated(enricher, sensor, place);
    case 'Joiner':
      return joinedText(enricher, place);
    default:
      return propagated(enricher, sensor, place);
  }
}

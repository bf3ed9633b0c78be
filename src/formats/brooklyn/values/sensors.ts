// What a sensor reads as, for the application that asks.
import { own } from '../../../model/value.ts';
import { quote } from '../../problems/problems.ts';
import { nearest } from '../../problems/suggest.ts';
import type { Place } from '../../yaml/node.ts';
import type { Attachment } from '../entities/attachments.ts';
import { type Entity, lineage, titleOf } from '../entities/entities.ts';
import { type Application, mayBeEmpty } from '../entities/layout.ts';
import { keyName } from '../names.ts';
import { refuse } from '../refusal.ts';
import { findConfig, settingOf, textIn } from './config.ts';
import { enriched, targetOf } from './enrichers.ts';
import { holeIn, known, late, partsOf, type Result, textFrom } from './results.ts';
import type { View } from './view.ts';

/** Inside the unit's folder, which is Brooklyn's run directory. */
export const INSTALL_FOLDER = '.install';

interface Reading {
  view: View;
  entity: Entity;
  sensor: string;
  place: Place;
}

function applicationOf({ view, entity, sensor, place }: Reading): Application {
  const why = `${titleOf(entity)} has no machine, so it has no ${quote(sensor)}; name an entity that has one`;
  return view.translation.layout?.around(entity) ?? refuse(place, why);
}

/** A field that a unit knows of itself as `mine`, and of any other as `field`. */
function unitField(reading: Reading, mine: string, field: string, filter = ''): Result {
  const { view, sensor, place } = reading;
  const application = applicationOf(reading);
  if (view.isSelf(application)) return late(sensor, mine + filter);
  return late(`${application.name}.${sensor}`, `${view.unitOf(application, place)}.${field}${filter}`);
}

/** A value that only the unit itself can work out. */
function imported(reading: Reading, ready: boolean): Result {
  const { view, entity, sensor, place } = reading;
  const provider = applicationOf(reading);
  view.imports.push({ provider, entity, sensor });
  const unit = view.unitOf(provider, place, { ready, exports: true });
  return late(`${provider.name}.${sensor}`, `${unit}.exports.${keyName(sensor)}`);
}

function address(reading: Reading): Result {
  if (reading.view.sharesMachine(applicationOf(reading))) return late(reading.sensor, 'unit.address');
  return unitField(reading, 'unit.address', 'address');
}

function folder(key: string, inner: string): (reading: Reading) => Result {
  return (reading) => {
    const { view, entity } = reading;
    if (!view.isSelf(applicationOf(reading))) return imported(reading, false);
    return findConfig(view, entity, key)?.result ?? textFrom([...partsOf(late('unit.dir', 'unit.dir')), inner]);
  };
}

function whenUp(value: boolean | string): (reading: Reading) => Result {
  return ({ view, entity, place }) => {
    const below = view.translation.layout?.below(entity).filter((each) => !mayBeEmpty(each, entity)) ?? [];
    const isSoftware = entity.kind === 'process' || entity.kind === 'machine';
    for (const application of isSoftware ? below.slice(0, 1) : below) view.await(application, place);
    return known(value, place);
  };
}

function memberId(reading: Reading): Result | undefined {
  const member = lineage(reading.entity).find(({ role }) => role);
  if (!member || member.role === 'first') return member && known(0, reading.place);
  const afterFirst = member.parent?.children.some(({ role }) => role === 'first');
  return unitField(reading, 'unit.slot', 'slot', afterFirst ? ' | plus: 1' : '');
}

function entityId(reading: Reading): Result {
  const { view, entity, sensor, place } = reading;
  if (view.translation.layout?.of(entity)) return unitField(reading, 'unit.name', 'name', ' | replace: "/", "-"');
  return entity.parent ? known(entity.ids[0] ?? entity.kind, place) : late(sensor, 'deployment.name');
}

export function entityResult(view: View, entity: Entity, place: Place, isFirst = false): Result {
  const id = (): Result => entityId({ view, entity, sensor: 'entity.id', place });
  return { kind: 'entity', entity, isFirst, id: isFirst ? () => view.asFirst(entity, id) : id };
}

function firstMember({ view, entity, place }: Reading): Result | undefined {
  const cluster = entity.role ? entity.parent : entity;
  const member = cluster?.children.find(({ role }) => role);
  return member && entityResult(view, member, place, member.role === 'member');
}

function isFirstMember(reading: Reading): Result | undefined {
  const id = memberId(reading);
  const slot = id && holeIn(id)?.expression;
  if (!slot || slot.includes('|')) return id && known(!slot, reading.place);
  const template = `{% if ${slot} == 0 %}true{% else %}false{% endif %}`;
  return textFrom([{ name: reading.sensor, template }]);
}

const installFolder = folder('install.dir', `/${INSTALL_FOLDER}`);
const BUILT_IN: Record<string, (reading: Reading) => Result | undefined> = {
  ...Object.fromEntries(
    ['name', 'address', 'subnet.hostname', 'subnet.address'].map((end) => [`host.${end}`, address]),
  ),
  'service.isUp': whenUp(true),
  'service.process.isRunning': whenUp(true),
  'service.state': whenUp('RUNNING'),
  'cluster.one_and_all.members.up': whenUp(true),
  'run.dir': folder('run.dir', ''),
  'install.dir': installFolder,
  'expandedinstall.dir': installFolder,
  'entity.id': entityId,
  'application.id': ({ sensor }) => late(sensor, 'deployment.name'),
  'cluster.member.id': memberId,
  'cluster.first': isFirstMember,
  'cluster.first.entity': firstMember,
  'cluster.entity': ({ view, entity: { role, parent }, place }) => role && parent && entityResult(view, parent, place),
  'download.url': ({ view, entity, sensor }) => findConfig(view, entity, sensor)?.result,
};

export function builtInSensor(view: View, entity: Entity, sensor: string, place: Place): Result | undefined {
  const reading = { view, entity, sensor, place };
  const port = view.translation.ports.get(entity)?.find(({ key }) => key === sensor);
  return port ? unitField(reading, `ports.${port.name}`, `ports.${port.name}`) : own(BUILT_IN, sensor)?.(reading);
}

/** The name of the one sensor that an attachment publishes. */
export function publishedBy(view: View, attachment: Attachment): string | undefined {
  return attachment.type.endsWith('Sensor') ? textIn(settingOf(view, attachment, 'name')) : targetOf(view, attachment);
}

export function publisherOf(view: View, entity: Entity, sensor: string): Attachment | undefined {
  return entity.attachments.findLast((attachment) => publishedBy(view, attachment) === sensor);
}

function published(reading: Reading, attachment: Attachment): Result | undefined {
  const { view, entity, sensor, place } = reading;
  switch (attachment.type) {
    case 'StaticSensor':
      return settingOf(view, attachment, 'static.value')?.result ?? known(null, place);
    case 'CreatePasswordSensor': {
      const owner = entity.ids[0] ?? view.translation.layout?.of(entity)?.name ?? entity.kind;
      return view.use(view.translation.inputs.secret(sensor, owner, { generate: true }, attachment.place));
    }
    case 'SshCommandSensor':
      if (!view.isSelf(applicationOf(reading))) return imported(reading, true);
      return refuse(
        place,
        `an entity cannot be given its own polled sensor ${quote(sensor)}; run the command in place`,
      );
    case 'HttpRequestSensor':
      return refuse(place, `${quote(sensor)} becomes a metric, which no unit can read; use an SshCommandSensor`);
    default:
      return enriched({ view, entity, attachment, read: (...args) => findSensor(view, ...args) }, sensor, place);
  }
}

function findSensor(view: View, entity: Entity, sensor: string, place: Place): Result | undefined {
  return view.nested(place, () => {
    const reading = { view, entity, sensor, place };
    const publisher = publisherOf(view, entity, sensor);
    if (publisher) return published(reading, publisher);
    for (const propagator of entity.attachments.filter(({ type }) => type === 'Propagator')) {
      const result = published(reading, propagator);
      if (result) return result;
    }
    return builtInSensor(view, entity, sensor, place);
  });
}

export function sensorOf(view: View, entity: Entity, sensor: string, place: Place): Result {
  const result = findSensor(view, entity, sensor, place);
  if (result) return result;
  const names = [...entity.attachments.flatMap((each) => publishedBy(view, each) ?? []), ...Object.keys(BUILT_IN)];
  const near = nearest(sensor, names);
  const advice = findConfig(view, entity, sensor)
    ? 'it is config, so read it with $brooklyn:config'
    : near
      ? `did you mean ${quote(near)}?`
      : 'add a sensor or an enricher that does';
  return refuse(place, `nothing that billet knows publishes ${quote(sensor)} on ${titleOf(entity)}; ${advice}`);
}

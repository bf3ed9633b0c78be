// Evaluates a sensor, as seen from the application that reads it.
import { own } from '../../../model/value.ts';
import { quote } from '../../problems/problems.ts';
import { nearest } from '../../problems/suggest.ts';
import type { Place } from '../../yaml/node.ts';
import type { Attachment } from '../entities/entity.ts';
import { type Entity, lineage, titleOf } from '../entities/entity.ts';
import { type Application, mayBeEmpty } from '../entities/layout.ts';
import { keyName } from '../names.ts';
import { refuse } from '../refusal.ts';
import { findConfig, settingOf, textIn } from './config.ts';
import { enriched, targetOf } from './enrichers.ts';
import { holeIn, known, late, partsOf, type Result, textFrom } from './results.ts';
import type { View } from './view.ts';

/** Brooklyn's install directory. It is inside the unit's directory, which is Brooklyn's run directory. */
export const INSTALL_DIRECTORY = '.install';

interface SensorQuery {
  view: View;
  entity: Entity;
  sensor: string;
  place: Place;
}

function applicationOf({ view, entity, sensor, place }: SensorQuery): Application {
  const why = `${titleOf(entity)} has no machine, so it has no ${quote(sensor)}; name an entity that has one`;
  return view.translation.layout?.around(entity) ?? refuse(place, why);
}

/** A field that a unit knows of itself as `mine`, and of any other as `field`. */
function unitField(query: SensorQuery, mine: string, field: string, filter = ''): Result {
  const { view, sensor, place } = query;
  const application = applicationOf(query);
  if (view.isSelf(application)) return late(sensor, mine + filter);
  return late(`${application.name}.${sensor}`, `${view.unitOf(application, place)}.${field}${filter}`);
}

/** Reads a sensor through its unit's exports, since only that unit can compute the value. */
function imported(query: SensorQuery, ready: boolean): Result {
  const { view, entity, sensor, place } = query;
  const provider = applicationOf(query);
  view.imports.push({ provider, entity, sensor });
  const unit = view.unitOf(provider, place, { ready, exports: true });
  return late(`${provider.name}.${sensor}`, `${unit}.exports.${keyName(sensor)}`);
}

function address(query: SensorQuery): Result {
  if (query.view.sharesMachine(applicationOf(query))) return late(query.sensor, 'unit.address');
  return unitField(query, 'unit.address', 'address');
}

function directory(key: string, inner: string): (query: SensorQuery) => Result {
  return (query) => {
    const { view, entity } = query;
    if (!view.isSelf(applicationOf(query))) return imported(query, false);
    return findConfig(view, entity, key)?.result ?? textFrom([...partsOf(late('unit.dir', 'unit.dir')), inner]);
  };
}

function whenUp(value: boolean | string): (query: SensorQuery) => Result {
  return ({ view, entity, place }) => {
    const below = view.translation.layout?.below(entity).filter((each) => !mayBeEmpty(each, entity)) ?? [];
    const isSoftware = entity.kind === 'process' || entity.kind === 'machine';
    for (const application of isSoftware ? below.slice(0, 1) : below) view.await(application, place);
    return known(value, place);
  };
}

function memberId(query: SensorQuery): Result | undefined {
  const member = lineage(query.entity).find(({ role }) => role);
  if (!member || member.role === 'first') return member && known(0, query.place);
  const afterFirst = member.parent?.children.some(({ role }) => role === 'first');
  return unitField(query, 'unit.slot', 'slot', afterFirst ? ' | plus: 1' : '');
}

function entityId(query: SensorQuery): Result {
  const { view, entity, sensor, place } = query;
  if (view.translation.layout?.of(entity)) return unitField(query, 'unit.name', 'name', ' | replace: "/", "-"');
  return entity.parent ? known(entity.ids[0] ?? entity.kind, place) : late(sensor, 'deployment.name');
}

export function entityResult(view: View, entity: Entity, place: Place, isFirst = false): Result {
  const id = (): Result => entityId({ view, entity, sensor: 'entity.id', place });
  return { kind: 'entity', entity, isFirst, id: isFirst ? () => view.asFirst(entity, id) : id };
}

function firstMember({ view, entity, place }: SensorQuery): Result | undefined {
  const cluster = entity.role ? entity.parent : entity;
  const member = cluster?.children.find(({ role }) => role);
  return member && entityResult(view, member, place, member.role === 'member');
}

function isFirstMember(query: SensorQuery): Result | undefined {
  const id = memberId(query);
  const slot = id && holeIn(id)?.expression;
  if (!slot || slot.includes('|')) return id && known(!slot, query.place);
  const template = `{% if ${slot} == 0 %}true{% else %}false{% endif %}`;
  return textFrom([{ name: query.sensor, template }]);
}

const installDirectory = directory('install.dir', `/${INSTALL_DIRECTORY}`);
const BUILT_IN: Record<string, (query: SensorQuery) => Result | undefined> = {
  ...Object.fromEntries(
    ['name', 'address', 'subnet.hostname', 'subnet.address'].map((end) => [`host.${end}`, address]),
  ),
  'service.isUp': whenUp(true),
  'service.process.isRunning': whenUp(true),
  'service.state': whenUp('RUNNING'),
  'cluster.one_and_all.members.up': whenUp(true),
  'run.dir': directory('run.dir', ''),
  'install.dir': installDirectory,
  'expandedinstall.dir': installDirectory,
  'entity.id': entityId,
  'application.id': ({ sensor }) => late(sensor, 'deployment.name'),
  'cluster.member.id': memberId,
  'cluster.first': isFirstMember,
  'cluster.first.entity': firstMember,
  'cluster.entity': ({ view, entity: { role, parent }, place }) => role && parent && entityResult(view, parent, place),
  'download.url': ({ view, entity, sensor }) => findConfig(view, entity, sensor)?.result,
};

export function builtInSensor(view: View, entity: Entity, sensor: string, place: Place): Result | undefined {
  const query = { view, entity, sensor, place };
  const port = view.translation.ports.get(entity)?.find(({ key }) => key === sensor);
  return port ? unitField(query, `ports.${port.name}`, `ports.${port.name}`) : own(BUILT_IN, sensor)?.(query);
}

/** The name of the one sensor that an attachment publishes. */
export function publishedBy(view: View, attachment: Attachment): string | undefined {
  return attachment.type.endsWith('Sensor') ? textIn(settingOf(view, attachment, 'name')) : targetOf(view, attachment);
}

export function publisherOf(view: View, entity: Entity, sensor: string): Attachment | undefined {
  return entity.attachments.findLast((attachment) => publishedBy(view, attachment) === sensor);
}

function published(query: SensorQuery, attachment: Attachment): Result | undefined {
  const { view, entity, sensor, place } = query;
  switch (attachment.type) {
    case 'StaticSensor':
      return settingOf(view, attachment, 'static.value')?.result ?? known(null, place);
    case 'CreatePasswordSensor': {
      const owner = entity.ids[0] ?? view.translation.layout?.of(entity)?.name ?? entity.kind;
      return view.use(view.translation.inputs.secret(sensor, owner, { generate: true }, attachment.place));
    }
    case 'SshCommandSensor':
      if (!view.isSelf(applicationOf(query))) return imported(query, true);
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
    const query = { view, entity, sensor, place };
    const publisher = publisherOf(view, entity, sensor);
    if (publisher) return published(query, publisher);
    for (const propagator of entity.attachments.filter(({ type }) => type === 'Propagator')) {
      const result = published(query, propagator);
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
  let advice = near ? `did you mean ${quote(near)}?` : 'add a sensor or an enricher that does';
  if (findConfig(view, entity, sensor)) advice = 'it is config, so read it with $brooklyn:config';
  return refuse(place, `nothing that billet knows publishes ${quote(sensor)} on ${titleOf(entity)}; ${advice}`);
}

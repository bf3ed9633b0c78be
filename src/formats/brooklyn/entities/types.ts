// The Java types that billet has a translation for, and the config keys that each declares.
import { own } from '../../../model/value.ts';
import { quote } from '../../problems/problems.ts';
import { nearest } from '../../problems/suggest.ts';

export type Kind = 'group' | 'cluster' | 'machine' | 'same-server' | 'process';

export const ENTITY_TYPES: Record<string, Kind> = {
  BasicApplication: 'group',
  BasicStartable: 'group',
  BasicEntity: 'group',
  DynamicCluster: 'cluster',
  cluster: 'cluster',
  EmptySoftwareProcess: 'machine',
  MachineEntity: 'machine',
  server: 'machine',
  SameServerEntity: 'same-server',
  VanillaSoftwareProcess: 'process',
};

/**
 * A Brooklyn class's name without its package. Brooklyn has moved classes between packages, and still takes the old
 * names.
 */
export function className(type: string): string {
  return /^(?:org\.apache\.|io\.)?brooklyn\.(?:[a-z]+\.)*([A-Z]\w*)(?::[\w.-]+)?$/.exec(type)?.[1] ?? type;
}

const RECIPES: [RegExp, string][] = [
  [/tomcat|jboss|jetty|webapp(cluster|service)|appserver/i, 'tomcat'],
  [/nginx/i, 'nginx'],
  [/proxy|balancer|controller/i, 'haproxy'],
  [/postgres|mysql|maria|database/i, 'postgresql'],
];

export function isJavaClass(type: string): boolean {
  return /^[\w.]+\.[A-Z][\w$]*(:[\w.-]+)?$/.test(type);
}

export function entityTypeFault(type: string, items: string[]): string {
  const name = type.split('.').at(-1) ?? type;
  const near = nearest(type, items) ?? nearest(name, Object.keys(ENTITY_TYPES));
  if (type.includes('://'))
    return `cannot find the file ${quote(type)}; save it beside this one, and name it as classpath://NAME`;
  const isJava = isJavaClass(type) || /^(workflow|chef:)/.test(type);
  const recipe = RECIPES.find(([pattern]) => pattern.test(name))?.[1];
  const offer = recipe && `the nearest built-in recipe is "${recipe}"`;
  if (!isJava) {
    const advice = near ? `did you mean ${quote(near)}?` : 'give the file that defines it with --catalog FILE';
    return [`unknown type ${quote(type)}`, advice, offer].filter(Boolean).join('; ');
  }
  const isSlip = near && Math.abs(near.length - name.length) <= 2;
  const advice = /Fabric$/.test(name)
    ? 'a deployment has one location, so deploy its member once for each'
    : (offer ??
      (isSlip ? `did you mean ${near}?` : 'no built-in recipe is near, so write it as a VanillaSoftwareProcess'));
  return `cannot use the type ${type}: it exists only as Java code; ${advice}`;
}

/** Each key, with its other spellings. */
type Keys = Record<string, string[]>;

function camel(key: string): string {
  return key.replace(/\.(\w)/g, (_all, letter) => letter.toUpperCase());
}

function withCamel(...keys: string[]): Keys {
  return Object.fromEntries(keys.map((key) => [key, [camel(key)]]));
}

function plain(...keys: string[]): Keys {
  return Object.fromEntries(keys.map((key) => [key, []]));
}

function latch(step: string, older = step): [string, string[]] {
  return [`latch.${step}`, [`${older}.latch`, camel(`${step}.latch`)]];
}

const LATCHES: Keys = Object.fromEntries([
  ...['provision', 'start', 'setup', 'install', 'customize', 'launch'].map((step) => latch(step)),
  latch('preInstall.resources', 'resources.preInstall'),
  latch('install.resources', 'resources.install'),
  latch('customize.resources', 'resources.customize'),
  ['latch.launch.resources', ['resources.runtime.latch', 'runtimeResourcesLatch']],
]);
export const START_LATCHES = Object.keys(LATCHES);

const FILES: Keys = Object.fromEntries(
  ['preInstall', 'install', 'customize', 'runtime'].flatMap((stage) => [
    [`files.${stage.toLowerCase()}`, [`${stage}Files`]],
    [`templates.${stage.toLowerCase()}`, [`${stage}Templates`]],
  ]),
);

const AROUND = withCamel(
  ...['install', 'customize', 'launch'].flatMap((step) => [`pre.${step}.command`, `post.${step}.command`]),
);
const COMMANDS = plain(...['install', 'customize', 'launch', 'checkRunning', 'stop'].map((step) => `${step}.command`));
const PROVISIONING: Keys = withCamel('provisioning.properties');

const MACHINE: Keys = {
  ...PROVISIONING,
  ...LATCHES,
  ...FILES,
  ...AROUND,
  ...withCamel('download.url', 'install.dir', 'run.dir', 'start.timeout'),
  ...plain('template.substitutions', 'softwareProcess.serviceProcessIsRunningPollPeriod'),
  'latch.stop': ['stop.latch', 'stopLatch'],
  'shell.env': ['env'],
  'install.version': ['version'],
  'children.startable.mode': ['childStartMode'],
  'skip.install': ['install.skip', 'skipInstall'],
  'skip.start': ['entity.started', 'skipStart'],
  'skip.start.ifRunning': ['entity.running', 'skipStartIfRunning'],
  'required.ports': ['requiredOpenLoginPorts'],
  'inboundPorts.autoInfer': [],
  // These tune Brooklyn's own SSH sessions, directories and polling, and have nothing to act on here.
  ...plain('dontRequireTtyForSudo', 'sshMonitoring.enabled', 'install.unique_label', 'onbox.base.dir'),
  ...plain('onbox.base.dir.skipResolution', 'metrics.usage.retrieve'),
};

const CLUSTER: Keys = {
  'cluster.initial.size': ['initialSize'],
  'cluster.max.size': ['maxSize'],
  'cluster.initial.quorumSize': ['initialQuorumSize'],
  'dynamiccluster.memberspec': ['memberSpec'],
  'dynamiccluster.firstmemberspec': ['firstMemberSpec'],
  'dynamiccluster.quarantineFailedEntities': ['quarantineFailedEntities'],
  'dynamiccluster.restartMode': ['restartMode'],
  'dynamiccluster.maxConcurrentChildCommands': ['maxConcurrentChildCommands'],
  'dynamiccluster.zone.enable': ['enableAvailabilityZones'],
  'dynamiccluster.availabilityZones': ['availabilityZoneNames'],
};

const KEYS: Record<Kind, Keys> = {
  group: {},
  cluster: CLUSTER,
  machine: MACHINE,
  'same-server': { ...PROVISIONING, 'latch.start': LATCHES['latch.start'] ?? [] },
  process: { ...MACHINE, ...COMMANDS },
};

export function spellingsOf(kind: Kind): string[] {
  return Object.entries(KEYS[kind]).flat(2);
}

/** The main spelling of a key that the kind declares. */
export function declaredKey(kind: Kind, spelling: string): string | undefined {
  return Object.entries(KEYS[kind]).find(([key, others]) => key === spelling || others.includes(spelling))?.[0];
}

export function isCommand(key: string): boolean {
  return own({ ...COMMANDS, ...AROUND }, key) !== undefined;
}

/** The mappings to which a subtype or a child adds, where any other value is replaced. */
export const MERGED = ['shell.env', 'provisioning.properties', 'template.substitutions', ...Object.keys(FILES)];

/** Whether an entity of this kind uses the key up, so that its children do not inherit it. */
export function consumes(kind: Kind, key: string): boolean {
  if (kind === 'cluster') return own(CLUSTER, key) !== undefined;
  const isLifecycle = isCommand(key) || MERGED.includes(key) || key.startsWith('latch.');
  return (isLifecycle || ['download.url', 'children.startable.mode'].includes(key)) && key in KEYS[kind];
}

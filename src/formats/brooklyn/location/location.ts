// Translates a Brooklyn location into a billet location.
import { own, same, type Value } from '../../../model/value.ts';
import { quote } from '../../problems/problems.ts';
import { entriesOf, get, mappingOf, type Node, type Place, scalarOf, toValue } from '../../yaml/node.ts';
import { typeName, typeOf } from '../entities/catalog.ts';
import { type Setting, subtree } from '../entities/entity.ts';
import { at, type Tree } from '../native-tree.ts';
import { attempt, refuse } from '../refusal.ts';
import { chainIn } from '../values/expression.ts';
import { type Lazy, staticValue } from '../values/results.ts';
import type { View } from '../values/view.ts';
import { CREDENTIAL, isConstraint, refuseCredential, SSH_ADVICE, warnOfIgnored } from './provisioning.ts';

export interface TranslatedLocation {
  type?: string;
  tree?: Tree;
  /** Provisioning properties, such as sizes and images. An entity's own properties override these. */
  properties: Map<string, Lazy>;
  zone?: string;
}

/** A location with its catalog items and its bracketed settings merged in. */
interface Spec {
  name: string;
  place: Place;
  settings: Map<string, { key: Place; node: Node }>;
}

const MAX_HOSTS = 10_000;
const LABELS = ['name', 'displayName', 'id', 'osFamily'];
const CREDENTIAL_ADVICE: Record<string, string> = {
  'aws-ec2': 'set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or use ~/.aws/credentials',
  'openstack-nova': 'use clouds.yaml, or the OS_* variables',
};
const TYPES: Record<string, string> = {
  localhost: 'local',
  byon: 'ssh',
  'aws-ec2': 'ec2',
  'openstack-nova': 'openstack',
};
/** For each location type, billet's key by Brooklyn's. */
const SETTINGS: Record<string, Record<string, string>> = {
  ssh: { user: 'user', port: 'port', privateKeyFile: 'identity', hosts: 'hosts' },
  ec2: { region: 'region', loginUser: 'user', subnetId: 'subnets' },
  openstack: { region: 'region', loginUser: 'user', networkName: 'network' },
};

function specOf(view: View, node: Node, depth = 0): Spec {
  const [first, other] = entriesOf(node);
  const written = typeOf(node) ?? (first && !other ? scalarOf(first.key, first.name) : undefined);
  if (!written) return refuse(node, 'a location is a name, or a mapping of one name to its settings');
  const [, name = '', inline = ''] =
    /^(?:named:|brooklyn\.catalog:|jclouds:)?(.*?)(?::?\((.*)\))?$/s.exec(typeName(written)) ?? [];
  const pairs = [...inline.matchAll(/([\w.-]+)\s*=\s*(?:"([^"]*)"|((?:\{[^}]*\}|[^,])*))/g)].map(
    ([, key = '', quoted, bare = '']) => ({ name: key, key: written, value: scalarOf(written, quoted ?? bare.trim()) }),
  );
  const item = depth < 10 ? view.translation.catalog.find(name) : undefined;
  const spec: Spec =
    item?.itemType === 'location' ? specOf(view, item.body, depth + 1) : { name, place: written, settings: new Map() };
  const body = typeOf(node) ? get(node, 'brooklyn.config') : first?.value;
  for (const { name, key, value } of [...pairs, ...entriesOf(body)]) spec.settings.set(name, { key, node: value });
  return spec;
}

/** Splits at the commas that are outside all braces. */
function choicesIn(text: string): string[] {
  const choices = [''];
  let depth = 0;
  for (const sign of text) {
    depth += Number(sign === '{') - Number(sign === '}');
    if (sign === ',' && depth === 0) choices.push('');
    else choices[choices.length - 1] += sign;
  }
  return choices.map((choice) => choice.trim());
}

function counted(choice: string, place: Place): string[] {
  const [, from = '', to] = /^(\d+)\s*-\s*(\d+)$/.exec(choice) ?? [];
  if (to === undefined) return [choice];
  const length = Number(to) - Number(from) + 1;
  if (length < 1 || length > MAX_HOSTS)
    refuse(place, `the range ${choice} must run upwards, over at most ${MAX_HOSTS} hosts`);
  return Array.from({ length }, (_, index) => String(Number(from) + index).padStart(from.length, '0'));
}

/** Expands a host pattern: `10.0.0.{4,7-9}` is four hosts. */
function expanded(pattern: string, place: Place): string[] {
  const hosts = new Set<string>();
  const pending = choicesIn(pattern).reverse();
  for (let steps = 0, text = pending.pop(); text !== undefined; text = pending.pop()) {
    if (++steps > 4 * MAX_HOSTS || hosts.size > MAX_HOSTS) refuse(place, `this names more than ${MAX_HOSTS} hosts`);
    const [, before, inner, after] = /^(.*?)\{([^{}]*)\}(.*)$/s.exec(text) ?? [];
    if (inner === undefined) {
      if (/[{}]/.test(text)) refuse(place, 'the braces in these hosts do not match');
      hosts.add(text);
      continue;
    }
    const words = choicesIn(inner).flatMap((choice) => counted(choice, place));
    pending.push(...words.map((word) => before + word + after).reverse());
  }
  return [...hosts].filter(Boolean);
}

function hostsIn(value: Value, place: Place): Tree[] {
  if (Array.isArray(value)) return value.flatMap((item) => hostsIn(item, place));
  const fields: Record<string, Value> = value !== null && typeof value === 'object' ? value : { ssh: value };
  if (!fields.ssh) refuse(place, 'a host needs "ssh: ADDRESS"; billet runs on Linux only');
  return expanded(String(fields.ssh), place).map((host) => {
    const [, user = fields.user, address, port] = /^(?:(.*)@)?(.*?)(?:(?<!:.*):(\d+))?$/s.exec(host) ?? [];
    const [inner] = [fields.privateAddresses].flat();
    const more = { user, port: port && Number(port), identity: fields.privateKeyFile, 'private-address': inner };
    return Object.values(more).some(Boolean) ? { address, ...more } : address;
  });
}

function refuseCredentials(view: View, { name, settings }: Spec): void {
  const { problems } = view.translation;
  const visit = (node: Node): void => {
    if (node.kind === 'list') for (const item of node.items) visit(item);
    for (const { name: key, key: place, value } of entriesOf(node)) {
      const cloud = own(CREDENTIAL_ADVICE, name.split(':')[0] ?? '') ?? "use the cloud's own variables or files";
      const advice = /^(identity|credential)$/.test(key) ? cloud : SSH_ADVICE;
      if (!CREDENTIAL.test(key)) visit(value);
      else if (attempt(problems, () => chainIn(value))) problems.warn(place, `${quote(key)} is ignored; ${advice}`);
      else refuseCredential(key, place, advice, problems);
    }
  };
  for (const [key, { key: place, node }] of settings) visit(mappingOf(place, [{ name: key, key: place, value: node }]));
}

function translateSpec(view: View, context: Setting, { name, place, settings }: Spec): TranslatedLocation {
  const { problems } = view.translation;
  const [, provider = '', detail] = /^([^:]*)(?::(.*))?$/s.exec(name) ?? [];
  const choices = `billet knows ${Object.keys(TYPES).join(', ')}, and those in a --catalog; or give --location`;
  const type = own(TYPES, provider) ?? refuse(place, `cannot use the location ${quote(name)}: ${choices}`);
  const properties = new Map<string, Lazy>();
  const fields: Record<string, Tree> = type === 'ec2' ? { region: detail } : {};
  const elsewhere = (key: string, where: Place): void =>
    problems.warn(where, `${key} is ignored: the cloud is the one that OS_CLOUD or OS_AUTH_URL names`);
  if (type === 'openstack' && detail) elsewhere('the address', place);
  for (const [key, { key: where, node }] of settings) {
    const get = (): ReturnType<Lazy['get']> => view.evaluate({ ...context, node });
    const ours = own(own(SETTINGS, type) ?? {}, key);
    if (ours === 'hosts') fields.hosts = at(node, hostsIn(staticValue(get(), node), node));
    else if (ours === 'subnets') fields.subnets = at(node, [staticValue(get(), node)]);
    else if (ours === 'region') fields.region = staticValue(get(), node);
    else if (ours) fields[ours] = at(node, staticValue(get(), node));
    else if (isConstraint(key)) properties.set(key, { place: where, get });
    else if (type === 'openstack' && /^(endpoint|jclouds\.keystone\.)/.test(key)) elsewhere(quote(key), where);
    else if (!CREDENTIAL.test(key) && !(LABELS.includes(key) && (key !== 'osFamily' || type === 'ssh')))
      warnOfIgnored(key, where, problems);
  }
  if (type === 'ssh' && !fields.hosts) refuse(place, 'a byon location needs "hosts"');
  const [zone, region] = (type === 'ec2' && /^(.*\d)[a-z]$/.exec(String(fields.region))) || [];
  if (region) fields.region = region;
  const isShort = Object.keys(fields).every((key) => type === 'ec2' && key === 'region');
  const tree = at(place, isShort ? [type, fields.region ?? []].flat().join(':') : { type, ...fields });
  return { type, tree, properties, zone };
}

/** Reads the one location that the entities name. If --location replaces it, it is only checked for credentials. */
export function translateLocation(view: View, isReplaced: boolean): TranslatedLocation {
  const { root, problems } = view.translation;
  const written = subtree(root).flatMap(({ locations }) => locations);
  const [first] = written;
  let location: TranslatedLocation | undefined;
  for (const setting of written) {
    attempt(problems, () => {
      const spec = specOf(view, setting.node);
      refuseCredentials(view, spec);
      if (isReplaced || !first) return;
      if (setting === first) location = translateSpec(view, setting, spec);
      else if (!same(toValue(setting.node), toValue(first.node)))
        refuse(setting.node, 'a deployment has one location; deploy once for each, with --location and --name');
    });
  }
  return location ?? { properties: new Map() };
}

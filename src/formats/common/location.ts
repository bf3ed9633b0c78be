// Where machines come from: a short form, or a mapping with a type and that provider's settings.
import type { Location } from '../../model/blueprint/blueprint.ts';
import { MAX_PORT } from '../../model/blueprint/workload.ts';
import { BilletError } from '../../model/errors.ts';
import { own } from '../../model/value.ts';
import { type Files, readYaml } from '../files/files.ts';
import { type Problems, quote } from '../problems/problems.ts';
import { unknown } from '../problems/suggest.ts';
import { entriesOf, get, mapEntries, type Node, textOf, toValue } from '../yaml/node.ts';
import { EC2_REGION, readEc2, readOpenStack, readRuntime, readSsh, type Settings } from './location-settings.ts';

const SSH_HOST = /^(?:(\w[\w.-]*)@)?(?:\[([\da-f:.]+)\]|(\w[\w.-]*))(?::(\d{1,5}))?$/i;
const CREDENTIAL = /password|passphrase|secret|token|credential|(access|private|api)[-_]?key/i;

/** The first host's user is every host's, unless one names its own. */
function sshSettings(list: string): Settings {
  const hosts = list.split(',').map((host): Settings => {
    const [, user, ipv6, address = ipv6, port] = SSH_HOST.exec(host.trim()) ?? [];
    const number = Number(port ?? 22);
    if (address && number >= 1 && number <= MAX_PORT)
      return { address, ...(port && { port: number }), ...(user && { user }) };
    throw new BilletError('invalid', `cannot read the host ${quote(host)}: write [USER@]ADDRESS[:PORT]`);
  });
  const names = hosts.map(({ address, port }) => `${address}${port ? `:${port}` : ''}`);
  const twice = names.find((name, index) => names.indexOf(name) < index);
  if (twice) throw new BilletError('invalid', `the host ${quote(twice)} is listed twice; keep one`);
  const shared = hosts[0]?.user;
  return {
    ...(shared ? { user: shared } : {}),
    hosts: hosts.map(({ user, ...host }) => (user && user !== shared ? { ...host, user } : host)),
  };
}

function ec2Settings(region: string): Settings {
  if (EC2_REGION.test(region)) return { region };
  throw new BilletError('invalid', `cannot read the region ${quote(region)}: write one such as us-east-1`);
}

/** What the text after the colon means to each type. */
const SHORT_FORMS: Record<string, ((text: string) => Settings) | null> = {
  local: null,
  lxd: null,
  ssh: sshSettings,
  ec2: ec2Settings,
  openstack: (cloud) => ({ cloud }),
};
const MAPPINGS: Record<string, (node: Node, problems: Problems) => Settings | undefined> = {
  ssh: readSsh,
  ec2: readEc2,
  openstack: readOpenStack,
};
export const LOCATION_TYPES = Object.keys(SHORT_FORMS);

function parseShortForm(text: string): Location {
  const [, type = '', rest] = /^([^:]*)(?::(.*))?$/s.exec(text.trim()) ?? [];
  const read = own(SHORT_FORMS, type);
  if (read === undefined) throw new BilletError('invalid', unknown('location', type, LOCATION_TYPES));
  if (!rest) return { type };
  if (!read) throw new BilletError('invalid', `cannot read the location ${quote(text)}: write just "${type}"`);
  return { type, ...read(rest) };
}

export function readLocation(node: Node, problems: Problems): Location | undefined {
  if (problems.has(node)) return undefined;
  if (node.kind === 'scalar') return problems.attempt(node, () => parseShortForm(node.text));
  const type = textOf(get(node, 'type'));
  if (type === undefined) return problems.add(node, `a location needs a "type": one of ${LOCATION_TYPES.join(', ')}`);
  if (!LOCATION_TYPES.includes(type)) return problems.add(get(node, 'type'), unknown('location', type, LOCATION_TYPES));
  for (const { name, key } of entriesOf(node)) {
    if (CREDENTIAL.test(name)) {
      const advice = "billet takes credentials from your SSH agent, or from the cloud's own variables and files";
      problems.add(key, `a location cannot hold ${quote(name)}; ${advice}`);
    } else if (type === 'local' && name !== 'type') {
      problems.add(key, `unknown key ${quote(name)}; the local location has no settings`);
    }
  }
  const read = own(MAPPINGS, type);
  const settings = read ? read(node, problems) : mapEntries(node, ({ value }) => toValue(value) ?? undefined);
  const named = type === 'local' ? undefined : get(node, 'runtime');
  const runtime = named && readRuntime(named, problems);
  return { ...settings, ...(runtime && { runtime }), type };
}

/** The value of `--location`: a short form, or a YAML file that holds a location, bare or under `location`. */
export function readLocationFlag(text: string, files: Files, problems: Problems): Location | undefined {
  const isShort = LOCATION_TYPES.includes(text.split(':')[0] ?? '');
  return problems.attempt(undefined, () => {
    if (isShort || !(files.kindOf(text) || /\/|\.(ya?ml|json)$/.test(text))) return parseShortForm(text);
    const [root] = readYaml(files, text, problems);
    if (!root) throw new BilletError('invalid', `cannot read a location from ${text}: the file is empty`);
    return readLocation(get(root, 'location') ?? root, problems);
  });
}

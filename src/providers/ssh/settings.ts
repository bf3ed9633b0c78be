import { isIP } from 'node:net';
import * as z from 'zod/mini';
import {
  path,
  pathAt,
  type Settings,
  type SettingsSyntax,
  textThat,
  withoutEmpty,
} from '../../formats/common/location-settings.ts';
import { type Problems, quote } from '../../formats/problems/problems.ts';
import { either, keys } from '../../formats/yaml/check.ts';
import { get, itemsOf, type Node } from '../../formats/yaml/node.ts';
import { flag, text, whole } from '../../formats/yaml/scalars.ts';
import { MAX_PORT } from '../../model/blueprint/workload.ts';
import { BilletError } from '../../model/errors.ts';
import { isRecord, type Value } from '../../model/value.ts';
import { checkLxdImage, user } from '../common/settings.ts';

/** One host of the short form: [USER@]ADDRESS[:PORT], with an IPv6 address in brackets. */
const SHORT_HOST = /^(?:(\w[\w.-]*)@)?(?:\[([\da-f:.]+)\]|(\w[\w.-]*))(?::(\d{1,5}))?$/i;

/** OpenSSH puts the address into shell commands for ProxyCommand and Match, so it holds no sign that a shell knows. */
const address = textThat('a host name or an IP address', (written) => /^\w[\w.-]*$/.test(written) || isIP(written) > 0);
const login = { user, port: whole(1, MAX_PORT, 'a port'), identity: path };
const host = keys({
  address,
  ...login,
  'private-address': textThat('an IP address', (written) => isIP(written) > 0),
  tags: either('a tag, or a list of tags', text, z.array(text)),
  zone: text,
});

function parseHost(written: string): Settings {
  const [, user, ipv6, address = ipv6, port] = SHORT_HOST.exec(written.trim()) ?? [];
  const number = Number(port ?? 22);
  if (address && number >= 1 && number <= MAX_PORT) return withoutEmpty({ address, port: port && number, user });
  throw new BilletError('invalid', `cannot read the host ${quote(written)}: write [USER@]ADDRESS[:PORT]`);
}

/** Reads a list of hosts with commas between them. The first host's user is the default for the others. */
function parseShortForm(list: string): Settings {
  const hosts = list.split(',').map(parseHost);
  const names = hosts.map(({ address, port }) => `${address}${port ? `:${port}` : ''}`);
  const twice = names.find((name, index) => names.indexOf(name) < index);
  if (twice) throw new BilletError('invalid', `the host ${quote(twice)} is listed twice; keep one`);
  const defaultUser = hosts[0]?.user;
  return withoutEmpty({
    user: defaultUser,
    hosts: hosts.map(({ user, ...host }) => (user && user !== defaultUser ? { ...host, user } : host)),
  });
}

/** Turns each host into a mapping, makes the paths of keys absolute, and reports a host that is listed twice. */
function finish(settings: Settings, node: Node, problems: Problems): Settings {
  checkLxdImage('container-image', settings, node, problems);
  const seen = new Set<string>();
  const hosts = itemsOf(get(node, 'hosts')).map((item, index) => {
    const checked = (settings.hosts as Value[])[index];
    const fields = withoutEmpty(
      isRecord(checked) ? { ...checked, identity: pathAt(get(item, 'identity')) } : { address: checked },
    );
    const key = `${fields.address} ${fields.port ?? settings.port}`;
    if (!fields.address) problems.add(item, 'a host needs an "address"');
    else if (seen.has(key)) problems.add(item, `the host ${quote(String(fields.address))} is listed twice; keep one`);
    seen.add(key);
    return fields;
  });
  return withoutEmpty({ ...settings, identity: pathAt(get(node, 'identity')), hosts: settings.hosts && hosts });
}

export const settings: SettingsSyntax = {
  keys: {
    ...login,
    shared: flag,
    hosts: z.array(either('a host name, an IP address or a mapping', address, host)),
    'container-image': text,
  },
  parseShortForm,
  finish,
};

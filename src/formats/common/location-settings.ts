// The settings of ssh and cloud locations, and the runtime that any location may name.
import { isIP } from 'node:net';
import { resolve } from 'node:path';
import * as z from 'zod';
import { MAX_PORT } from '../../model/blueprint/workload.ts';
import { readDuration } from '../../model/util/duration.ts';
import { isRecord, mapValues, type Value } from '../../model/value.ts';
import { pathFrom } from '../files/files.ts';
import { type Problems, quote } from '../problems/problems.ts';
import { check, either, keys, scalar } from '../yaml/check.ts';
import { get, itemsOf, type Node, textOf } from '../yaml/node.ts';
import { flag, text, whole } from '../yaml/scalars.ts';

export type Settings = Record<string, Value>;

export const EC2_REGION = /^[a-z]+(-[a-z]+)+-\d+$/;

function textThat(expected: string, holds: (written: string) => boolean): z.ZodType<string> {
  return scalar(expected, { type: 'string' }, (written) => (holds(written) ? written : undefined));
}

// OpenSSH puts these two into shell commands for ProxyCommand and Match, so they hold no sign that a shell knows.
const address = textThat('a host name or an IP address', (written) => /^\w[\w.-]*$/.test(written) || isIP(written) > 0);
const user = textThat("a user's name", (written) => /^\w[\w.@-]*$/.test(written));
const path = textThat('a path', (written) => /^\P{Cc}+$/u.test(written));
const login = { user, port: whole(1, MAX_PORT, 'a port'), identity: path };

const host = keys({
  address,
  ...login,
  'private-address': textThat('an IP address', (written) => isIP(written) > 0),
  tags: either('a tag, or a list of tags', text, z.array(text)),
  zone: text,
});
const ssh = keys({
  type: text,
  ...login,
  shared: flag,
  hosts: z.array(either('a host name, an IP address or a mapping', address, host)),
  runtime: z.unknown(),
  'container-image': text,
});
const range = textThat('an IPv4 range, such as 192.0.2.0/24', (written) => {
  const [, network = '', bits] = /^(.*)\/(\d\d?)$/.exec(written) ?? [];
  return isIP(network) === 4 && Number(bits) <= 32;
});

/** What every cloud's location takes. */
const CLOUD_KEYS = {
  type: text,
  region: text,
  image: text,
  user,
  'ssh-from': either(
    'an IPv4 range, or a list of them',
    range.transform((one) => [one]),
    z.array(range).min(1),
  ),
  'boot-timeout': textThat('a duration, such as 10m', (written) => readDuration(written) !== undefined),
  runtime: z.unknown(),
  'container-image': text,
};
const ec2 = keys({
  ...CLOUD_KEYS,
  region: textThat('a region, such as us-east-1', (written) => EC2_REGION.test(written)),
  subnets: either(
    "a subnet's id, or a list of them",
    text.transform((one) => [one]),
    z.array(text).min(1),
  ),
  'public-address': flag,
});
const openstack = keys({ ...CLOUD_KEYS, cloud: text, network: text, 'floating-network': text });
const runtime = keys({
  source: path,
  sha256: textThat('64 hexadecimal digits', (digits) => /^[\da-f]{64}$/i.test(digits)),
});

/** Each type's keys, for an editor to offer. LXD's are checked by its provider. */
export function locationShapes(): Record<string, z.ZodType> {
  const lxd = keys({ image: text, profiles: z.array(text), socket: path });
  const type = z.unknown();
  const shapes = mapValues({ ssh, lxd, ec2, openstack }, (shape) =>
    shape.extend({ type, runtime: runtime.optional() }),
  );
  return { local: z.strictObject({ type }), ...shapes };
}

/** The controller works in another folder. It expands `~` itself. */
function pathAt(node: Node | undefined): string | undefined {
  const written = textOf(node);
  return node && written && !written.startsWith('~/') ? resolve(pathFrom(node, written)) : written;
}

function given(settings: Record<string, unknown>): Settings {
  return Object.fromEntries(Object.entries(settings).filter(([, value]) => value != null)) as Settings;
}

export function readSsh(node: Node, problems: Problems): Settings | undefined {
  const settings = check<Record<string, unknown>>(ssh, node, 'the location', problems);
  if (!settings) return undefined;
  const seen = new Set<string>();
  const hosts = itemsOf(get(node, 'hosts')).map((item, index) => {
    const checked = (settings.hosts as Value[])[index];
    const fields = given(
      isRecord(checked) ? { ...checked, identity: pathAt(get(item, 'identity')) } : { address: checked },
    );
    const key = `${fields.address} ${fields.port ?? settings.port}`;
    if (!fields.address) problems.add(item, 'a host needs an "address"');
    else if (seen.has(key)) problems.add(item, `the host ${quote(String(fields.address))} is listed twice; keep one`);
    seen.add(key);
    return fields;
  });
  return given({ ...settings, identity: pathAt(get(node, 'identity')), hosts: settings.hosts && hosts });
}

function readerOf(
  schema: z.ZodType<Record<string, unknown>>,
): (node: Node, problems: Problems) => Settings | undefined {
  return (node, problems) => {
    const settings = check<Record<string, unknown>>(schema, node, 'the location', problems);
    return settings && given(settings);
  };
}

export const readEc2 = readerOf(ec2);
export const readOpenStack = readerOf(openstack);

export function readRuntime(node: Node, problems: Problems): Settings | undefined {
  const settings = check<Record<string, unknown>>(runtime, node, '"runtime"', problems);
  if (!settings) return undefined;
  const source = /^https?:\/\//.test(String(settings.source)) ? settings.source : pathAt(get(node, 'source'));
  if (source && settings.sha256) return given({ ...settings, source });
  return problems.add(node, 'a runtime needs a "source", which is a path or a URL, and its "sha256"');
}

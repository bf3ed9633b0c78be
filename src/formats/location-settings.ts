// The settings of an ssh location, and the runtime that any location may name.
import { isIP } from 'node:net';
import { resolve } from 'node:path';
import * as z from 'zod';
import { isRecord, type Value } from '../model/value.ts';
import { pathFrom } from './files.ts';
import { type Problems, quote } from './problems.ts';
import { check, either, keys, scalar } from './yaml/check.ts';
import { get, itemsOf, type Node, textOf } from './yaml/node.ts';
import { flag, text, whole } from './yaml/scalars.ts';

export type Settings = Record<string, Value>;

function textThat(expected: string, holds: (written: string) => boolean): z.ZodType<string> {
  return scalar(expected, { type: 'string' }, (written) => (holds(written) ? written : undefined));
}

// OpenSSH puts these two into shell commands for ProxyCommand and Match, so they hold no sign that a shell knows.
const address = textThat('a host name or an IP address', (written) => /^\w[\w.-]*$/.test(written) || isIP(written) > 0);
const user = textThat("a user's name", (written) => /^\w[\w.@-]*$/.test(written));
const path = textThat('a path', (written) => /^\P{Cc}+$/u.test(written));
const login = { user, port: whole(1, 65535, 'a port'), identity: path };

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
const runtime = keys({
  source: path,
  sha256: textThat('64 hexadecimal digits', (digits) => /^[\da-f]{64}$/i.test(digits)),
});

/** The controller works in another folder. It expands `~` itself. */
function pathAt(node: Node | undefined): string | undefined {
  const written = textOf(node);
  return node && written && !/^(~\/|https?:\/\/)/.test(written) ? resolve(pathFrom(node, written)) : written;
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

export function readRuntime(node: Node, problems: Problems): Settings | undefined {
  const settings = check<Record<string, unknown>>(runtime, node, '"runtime"', problems);
  if (!settings) return undefined;
  if (settings.source && settings.sha256) return given({ ...settings, source: pathAt(get(node, 'source')) });
  return problems.add(node, 'a runtime needs a "source", which is a path or a URL, and its "sha256"');
}

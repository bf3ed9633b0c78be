import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readBlueprintFile } from '../../src/cli/commands/blueprint/read-file.ts';
import { scratch } from '../support/billet.ts';

async function read(settings) {
  const directory = scratch({ 'app.yaml': `applications: { web: {} }\nlocation:\n  { type: ssh, ${settings} }\n` });
  return { directory, ...(await readBlueprintFile(join(directory, 'app.yaml'), {})).blueprint };
}

test('paths are from the file, and quotes make no difference', async () => {
  const sha256 = 'a'.repeat(64);
  const { directory, location } = await read(
    `shared: "yes", identity: keys/id, runtime: { source: node, sha256: ${sha256} }, hosts: [a, "::1", { address: a, port: "2222", identity: ~/id, zone: 1 }]`,
  );
  expect(location).toEqual({
    type: 'ssh',
    shared: true,
    identity: join(directory, 'keys/id'),
    runtime: { source: join(directory, 'node'), sha256 },
    hosts: [{ address: 'a' }, { address: '::1' }, { address: 'a', port: 2222, identity: '~/id', zone: '1' }],
  });
});

test.each([
  ['hosts: [-oProxyCommand=x]', 'a host name, an IP address or a mapping, not "-oProxyCommand=x"'],
  ['hosts: [{ address: -x }]', '"address" must be a host name or an IP address, not "-x"'],
  ['hosts: [{ address: "a;b" }]', 'not "a;b"'],
  ['user: "$(id)"', '"user" must be a user\'s name'],
  ['hosts: [{ address: a, port: 70000 }]', 'a port from 1 to 65535'],
  ['hosts: [{ address: a, private-address: b }]', 'must be an IP address'],
  ['hosts: [{ address: a, tag: ssd }]', 'did you mean "tags"'],
  ['hosts: [{ zone: a }]', 'a host needs an "address"'],
  ['hosts: [a, { address: a }]', 'listed twice'],
  ['hosts: a', '"hosts" must be a list'],
  ['runtime: { source: node }', 'its "sha256"'],
])('{ %s } is refused at its place', async (settings, message) => {
  const error = await read(settings).catch((thrown) => thrown);
  expect(error.message).toMatch(/app\.yaml:3:\d+: /);
  expect(error.message).toContain(message);
});

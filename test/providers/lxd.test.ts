// What needs no LXD. The rest is in test/lab/lxd.

import { expect, test } from 'vitest';
import { subnetOf } from '../../src/providers/common/containers/subnets.ts';
import { define } from '../../src/providers/common/lxd/definition.ts';
import { parseImage } from '../../src/providers/common/lxd/image-name.ts';
import { blueprint } from '../deploy/support.ts';
import { newHome } from '../support/home.ts';
import { locationOf } from './support.ts';

const REQUEST = { token: '0123456789abcdef', store: 'store', deployment: 'app', machine: '0', constraints: '' };
const DEFAULTS = {
  profiles: [],
  config: { 'security.privileged': 'true' },
  devices: { root: { type: 'disk', path: '/', pool: 'default' } },
};

test('kvm: asks for a virtual machine, with its limits and no setting that is for containers', () => {
  const request = { ...REQUEST, machine: '3/kvm/1', constraints: 'cores=2 mem=4G root-disk=20G root-disk-source=ssd' };
  const { config, ...rest } = define(request, DEFAULTS);
  expect(rest).toMatchObject({
    name: 'app-3-kvm-1-01234567',
    type: 'virtual-machine',
    devices: { root: { pool: 'ssd', size: '20480MiB' } },
  });
  expect(config).toMatchObject({ 'limits.cpu': '2', 'limits.memory': '4096MiB' });
  expect(Object.keys(config).filter((key) => key.startsWith('security.'))).toEqual([]);
});

test('the longest deployment name still gives a host name that ends in the token', () => {
  const { name } = define({ ...REQUEST, deployment: 'a_'.repeat(31), machine: '12/lxd/34' }, DEFAULTS);
  expect(name).toMatch(/^[a-z][a-z\d-]{53}-01234567$/);
});

test('an image is an alias, a file, or a name on a known server', () => {
  expect(['base', 'local:base', '/srv/base.tar', 'ubuntu:24.04', undefined].map((text) => parseImage(text))).toEqual([
    { name: 'base' },
    { name: 'base' },
    { file: '/srv/base.tar' },
    { name: '24.04', server: 'https://cloud-images.ubuntu.com/releases' },
    { name: 'debian/12', server: 'https://images.lxd.canonical.com' },
  ]);
});

test('no two hosts of a deployment share a subnet, and a container is in that of its host', () => {
  expect(new Set(Array.from({ length: 2000 }, (_, host) => subnetOf(REQUEST, `${host}`))).size).toBe(2000);
  expect(subnetOf(REQUEST, '7/lxd/2')).toBe(subnetOf(REQUEST, '7'));
});

test.each([
  ['imgae: base', 'app.yaml:2:24: unknown key "imgae"; did you mean "image"?'],
  ['container-image: base', 'unknown key "container-image"'],
  ['image: [base]', '"image" must be text, not a list'],
  ['image: ./base.tar', 'app.yaml:2:31: cannot use the image "./base.tar": give the whole path'],
  ['image: "mine:base"', 'billet knows the remotes images,'],
  ['profiles: 7', 'app.yaml:2:34: "profiles" must be a list of names, such as [default], not "7"'],
  ['profiles: {}', '"profiles" must be a list of names'],
  ['profiles: [""]', "must be a profile's name"],
  ['socket: unix.socket', '"socket" must be a whole path'],
])('the setting %s is refused as the file is read', async (setting, message) => {
  const reading = locationOf(`{ type: lxd, ${setting} }`);
  await expect(reading).rejects.toThrow(message);
  await expect(reading).rejects.toThrow(/app\.yaml:2:\d+: /);
});

test('right settings are stored as they were written', async () => {
  const location = { type: 'lxd', image: 'ubuntu:24.04', profiles: ['default', 'big'], socket: '/run/lxd.socket' };
  expect(await locationOf(JSON.stringify(location))).toEqual(location);
});

test('validate refuses a wrong setting, and deploy a missing socket, before anything is on record', async () => {
  const home = newHome(blueprint({ web: {} }, { location: { type: 'lxd', imgae: 'x', profiles: 7 } }));
  const { code, stderr } = await home.run('validate', 'app.yaml');
  expect(code).not.toBe(0);
  expect(stderr).toMatch(/did you mean "image"\?.*"profiles" must be a list/s);

  home.write(blueprint({ web: {} }, { location: { type: 'lxd', socket: `${home.directory}/absent` } }));
  expect((await home.run('deploy', 'app.yaml')).stderr).toContain(`there is no ${home.directory}/absent; start LXD`);
  expect(await home.json('list')).toEqual([]);
});

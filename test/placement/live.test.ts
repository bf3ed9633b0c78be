// Removals and redeploys on a live deployment on `local`.
import { expect, test } from 'vitest';
import { shareController } from '../support/home.ts';
import { brief } from './support.ts';

const sharedHome = shareController();

const OPENSTACK = `
machines: {0: {}, 1: {}, 2: {}}
applications:
  ceilometer: {charm: "cs:ubuntu", num_units: 3, to: ["lxd:0", "lxd:1", "lxd:2"]}
`;

const COLOCATED = `
machines: {0: {}, 1: {}}
applications:
  base: {charm: "cs:ubuntu", num_units: 2, to: [0, 1]}
  foo:  {charm: "cs:ubuntu", num_units: 2, to: ["lxd:0", "lxd:1"]}
  bar:  {charm: "cs:ubuntu", num_units: 2, to: [foo/0, foo/1]}
`;

/** The units on each machine, all of which must be ready. */
async function layout(home) {
  const { machines, applications } = await home.status();
  const ids = Object.entries(machines).flatMap(([id, { containers = {} }]) => [id, ...Object.keys(containers)]);
  const units = Object.values(applications).flatMap(({ units }) => Object.entries(units));
  expect(units.filter(([, { state }]) => state !== 'ready')).toEqual([]);
  const on = (id) => units.flatMap(([name, { machine }]) => (machine === id ? name : []));
  return Object.fromEntries(ids.map((id) => [id, on(id).sort().join(' ')]));
}

test('deploying again repairs exactly what is missing, also when the third host is machine 12', async () => {
  const home = sharedHome({ 'openstack.yaml': OPENSTACK });
  await home.ok('deploy', 'openstack.yaml');
  // Uses up the ids from 3 to 11.
  await home.ok('scale', 'ceilometer', '12', '--detach');
  await home.ok('scale', 'ceilometer', '3', '--yes');
  await home.ok('remove-machine', '2', '--force', '--yes');
  await home.ok('deploy', 'openstack.yaml');
  const others = { 0: '', 1: '', '1/lxd/0': 'ceilometer/1', 12: '', '12/lxd/0': 'ceilometer/12' };
  expect(await layout(home)).toEqual({ ...others, '0/lxd/0': 'ceilometer/0' });

  await home.ok('remove-unit', 'ceilometer/0', '--yes');
  expect(await layout(home)).toEqual(others);
  const live = await home.json('plan', 'openstack.yaml');
  home.write({ 'saved.json': JSON.stringify(await home.status()) });
  expect(await home.json('plan', 'openstack.yaml', '--against', 'saved.json')).toEqual(live);
  expect(await home.json('plan', 'openstack.yaml', '--map-machines', 'existing')).toMatchObject({
    changes: [{ machine: '0/lxd/1' }, { machine: '0/lxd/1' }],
  });

  await home.ok('deploy', 'openstack.yaml');
  expect(await layout(home)).toEqual({ ...others, '0/lxd/1': 'ceilometer/13' });
  expect(await home.json('plan', 'openstack.yaml')).toMatchObject({ changes: [], warnings: [] });
});

test('a misplaced unit is reported while its slot is filled, and goes with --prune', async () => {
  const home = sharedHome({ 'openstack.yaml': OPENSTACK });
  await home.ok('deploy', 'openstack.yaml');
  await home.ok('remove-unit', 'ceilometer/0', '--yes');
  await home.ok('add-unit', 'ceilometer', '--to', 'lxd:1');

  const { stderr } = await home.ok('deploy', 'openstack.yaml');
  expect(stderr).toContain('ceilometer/3 (on 1/lxd/1) is surplus');
  const fixed = {
    0: '',
    '0/lxd/1': 'ceilometer/4',
    1: '',
    '1/lxd/0': 'ceilometer/1',
    2: '',
    '2/lxd/0': 'ceilometer/2',
  };
  expect(await layout(home)).toEqual({ ...fixed, '1/lxd/1': 'ceilometer/3' });
  await home.ok('deploy', 'openstack.yaml', '--prune', '--yes');
  expect(await layout(home)).toEqual(fixed);
});

test('units that belong together stay together, whichever is removed or renumbered', async () => {
  const home = sharedHome({ 'pair.yaml': COLOCATED });
  const after = async (...removal) => {
    await home.ok(...removal, '--yes');
    await home.ok('deploy', 'pair.yaml');
    const { 0: first, 1: second, ...containers } = await layout(home);
    expect([first, second]).toEqual(['base/0', 'base/1']);
    return containers;
  };
  await home.ok('deploy', 'pair.yaml');
  expect(await after('remove-application', 'foo')).toEqual({ '0/lxd/0': 'bar/0 foo/2', '1/lxd/0': 'bar/1 foo/3' });
  expect(await after('remove-application', 'bar')).toEqual({ '0/lxd/0': 'bar/2 foo/2', '1/lxd/0': 'bar/3 foo/3' });
  expect(await after('remove-unit', 'foo/2', 'bar/2', 'bar/3')).toEqual({
    '0/lxd/1': 'bar/4 foo/4',
    '1/lxd/0': 'bar/5 foo/3',
  });
  expect(await home.json('plan', 'pair.yaml')).toMatchObject({ changes: [], warnings: [] });
});

test('a pin is recorded, even by a deploy that has nothing to add', async () => {
  const home = sharedHome({ 'two.yaml': 'machines: {0: {}, 1: {}}\napplications:\n  web: {to: [0, 1]}\n' });
  await home.ok('deploy', 'two.yaml');
  await home.ok('deploy', 'two.yaml', '--map-machines', '0=1');
  expect((await home.status()).machines).toMatchObject({ 0: { label: '1' }, 1: { label: '0' } });
  expect(await home.units()).toMatchObject({ 'web/0': { slot: 1 }, 'web/1': { slot: 0 } });
  expect((await home.ok('plan', 'two.yaml')).stdout).toBe('No changes to two.\n');
});

test('"to: all" follows the hosts as they come and go, and --prune removes what the file has lost', async () => {
  const monitored = (rest) => `name: fleet\napplications:\n  monitor: {to: all, env: {A: b}}\n  ${rest}\n`;
  const home = sharedHome({ 'fleet.yaml': monitored('web: {to: [new, "lxd:new"], env: {A: b}}') });
  await home.ok('deploy', 'fleet.yaml');
  expect(await layout(home)).toEqual({ 0: 'monitor/0 web/0', 1: 'monitor/1', '1/lxd/0': 'web/1' });

  await home.ok('add-unit', 'web', '--to', 'new');
  await home.ok('remove-unit', 'web/1', '--yes');
  expect(await layout(home)).toEqual({ 0: 'monitor/0 web/0', 2: 'monitor/2 web/2' });

  home.write({ 'fleet.yaml': monitored('db: {env: {A: b}}') });
  expect(brief(await home.json('plan', 'fleet.yaml'))).toBe('+3 +db +db/0@3 +monitor/3@3');
  await home.ok('deploy', 'fleet.yaml', '--prune', '--yes');
  expect(await layout(home)).toEqual({ 3: 'db/0 monitor/3' });
});

test('an edit that cannot work is refused, and changes nothing', async () => {
  const home = sharedHome({
    'shop.yaml':
      'applications:\n  db: {ports: {sql: 5432}}\n  web: {needs: {db: required}}\nrelations: [[web:db, db:sql]]\n',
  });
  await home.ok('deploy', 'shop.yaml');
  const before = await layout(home);
  for (const [command, message] of [
    ['remove-application db --yes', 'web requires it as "db"; remove web first'],
    ['add-unit db --to db/0', 'cannot have db/0 and db/1 on machine 0: both claim port 5432'],
    ['remove-unit web/0 web/9 --yes', 'there is no unit web/9; web has web/0'],
    ['remove-machine 0 --yes', 'it holds db/0'],
    ['scale web 100001', 'at most 100000'],
  ]) {
    expect(await home.run(...command.split(' '))).toMatchObject({ code: 1, stderr: expect.stringContaining(message) });
  }
  expect(await layout(home)).toEqual(before);
});

// Removals and redeploys on a live deployment on `local`.
import { expect, test } from 'vitest';
import { BUNDLE, expectNothingLeft } from '../deploy/support.ts';
import { shareController } from '../support/home.ts';
import { brief } from './support.ts';

const sharedHome = shareController();

const OPENSTACK = `
machines: {0: {}, 1: {}, 2: {}}
applications:
  ceilometer: {charm: "cs:ubuntu", num_units: 3, to: ["lxd:0", "lxd:1", "lxd:2"]}
`;

const TWO_HOSTS = 'machines: {0: {}, 1: {}}\napplications:\n  web: {to: [0, 1]}\n';

/** The units on each machine, all of which must be ready. */
async function layout(home) {
  const { machines, applications } = await home.status();
  const ids = Object.entries(machines).flatMap(([id, { containers = {} }]) => [id, ...Object.keys(containers)]);
  const units = Object.values(applications).flatMap(({ units }) => Object.entries(units));
  expect(units.filter(([, { state }]) => state !== 'ready')).toEqual([]);
  const on = (id) => units.flatMap(([name, { machine }]) => (machine === id ? name : []));
  return Object.fromEntries(ids.map((id) => [id, on(id).sort().join(' ')]));
}

test('deploying again repairs exactly what is missing, also when a host has been replaced', async () => {
  const home = sharedHome({ 'openstack.yaml': OPENSTACK });
  await home.ok('deploy', 'openstack.yaml');
  await home.ok('remove-machine', '2', '--force', '--yes');
  await home.ok('deploy', 'openstack.yaml');
  const others = { 0: '', 1: '', '1/lxd/0': 'ceilometer/1', 3: '', '3/lxd/0': 'ceilometer/3' };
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
  expect(await layout(home)).toEqual({ ...others, '0/lxd/1': 'ceilometer/4' });
  expect(await home.json('plan', 'openstack.yaml')).toMatchObject({ changes: [], warnings: [] });
});

test('a misplaced unit is reported while its slot is filled, and goes with --prune', async () => {
  const home = sharedHome({ 'two.yaml': TWO_HOSTS });
  await home.ok('deploy', 'two.yaml');
  await home.ok('remove-unit', 'web/0', '--yes');
  await home.ok('add-unit', 'web', '--to', 'lxd:1');

  const { stderr } = await home.ok('deploy', 'two.yaml');
  expect(stderr).toContain('web/2 (on 1/lxd/0) is surplus');
  const fixed = { 0: 'web/3', 1: 'web/1' };
  expect(await layout(home)).toEqual({ ...fixed, '1/lxd/0': 'web/2' });
  await home.ok('deploy', 'two.yaml', '--prune', '--yes');
  expect(await layout(home)).toEqual(fixed);
});

test('units meant to be together stay together, whichever is removed or renumbered', async () => {
  const home = sharedHome({ 'bundle.yaml': BUNDLE });
  const containers = async () => {
    const { 0: first, 1: second, ...rest } = await layout(home);
    expect([first, second]).toEqual(['base/0', 'base/1']);
    return rest;
  };
  const after = async (...removal) => {
    await home.ok(...removal, '--yes');
    await home.ok('deploy', 'bundle.yaml');
    return containers();
  };
  await home.ok('deploy', 'bundle.yaml');
  expect(await containers()).toEqual({ '0/lxd/0': 'bar/0 foo/0', '1/lxd/0': 'bar/1 foo/1' });

  await home.ok('remove-unit', 'foo/0', '--yes');
  expect((await home.json('deploy', 'bundle.yaml')).changes).toMatchObject([{ kind: 'add-unit', unit: 'foo/2' }]);
  expect(await containers()).toEqual({ '0/lxd/0': 'bar/0 foo/2', '1/lxd/0': 'bar/1 foo/1' });
  expect((await home.json('plan', 'bundle.yaml')).changes).toEqual([]);

  expect(await after('remove-application', 'foo')).toEqual({ '0/lxd/0': 'bar/0 foo/3', '1/lxd/0': 'bar/1 foo/4' });
  expect(await after('remove-application', 'bar')).toEqual({ '0/lxd/0': 'bar/2 foo/3', '1/lxd/0': 'bar/3 foo/4' });
  expect(await after('remove-unit', 'foo/3', 'bar/2', 'bar/3')).toEqual({
    '0/lxd/1': 'bar/4 foo/5',
    '1/lxd/0': 'bar/5 foo/4',
  });
  expect(await home.json('plan', 'bundle.yaml')).toMatchObject({ changes: [], warnings: [] });

  await home.ok('destroy', 'bundle', '--yes');
  await expectNothingLeft(home);
});

test('a pin is recorded, even by a deploy that has nothing to add', async () => {
  const home = sharedHome({ 'two.yaml': TWO_HOSTS });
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
      'applications:\n  db: {ports: {sql: 5432}}\n  web: {needs: {db: required}, to: [db]}\nrelations: [[web:db, db:sql]]\n',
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

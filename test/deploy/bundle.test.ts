import { expect, test } from 'vitest';
import { newHome, shareController } from '../support/home.ts';
import { BUNDLE, expectNothingLeft } from './support.ts';

const sharedHome = shareController();

test('units meant to be together stay together', async () => {
  const home = sharedHome({ 'bundle.yaml': BUNDLE });
  const places = async () =>
    Object.entries(await home.units()).map(([name, { machine, state }]) => `${name} ${machine} ${state}`);
  await home.ok('deploy', 'bundle.yaml');
  const others = ['bar/0 0/lxd/0 ready', 'bar/1 1/lxd/0 ready', 'base/0 0 ready', 'base/1 1 ready'];
  expect(await places()).toEqual([...others, 'foo/0 0/lxd/0 ready', 'foo/1 1/lxd/0 ready']);

  await home.ok('remove-unit', 'foo/0', '--yes');
  expect((await home.json('deploy', 'bundle.yaml')).changes).toMatchObject([{ kind: 'add-unit', unit: 'foo/2' }]);
  expect(await places()).toEqual([...others, 'foo/1 1/lxd/0 ready', 'foo/2 0/lxd/0 ready']);
  expect((await home.json('plan', 'bundle.yaml')).changes).toEqual([]);

  await home.ok('destroy', 'bundle', '--yes');
  await expectNothingLeft(home);
});

test('plan --against needs no controller, takes {} for an empty model, and joins repeated maps', async () => {
  const home = newHome({ 'bundle.yaml': BUNDLE, 'status.json': '{ "machines": { "4": {}, "7": {} } }' });
  expect((await home.json('plan', 'bundle.yaml', '--against', '{}')).changes).toHaveLength(13);
  const { changes } = await home.json(
    'plan',
    'bundle.yaml',
    '--against',
    'status.json',
    '--map-machines',
    '0=7',
    '--map-machines',
    '1=4',
  );
  expect(changes.filter(({ unit }) => unit?.startsWith('base/')).map(({ machine }) => machine)).toEqual(['7', '4']);
  expect((await home.run('plan', 'bundle.yaml', '--against', 'none.json')).stderr).toBe(
    'error: cannot read none.json: no such file or directory\n',
  );
  expect(await home.json('controller', 'status')).toMatchObject({ running: false });
});

test('a charm that is missing is refused before anything changes', async () => {
  const home = sharedHome({ 'bundle.yaml': 'applications: { db: { charm: mysql, num_units: 1 } }' });
  expect((await home.json('plan', 'bundle.yaml')).changes).toHaveLength(3);
  expect(await home.run('deploy', 'bundle.yaml')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('the charm mysql'),
  });
  await expectNothingLeft(home);
});

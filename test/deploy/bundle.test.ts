import { expect, test } from 'vitest';
import { newHome } from '../support/home.ts';
import { expectNothingLeft } from './support.ts';

const BUNDLE = `
machines: {0: {}, 1: {}}
applications:
  base: {charm: "cs:ubuntu", num_units: 2, to: [0, 1]}
  foo:  {charm: "cs:ubuntu", num_units: 2, to: ["lxd:0", "lxd:1"]}
  bar:  {charm: "cs:ubuntu", num_units: 2, to: [foo/0, foo/1]}
`;

test('units meant to be together stay together', async () => {
  const home = newHome({ 'bundle.yaml': BUNDLE });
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

test('a charm that billet cannot run is refused before anything changes', async () => {
  const home = newHome({ 'bundle.yaml': 'applications: { db: { charm: mysql, num_units: 1 } }' });
  expect((await home.json('plan', 'bundle.yaml')).changes).toHaveLength(3);
  expect(await home.run('deploy', 'bundle.yaml')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('the charm mysql'),
  });
  await expectNothingLeft(home);
});

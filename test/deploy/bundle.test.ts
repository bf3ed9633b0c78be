import { expect, test } from 'vitest';
import { newHome } from '../support/home.ts';
import { BUNDLE, expectNothingLeft } from './support.ts';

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
  const home = newHome({ 'bundle.yaml': 'applications: { db: { charm: mysql, num_units: 1 } }' });
  expect((await home.json('plan', 'bundle.yaml')).changes).toHaveLength(3);
  expect(await home.run('deploy', 'bundle.yaml')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('the charm mysql'),
  });
  await expectNothingLeft(home);
});

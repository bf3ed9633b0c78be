import { expect, test } from 'vitest';
import { blueprint, server } from '../deploy/support.ts';
import { httpText, newHome } from '../support/home.ts';
import { newHosts } from './hosts/support.ts';
import { sharedLxd } from './lxd/support.ts';

const lxd = sharedLxd();
const SLOWLY = { interval: 500, timeout: 180_000 };
const heals = async (home) => (await home.json('operations')).filter(({ kind }) => kind === 'heal');

test('a deleted container is replaced in its slot, and rejoins the balancer', async () => {
  const applications = { lb: { recipe: 'nginx' }, web: server({ units: 2, heal: { after: '1s' } }) };
  const home = newHome(blueprint(applications, { location: lxd.location, relations: [['lb:backends', 'web:http']] }));
  await home.ok('deploy', 'app.yaml');
  const before = await home.units();
  const served = async () => [await httpText(before['lb/0']), await httpText(before['lb/0'])].sort();
  expect(await served()).toEqual(['web/0', 'web/1']);

  await lxd.lxc('delete', '--force', (await home.status()).machines[before['web/0'].machine].instance);
  await expect
    .poll(() => heals(home), SLOWLY)
    .toMatchObject([{ state: 'done', summary: expect.stringContaining('web/0, lost') }]);
  expect(await served()).toEqual(['web/1', 'web/2']);

  // A container that is gone for certain cannot come back, so nothing of it stays on record.
  await expect.poll(async () => Object.keys(await home.units()), { interval: 500 }).toEqual(['lb/0', 'web/1', 'web/2']);
  expect(await home.units()).toMatchObject({ 'lb/0': before['lb/0'], 'web/1': before['web/1'], 'web/2': { slot: 0 } });
  await home.ok('destroy', 'app', '--yes');
  expect(await lxd.instances()).toEqual([]);
}, 600_000);

test('a replacement for which there is no host is not tried again at once', async () => {
  const { location } = await newHosts({});
  const home = newHome(blueprint({ web: { hooks: { install: 'false' }, heal: { after: '2s' } } }));
  await home.run('deploy', 'app.yaml', '--location', location());
  await expect.poll(async () => (await heals(home)).length, { interval: 500 }).toBeGreaterThan(1);
  const [later, earlier] = await heals(home);
  expect([earlier.state, later.state]).toEqual(['failed', 'failed']);
  expect(new Date(later.startedAt) - new Date(earlier.startedAt)).toBeGreaterThan(1000);
});

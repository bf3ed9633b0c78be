import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { blueprint, cutOff, server } from '../deploy/support.ts';
import { isRunning, kill, shareController } from '../support/home.ts';

const sharedHome = shareController();

const heal = { after: '200ms' };
const places = async (home) =>
  Object.entries(await home.units()).map(([name, { slot, machine, state }]) => `${name}:${slot}@${machine} ${state}`);
const decisions = async (home, wanted) => (await home.operations()).filter(({ kind }) => kind === wanted).reverse();

test('a unit that stays failed is replaced in its slot, unless it is protected', async () => {
  const service = { start: '[ ! -e spoilt ] && exec node server.cjs', restart: { max: 1 } };
  const home = sharedHome(
    blueprint({
      db: server({ heal, service, protect: true, to: ['web/1'], ports: { http: 8081 } }),
      web: server({ units: 2, heal, service }),
    }),
  );
  await home.ok('deploy', 'app.yaml');
  for (const name of ['db/0', 'web/0']) {
    await home.ok('exec', name, '--', 'touch', 'spoilt');
    await kill((await home.unit(name)).pid);
    if (name === 'db/0') await expect.poll(async () => (await home.unit(name)).state).toBe('failed');
  }
  await expect.poll(() => places(home)).toEqual(['db/0:0@1 failed', 'web/1:1@1 ready', 'web/2:0@2 ready']);
  expect(await decisions(home, 'heal')).toMatchObject([
    { summary: expect.stringMatching(/^replace web\/0, failed for/) },
  ]);
});

test('a lost machine is replaced with all that belongs on it, and runs no duplicate when it comes back', async () => {
  const home = sharedHome(blueprint({ helper: { units: 3, to: ['web'] }, web: server({ units: 3, heal }) }));
  await home.ok('deploy', 'app.yaml');
  const before = await home.unit('web/1');
  const restore = await cutOff(home, '1');
  await expect
    .poll(() => places(home))
    .toEqual(expect.arrayContaining(['helper/3:1@3 ready', 'web/3:1@3 ready', 'web/1:1@1 removing']));
  expect(await decisions(home, 'heal')).toMatchObject([{ summary: expect.stringContaining('web/1') }]);
  expect(isRunning(before.pid)).toBe(true);
  expect((await home.json('deploy', 'app.yaml')).changes).toEqual([]);

  restore();
  await expect.poll(async () => Object.keys((await home.status()).machines)).toEqual(['0', '2', '3']);
  expect(isRunning(before.pid)).toBe(false);
});

test('scaling follows a metric within its bounds, says why, and is not undone by a redeploy', async () => {
  const home = sharedHome();
  const scale = { min: 1, max: 3, metric: 'load', above: 10, below: 2, cooldown: '100ms' };
  home.write(
    blueprint({ web: { scale, metrics: { load: { command: `cat '${home.directory}/load'`, every: '100ms' } } } }),
  );
  const count = async () => Object.keys(await home.units()).length;
  await home.ok('deploy', 'app.yaml');
  home.write({ load: '50' });
  await expect.poll(() => places(home)).toEqual(['web/0:0@0 ready', 'web/1:1@1 ready', 'web/2:2@2 ready']);

  rmSync(join(home.directory, 'load'));
  await expect.poll(async () => (await home.unit('web/0')).metrics).toEqual({});
  expect(await home.json('deploy', 'app.yaml', '--prune')).toMatchObject({ changes: [], warnings: [] });
  expect(await count()).toBe(3);

  home.write({ load: '1' });
  await expect.poll(count).toBe(1);
  expect((await decisions(home, 'scale')).map(({ summary }) => summary)).toEqual([
    'scale web 2: the mean of load is 50, above 10',
    'scale web 3: the mean of load is 50, above 10',
    'scale web 2: the mean of load is 1, below 2',
    'scale web 1: the mean of load is 1, below 2',
  ]);
});

import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { expectNothingLeft } from '../deploy/support.ts';
import { kill, shareController } from '../support/home.ts';
import { newCharmHome, test } from './support.ts';

const sharedHome = shareController();

const FIRST_HOOKS = ['install', 'leader-elected', 'config-changed', 'start'];

test('a charm is installed, configured, upgraded, stopped and removed', async () => {
  const home = newCharmHome(sharedHome);
  const description = {
    options: { mood: { type: 'string', default: 'active' } },
    resources: { page: { type: 'file', filename: 'index.html' } },
    on: {
      install: 'echo kept >state; open-port 8080; application-version-set 1.2; sleep 600 >/dev/null 2>&1 &',
      'config-changed': 'status-set "$(config-get mood)" "serving $(cat "$(resource-get page)")"',
      'upgrade-charm': 'note $(ls)',
      remove: 'exit 3',
    },
  };
  home.charm('web', description);
  home.write({ 'web/old': '', page: 'one' });
  home.bundle({ web: { resources: { page: './page' } } });
  expect((await home.ok('deploy', 'bundle.yaml')).stderr).toContain('the hooks of web run on this host and change it');
  expect(home.news('web/0')).toEqual(FIRST_HOOKS);
  expect(await home.unit('web/0')).toMatchObject({
    state: 'ready',
    message: 'serving one',
    ports: { '8080/tcp': 8080 },
    version: '1.2',
    leader: true,
  });

  home.bundle({ web: { resources: { page: './page' }, options: { mood: 'blocked' } } });
  const blocked = await home.run('deploy', 'bundle.yaml');
  expect(blocked).toMatchObject({ code: 1, stderr: expect.stringContaining('unit web/0: serving one') });
  // The unit's message stays while its new assignment is on its way.
  expect(blocked.stderr).not.toMatch(/^unit web\/0: (ready|waiting)$/m);
  expect(home.news('web/0')).toEqual(['config-changed']);
  expect(await home.unit('web/0')).toMatchObject({ state: 'waiting', message: 'serving one' });

  rmSync(join(home.directory, 'web/old'));
  home.write({ 'web/new': '', page: 'two' });
  home.bundle({ web: { resources: { page: './page' } } });
  expect((await home.ok('deploy', 'bundle.yaml')).stdout).toMatch(/web\/0\* +ready .*:8080 .*serving two/);
  expect(home.news('web/0')).toEqual([
    'upgrade-charm',
    'config.yaml dispatch metadata.yaml new state',
    'config-changed',
  ]);

  await home.ok('stop', 'web');
  expect(home.news('web/0')).toEqual(['stop']);
  await home.ok('start', 'web');
  await home.ok('restart', 'web');
  expect(home.news('web/0')).toEqual(['start', 'stop', 'start']);

  expect((await home.ok('destroy', 'bundle', '--yes')).stderr).toContain('web/0: remove hook: it exited with status 3');
  expect(home.news('web/0')).toEqual(['stop', 'remove']);
  await expectNothingLeft(home);
});

test('a hook that fails or is cut short keeps none of its writes, and is run again', async () => {
  const home = newCharmHome(sharedHome);
  home.charm('web', {
    on: {
      install: `note "had [$(state-get try)]"; state-set try=1; juju-log -l ERROR no disk; test -e ${home.directory}/mended`,
      start: `note "had [$(leader-get try)]"; leader-set try=1; note begun
        until [ -e ${home.directory}/open ]; do sleep 0.05; done`,
    },
  });
  home.bundle({ web: {} });
  const { code, stderr } = await home.run('deploy', 'bundle.yaml');
  expect(code).toBe(1);
  expect(stderr).toContain('unit web/0: install hook: it exited with status 1');
  expect(stderr).toContain('ERROR no disk');

  home.touch('mended');
  await expect.poll(() => home.journal('web/0')).toContain('begun');
  const { instance, agent } = (await home.status()).machines[0];
  await kill(agent.pid);
  home.touch('open');
  await home.ok('deploy', 'bundle.yaml');
  const lines = home.news('web/0');
  const tries = lines.filter((line) => line === 'install').length;
  expect(tries).toBeGreaterThan(1);
  expect(lines).toEqual([
    ...Array(tries).fill(['install', 'had []']).flat(),
    ...['leader-elected', 'config-changed', 'start', 'had []', 'begun', 'start', 'had []', 'begun'],
  ]);
  expect(await home.inHook('web/0', 'state-get try; leader-get try; secret-add --rotate hourly key=a >/dev/null')).toBe(
    '1\n1\n',
  );

  // Neither a reboot nor an hour can be had here, so the unit is made to remember them.
  const units = join(home.path, 'machines', instance, 'agent/units');
  const file = join(units, readdirSync(units)[0], 'charm.json');
  const longAgo = (text) => text.replace(/"(statusAt|next)":\d+/g, '"$1":1');
  const rebooted = (text) => text.replace(/"started":"[^"]+"/, '"started":"an earlier boot"');
  for (const amend of [longAgo, rebooted]) {
    const { pid } = (await home.status()).machines[0].agent;
    await home.ok('controller', 'stop');
    await kill(pid);
    writeFileSync(file, amend(readFileSync(file, 'utf8')));
    await home.ok('deploy', 'bundle.yaml');
  }
  expect(home.news('web/0')).toEqual(['secret-rotate', 'update-status', 'start', 'had [1]', 'begun']);
});

test('options that make a hook fail are rolled back, but a charm that has begun to upgrade is not', async () => {
  const home = newCharmHome(sharedHome);
  const description = {
    options: { size: { type: 'int', default: 1 } },
    on: { 'config-changed': 'note size $(config-get size); [ $(config-get size) != 13 ]' },
  };
  home.charm('web', description);
  home.bundle({ web: {} });
  await home.ok('deploy', 'bundle.yaml');
  home.bundle({ web: { options: { size: 13 } } });
  expect((await home.run('deploy', 'bundle.yaml')).stderr).toContain('rolled back to revision 1');
  expect(home.news('web/0').slice(-4)).toEqual(['config-changed', 'size 13', 'config-changed', 'size 1']);

  home.bundle({ web: {} });
  home.charm('web', { ...description, on: { 'upgrade-charm': 'false' } });
  expect((await home.run('deploy', 'bundle.yaml')).stderr).toContain('the rollout is paused');
  home.charm('web', { ...description, on: { 'upgrade-charm': 'touch upgraded' } });
  await home.ok('deploy', 'bundle.yaml');
  expect(home.news('web/0').slice(-2)).toEqual(['upgrade-charm', 'config-changed']);
  expect(existsSync(join((await home.unit('web/0')).dir, 'charm/upgraded'))).toBe(true);
});

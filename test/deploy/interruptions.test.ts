import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { kill, newHome, shareController } from '../support/home.ts';
import { blueprint, expectNothingLeft, gate, server } from './support.ts';

const sharedHome = shareController();

const stuck = (home) =>
  blueprint({
    installing: { resources: [{ exec: 'wait', command: `sleep 1000 & ${gate(home)}` }] },
    starting: { to: ['lxd:installing'], ports: { http: 8080 }, service: { start: 'sleep 1000' } },
    web: server(),
  });

test.for(['machine 0: ', 'unit web/0: pending\n', 'exec wait', 'unit starting/0: starting'])(
  'no machine is leaked by a destroy at "%s"',
  async (moment) => {
    const home = sharedHome();
    home.write(stuck(home));
    const deploy = home.launch('deploy', 'app.yaml');
    await expect.poll(() => deploy.result.stderr).toMatch(new RegExp(`${moment}|web/0: ready`));
    await home.ok('destroy', 'app', '--yes');
    await expectNothingLeft(home);
    expect(await deploy.done).toMatchObject({ code: 1, stderr: expect.stringContaining('deploy was cancelled') });
  },
);

test('no machine is leaked when the controller is killed while it makes and releases them', async () => {
  const home = sharedHome(blueprint({ web: server({ units: 3, to: ['lxd:new'] }) }));
  await home.ok('controller', 'start');
  for (const command of [
    ['deploy', 'app.yaml'],
    ['destroy', 'app', '--yes'],
  ]) {
    const controller = await home.controllerPid();
    await home.ok(...command, '--detach');
    await kill(controller);
    await home.ok('controller', 'start');
  }
  await expect.poll(home.list).toEqual([]);
  await expectNothingLeft(home);
});

test('commands that race start one controller, and each sees what the others did', async () => {
  const home = newHome(blueprint({ web: { units: 2 } }));
  // Each has a new process, so that none has a head start.
  const deploys = await Promise.all([1, 2, 3].map(() => home.launch('deploy', 'app.yaml', '--json').done));
  expect(deploys).toMatchObject([{ code: 0 }, { code: 0 }, { code: 0 }]);
  expect(deploys.map(({ stdout }) => JSON.parse(stdout).changes.length).sort()).toEqual([0, 0, 5]);
  expect(readdirSync(join(home.path, 'controller')).filter((name) => name.startsWith('lock.'))).toEqual(['lock.1']);

  const results = await Promise.all([
    home.launch('add-unit', 'web').done,
    home.launch('remove-unit', 'web/0', '--yes').done,
    home.launch('remove-unit', 'web/0', '--yes').done,
    home.launch('add-unit', 'web').done,
  ]);
  expect(results.map(({ code }) => code).sort()).toEqual([0, 0, 0, 1]);
  const units = await home.units();
  expect(Object.keys(units)).toEqual(['web/1', 'web/2', 'web/3']);
  expect(new Set(Object.values(units).map(({ slot }) => slot)).size).toBe(3);
  expect(readdirSync(join(home.path, 'machines'))).toHaveLength(3);
});

test('Ctrl-C and --timeout end the watching, not the operation', async () => {
  const home = sharedHome();
  home.write(blueprint({ web: { resources: [{ exec: 'wait', command: gate(home) }] } }));
  const deploy = home.launch('deploy', 'app.yaml');
  await expect.poll(() => deploy.result.stderr).toContain('exec wait');
  deploy.child.kill('SIGINT');
  const { code, stderr } = await deploy.done;
  const id = /"billet cancel (\w+)"/.exec(stderr)[1];
  expect(code).toBe(1);
  expect(await home.run('deploy', 'app.yaml', '--timeout', '100ms')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('timed out'),
  });
  expect(await home.json('list')).toEqual([{ name: 'app', state: 'deploying' }]);

  home.write({ open: '' });
  await expect.poll(async () => (await home.operations(id)).state).toBe('done');
});

test('a newer deploy ends a command that the last one is stuck in', async () => {
  const home = sharedHome(blueprint({ web: { resources: [{ exec: 'step', command: 'sleep 1000' }] } }));
  const first = home.launch('deploy', 'app.yaml');
  await expect.poll(() => first.result.stderr).toContain('exec step');
  home.write(blueprint({ web: { resources: [{ exec: 'step', command: 'true' }] } }));
  await home.ok('deploy', 'app.yaml');
  await first.done;
  expect(home.processes().filter(({ command }) => command.includes('sleep 1000'))).toEqual([]);
});

test('a cancelled deploy gives back the machines that it has not used', async () => {
  const home = sharedHome();
  const applications = { db: server({ hooks: { install: gate(home) } }), web: { needs: { db: 'required' } } };
  home.write(blueprint(applications, { relations: [['web:db', 'db:http']] }));
  const { operation } = await home.json('deploy', 'app.yaml', '--detach');
  await expect
    .poll(home.units)
    .toMatchObject({ 'db/0': { state: 'installing' }, 'web/0': { state: 'waiting', machine: '1' } });
  expect(await home.json('cancel', operation)).toEqual({ operation, released: ['1'] });
  await expect.poll(async () => Object.keys((await home.status()).machines)).toEqual(['0']);
  expect((await home.run('cancel', operation)).stderr).toContain('it has ended');
});

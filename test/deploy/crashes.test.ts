import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { httpText, isRunning, kill, shareController } from '../support/home.ts';
import { blueprint, cutOff, expectNothingLeft, gate, pidsOf, readIn, server } from './support.ts';

const sharedHome = shareController();

test('a killed service comes back, also while the controller is dead', async () => {
  const home = sharedHome(blueprint({ web: server() }));
  await home.ok('deploy', 'app.yaml');
  await kill((await home.unit('web/0')).pid);
  await expect
    .poll(() => home.unit('web/0'))
    .toMatchObject({ state: 'ready', restarts: 1, message: expect.stringContaining('SIGKILL') });

  const unit = await home.unit('web/0');
  await kill(await home.controllerPid());
  await kill(unit.pid);
  await expect.poll(() => httpText(unit)).toBe('web/0');
  expect(await home.json('controller', 'status')).toMatchObject({ running: false });
  await expect.poll(() => home.unit('web/0')).toMatchObject({ state: 'ready', restarts: 2 });
  expect((await home.operations()).map(({ kind }) => kind)).toEqual(['recover', 'recover', 'deploy']);
});

test('killing the agent, the controller or both restarts no service', async () => {
  const home = sharedHome(
    blueprint({ web: server({ units: 2, resources: [{ exec: 'count', command: 'echo ran >>runs' }] }) }),
  );
  await home.ok('deploy', 'app.yaml');
  const before = await home.units();
  const agent = async () => (await home.status()).machines[0].agent.pid;

  const first = await agent();
  await kill(first);
  await expect.poll(agent).not.toBe(first);
  await kill(await home.controllerPid());
  expect(await home.units()).toEqual(before);
  const second = await agent();
  await home.ok('controller', 'stop');
  await kill(second);
  expect(await httpText(before['web/0'])).toBe('web/0');

  expect((await home.json('deploy', 'app.yaml')).changes).toEqual([]);
  expect(await home.units()).toEqual(before);
  expect(readIn(before['web/0'], 'runs')).toBe('ran\n');
  await kill(before['web/0'].pid);
  await expect.poll(() => home.unit('web/0')).toMatchObject({ state: 'ready', restarts: 1 });
});

test('a deploy carries on through the death of its controller and of its agent', async () => {
  const home = sharedHome();
  home.write(blueprint({ web: server({ resources: [{ exec: 'wait', command: gate(home) }] }) }));
  const deploy = home.launch('deploy', 'app.yaml');
  await expect.poll(() => deploy.result.stderr).toContain('exec wait');
  await kill(await home.controllerPid());
  await kill((await home.status()).machines[0].agent.pid);
  home.write({ open: '' });

  expect(await deploy.done).toMatchObject({ code: 0 });
  expect(await httpText(await home.unit('web/0'))).toBe('web/0');
  expect(Object.keys((await home.status()).machines)).toEqual(['0']);
  await home.ok('destroy', 'app', '--yes');
  await expectNothingLeft(home);
});

test.for([
  { step: 'a hook', shape: (run) => ({ hooks: { install: run } }), status: 0 },
  {
    step: 'an exec that satisfies its guard and then fails',
    shape: (command) => ({ resources: [{ exec: 'slow', command, creates: 'runs' }] }),
    status: 1,
  },
])('$step outlives its agent, and the next agent takes its outcome', async ({ shape, status }) => {
  const home = sharedHome();
  home.write(
    blueprint({ web: shape(`echo begin >>runs; ${gate(home)}; seq 99999 && echo end >>runs; exit ${status}`) }),
  );
  const deploy = home.launch('deploy', 'app.yaml');
  await expect.poll(async () => readIn(await home.unit('web/0'), 'runs')).toBe('begin\n');
  await kill((await home.status()).machines[0].agent.pid);
  await expect.poll(() => deploy.result.stderr).toContain("await the last agent's command");
  home.write({ open: '' });
  expect((await deploy.done).code).toBe(status);
  expect(readIn(await home.unit('web/0'), 'runs')).toBe('begin\nend\n');
});

test('a restart that is owed survives the death of the agent', async () => {
  const home = sharedHome({ open: '' });
  const files = (content) =>
    blueprint({
      web: server({
        resources: [
          { file: 'config', content, notify: 'service' },
          { exec: 'wait', command: gate(home) },
        ],
      }),
    });
  home.write(files('old'));
  await home.ok('deploy', 'app.yaml');
  const before = await home.unit('web/0');

  rmSync(join(home.directory, 'open'));
  home.write(files('new'));
  const deploy = home.launch('deploy', 'app.yaml');
  await expect.poll(() => readIn(before, 'config')).toBe('new');
  await kill((await home.status()).machines[0].agent.pid);
  expect(isRunning(before.pid)).toBe(true);
  home.write({ open: '' });
  expect((await deploy.done).code).toBe(0);
  expect((await home.unit('web/0')).pid).not.toBe(before.pid);
});

test('a machine whose agent cannot start is lost, stays on record through a destroy, and goes once it can', async () => {
  const home = sharedHome(blueprint({ web: server({ units: 2 }) }));
  await home.ok('deploy', 'app.yaml');
  const before = await home.units();
  let restore = await cutOff(home, '0');
  expect(await home.status()).toMatchObject({
    state: 'degraded',
    applications: { web: { units: { 'web/0': { state: 'lost' } } } },
  });
  restore();
  await expect.poll(async () => (await home.status()).state).toBe('ready');
  expect(pidsOf(await home.units())).toEqual(pidsOf(before));

  restore = await cutOff(home, '0');
  expect(await home.run('destroy', 'app', '--yes')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('machine 0'),
  });
  expect(await home.status()).toMatchObject({ state: 'destroying', machines: { 0: { state: 'releasing' } } });
  expect((await home.run('deploy', 'app.yaml')).stderr).toContain('being destroyed');
  restore();
  await expect.poll(home.list).toEqual([]);
  await expectNothingLeft(home);
});

import { cpSync, readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { billet, ROOT } from '../support/billet.ts';
import { httpText, isRunning, kill, newHome } from '../support/home.ts';
import { blueprint, expectNothingLeft, server } from './support.ts';

test('the controller starts, stops and leaves services running, in a directory that only its user can open', async () => {
  const home = newHome(blueprint({ web: server() }));
  expect(await home.json('controller', 'status')).toEqual({ running: false, pid: null });
  const { pid } = await home.json('controller', 'start');
  expect(await home.json('controller', 'status')).toMatchObject({ running: true, pid });
  expect(statSync(join(home.path, 'controller')).mode & 0o777).toBe(0o700);

  await home.ok('deploy', 'app.yaml');
  const unit = await home.unit('web/0');
  expect((await home.ok('controller', 'stop')).stdout).toBe('Stopped the controller.\n');
  expect(isRunning(pid)).toBe(false);
  expect((await home.ok('controller', 'stop')).stdout).toBe('The controller is not running.\n');
  expect(await httpText(unit)).toBe('web/0');
});

test('a command that only watches does not start a controller that was stopped, and goes on when one is back', async () => {
  const home = newHome(blueprint({ web: server({ units: 2 }) }));
  await home.ok('deploy', 'app.yaml');
  const watchers = [home.launch('status', '--watch'), home.launch('logs', 'web/1', '-f')];
  for (const { result } of watchers) await expect.poll(() => result.stdout).toContain('web/1');
  await home.ok('controller', 'stop');
  for (const { result } of watchers) await expect.poll(() => result.stderr).toContain('This goes on when');
  expect(await home.json('controller', 'status')).toMatchObject({ running: false });

  await home.ok('restart', 'web/1');
  await expect.poll(() => watchers[0].result.stdout).toContain(` ${(await home.unit('web/1')).pid}`);
  await expect
    .poll(async () => (await home.ok('restart', 'web/1')) && watchers[1].result.stdout)
    .toContain('restart service');
  await home.ok('remove-unit', 'web/1', '--yes');
  expect((await watchers[1].done).code).toBe(0);
  await home.ok('destroy', 'app', '--yes');
  expect((await watchers[0].done).code).toBe(0);
});

test('a long home with spaces in it works, and so does a stale socket', async () => {
  const home = newHome(blueprint({ web: server() }), { path: `a long 'home' $x/${'deep '.repeat(30)}/billet` });
  await home.ok('deploy', 'app.yaml');
  await kill(await home.controllerPid());
  expect(statSync(join(home.path, 'controller/socket')).isSocket()).toBe(true);
  expect(await httpText(await home.unit('web/0'))).toBe('web/0');
  await home.ok('destroy', 'app', '--yes');
  await expectNothingLeft(home);
});

test.for(['/proc/billet', '/dev/null/billet', '/dev/null'])('the home %s gets a clear error', async (path) => {
  const { code, stderr } = await billet(['list'], { env: { BILLET_HOME: path } });
  expect(code).toBe(1);
  expect(stderr).toMatch(new RegExp(`^error: cannot keep billet's state in ${path}: .*BILLET_HOME.*\n$`));
});

test('a damaged database gets a clear error, and is left as it is', async () => {
  const home = newHome({ 'home/controller/billet.db': 'not a database, but long enough to have a header '.repeat(9) });
  const before = readFileSync(join(home.path, 'controller/billet.db'));
  expect(await home.run('list')).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/^error: .*billet\.db.*not a database; .*restore FILE"\n$/),
  });
  expect(readFileSync(join(home.path, 'controller/billet.db'))).toEqual(before);
});

test('nothing gets the environment of whoever started the controller', async () => {
  const home = newHome(blueprint({ web: server() }), { env: { AWS_SECRET_ACCESS_KEY: 'planted', OTHER: 'planted' } });
  await home.ok('deploy', 'app.yaml');
  const pids = [await home.controllerPid(), ...home.processes().map(({ pid }) => pid)];
  expect(pids).toContain((await home.unit('web/0')).pid);
  for (const pid of pids) expect(readFileSync(`/proc/${pid}/environ`, 'utf8')).not.toContain('planted');
});

test('two homes share nothing', async () => {
  const homes = [1, 2].map(() => newHome(blueprint({ web: server() })));
  await Promise.all(homes.map((home) => home.ok('deploy', 'app.yaml')));
  const [first, second] = await Promise.all(homes.map((home) => home.unit('web/0')));
  expect(first.address).not.toBe(second.address);
  await homes[0].ok('destroy', 'app', '--yes');
  expect([await httpText(first), await httpText(second)]).toEqual([undefined, 'web/0']);
});

test('a newer command replaces the controller and its agents, but no service; an older one replaces nothing', async () => {
  const home = newHome(blueprint({ web: server() }));
  await home.ok('deploy', 'app.yaml');
  const [controller, before] = [await home.controllerPid(), await home.status()];

  const newer = join(home.directory, 'newer');
  cpSync(join(ROOT, 'dist'), join(newer, 'dist'), { recursive: true });
  symlinkSync(join(ROOT, 'node_modules'), join(newer, 'node_modules'));
  writeFileSync(join(newer, 'dist/build.json'), JSON.stringify({ version: '10.0.0', id: 'abc123', builtAt: 0 }));
  const env = { BILLET_HOME: home.path };
  expect((await billet(['list'], { program: join(newer, 'dist/billet.cjs'), env })).code).toBe(0);
  expect(isRunning(controller)).toBe(false);
  // It runs from a copy, so the package may change under it.
  writeFileSync(join(newer, 'dist/agent.cjs'), 'broken');

  await home.ok('add-unit', 'web');
  await home.ok('deploy', 'app.yaml');
  expect(await home.json('controller', 'status')).toMatchObject({ version: '10.0.0' });
  expect(isRunning(before.machines[0].agent.pid)).toBe(false);
  expect(await home.unit('web/0')).toEqual(before.applications.web.units['web/0']);
});

import { copyFileSync, readdirSync, readFileSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { blueprint, pidsOf, readIn, server } from '../deploy/support.ts';
import { httpText, isRunning, newHome } from '../support/home.ts';

const inputs = { token: { secret: true, generate: true } };
const web = (rest) =>
  server({ env: { TOKEN: '{{ inputs.token }}' }, resources: [{ file: 'code', source: 'code' }], ...rest });

test('a backup restored into a new home manages the same deployment, and restarts nothing', async () => {
  const old = newHome({ ...blueprint({ web: web({ units: 2 }) }, { inputs }), code: 'from the blueprint' });
  await old.ok('deploy', 'app.yaml');
  // Its records then hold a character that JSON leaves as it is, and that some readers take for a line's end.
  await old.ok('exec', 'web/0', '--', 'echo', 'one\u2028two');
  const file = join(old.directory, 'backup');
  const { key } = await old.json('controller', 'backup', file);
  expect(statSync(file).mode & 0o077).toBe(0);
  const [before, token] = [await old.units(), await old.json('secret', 'show', 'token')];

  const home = newHome();
  renameSync(key, `${key}.away`);
  expect(await home.run('controller', 'restore', file)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(key),
  });
  await home.ok('controller', 'restore', file, '--key', `${key}.away`);
  renameSync(`${key}.away`, key);
  expect([await home.units(), await home.json('secret', 'show', 'token')]).toEqual([before, token]);
  await expect.poll(async () => (await old.status()).machines[0].message).toContain('obeys a later controller');
  await old.ok('controller', 'stop');

  await home.ok('add-unit', 'web');
  expect(await httpText(await home.unit('web/2'), '/code')).toBe('from the blueprint');
  expect(pidsOf(await home.units())).toMatchObject(pidsOf(before));
  await home.ok('destroy', 'app', '--yes');
  expect([readdirSync(join(old.path, 'machines')), old.processes()]).toEqual([[], []]);
});

test('an old backup deletes no newer unit, undoes no newer revision, and reuses no number', async () => {
  const machines = { 0: {} };
  const home = newHome({
    ...blueprint({ idle: { to: ['0'] }, web: web({ to: ['0'] }) }, { inputs, machines }),
    code: 'one',
  });
  await home.ok('deploy', 'app.yaml');
  await home.ok('controller', 'backup', 'backup');
  const later = {
    idle: { to: ['0', '0'] },
    web: web({ to: ['0'] }),
    extra: server({ to: ['0'], ports: { http: 8081 } }),
  };
  home.write({ ...blueprint(later, { inputs, machines }), code: 'two' });
  await home.ok('deploy', 'app.yaml');
  await home.ok('restart', 'web');
  const before = await home.units();

  expect(await home.run('controller', 'restore', 'backup')).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/knows of app.*--yes/),
  });
  await home.ok('controller', 'restore', 'backup', '--yes');
  expect(pidsOf(await home.units())).toEqual(pidsOf(before));
  expect([(await home.unit('web/0')).message, readIn(before['web/0'], 'code')]).toEqual([
    expect.stringContaining('newer than the backup'),
    'two',
  ]);
  expect((await home.run('remove-unit', 'extra/0', '--yes')).stderr).toContain('--delete-data');

  await home.ok('deploy', 'app.yaml');
  expect(await home.status()).toMatchObject({ state: 'ready', revision: 3 });
  expect(pidsOf(await home.units())).toEqual(pidsOf(before));
  expect((await home.json('add-unit', 'idle', '--to', '0')).changes).toMatchObject([{ unit: 'idle/2' }]);
  await home.ok('restart', 'web');
  expect(isRunning(before['web/0'].pid)).toBe(false);
});

test('a unit that has changed revision since the backup waits for a deploy, which drains and restarts it', async () => {
  const home = newHome();
  const deploy = (VERSION) => {
    home.write(blueprint({ web: server({ env: { VERSION } }) }));
    return home.ok('deploy', 'app.yaml');
  };
  await deploy('one');
  await home.ok('controller', 'backup', 'backup');
  await deploy('two');
  await home.ok('controller', 'restore', 'backup', '--yes');
  const before = await home.unit('web/0');
  expect(before.message).toContain('newer than the backup');

  await deploy('three');
  expect([isRunning(before.pid), await home.unit('web/0')]).toMatchObject([false, { state: 'ready', revision: 3 }]);

  // The backup knows the revision that this unit goes back to, but not that it went there.
  await home.ok('controller', 'backup', 'later');
  await home.ok('rollback');
  const { pid } = await home.unit('web/0');
  await home.ok('controller', 'restore', 'later', '--yes');
  expect(await home.unit('web/0')).toMatchObject({ pid, message: expect.stringContaining('newer than the backup') });
});

test('a backup that is cut short, or is none, changes nothing', async () => {
  const home = newHome(blueprint({ web: { units: 0 } }));
  await home.ok('deploy', 'app.yaml');
  await home.ok('controller', 'backup', 'backup');
  const controller = await home.controllerPid();
  writeFileSync(join(home.directory, 'short'), readFileSync(join(home.directory, 'backup')).subarray(0, -40));
  copyFileSync(join(home.directory, 'app.yaml'), join(home.directory, 'other'));
  for (const file of ['short', 'other', 'missing']) {
    expect(await home.run('controller', 'restore', file, '--yes')).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(`^error: cannot restore ${file}: .*\n$`),
    });
  }
  expect([await home.json('list'), await home.controllerPid()]).toEqual([
    [{ name: 'app', state: 'ready' }],
    controller,
  ]);
});

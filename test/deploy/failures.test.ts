import { existsSync } from 'node:fs';
import { createServer } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { httpText, newHome, shareController } from '../support/home.ts';
import { blueprint, expectNothingLeft, readIn, server } from './support.ts';

const sharedHome = shareController();

test('a failed deploy names the unit, the step and its output, and the next retries it', async () => {
  const home = sharedHome();
  const resources = [
    {
      exec: 'build',
      command: `echo compiling; [ -e '${home.directory}/mended' ] || { echo no compiler >&2; exit 3; }`,
    },
    { file: 'after', content: '', require: 'exec:build' },
    { file: 'apart', content: '' },
  ];
  const applications = {
    db: server({ resources }),
    web: { needs: { db: 'required' }, to: ['db'] },
    other: server({ to: ['db'], ports: { http: 8081 } }),
  };
  home.write(blueprint(applications, { relations: [['web:db', 'db:http']] }));

  const { code, stdout, stderr } = await home.run('deploy', 'app.yaml');
  expect({ code, stdout }).toEqual({ code: 1, stdout: '' });
  expect(stderr).toMatch(/unit db\/0 failed: exec build: .*status 3\n {2}\| compiling\n {2}\| no compiler\n/);
  const units = await home.units();
  expect(units).toMatchObject({
    'db/0': { state: 'failed' },
    'web/0': { state: 'waiting' },
    'other/0': { state: 'ready' },
  });
  expect([readIn(units['db/0'], 'after'), readIn(units['db/0'], 'apart')]).toEqual([undefined, '']);
  expect((await home.status()).state).toBe('failed');
  const [{ id }] = await home.json('operations');
  expect((await home.ok('operations', id)).stdout).toMatch(
    /unit db\/0 {2}failed.*─ exec build {2}failed.*\| no compiler.*file after {2}cancelled/s,
  );
  await home.ok('add-unit', 'other');

  home.write({ mended: '' });
  await home.ok('deploy', 'app.yaml');
  expect((await home.status()).state).toBe('ready');
});

test('a service that exits at once fails the deploy with what it printed', async () => {
  const home = sharedHome(
    blueprint({ web: { ports: { http: 8080 }, service: { start: 'echo bad setting; exit 2' } } }),
  );
  const { code, stderr } = await home.run('deploy', 'app.yaml');
  expect(code).toBe(1);
  expect(stderr).toMatch(/unit web\/0 failed: start service: .*status 2\n.*\| bad setting/s);
  await home.ok('destroy', 'app', '--yes');
  await expectNothingLeft(home);
});

test('a taken port is an error that names its holder, and the unit starts once it is free', async () => {
  const home = sharedHome(blueprint({ web: server({ units: 0 }) }, { machines: { 0: {} } }));
  await home.ok('deploy', 'app.yaml');
  const stranger = createServer().listen(8080, (await home.status()).machines[0].address);
  onTestFinished(() => stranger.close());
  const { code, stderr } = await home.run('add-unit', 'web', '--to', '0');
  expect(code).toBe(1);
  expect(stderr).toMatch(new RegExp(`8080.*${process.pid}`));

  stranger.close();
  await expect.poll(async () => (await home.unit('web/0')).state).toBe('ready');
  expect(await httpText(await home.unit('web/0'))).toBe('web/0');
});

test('a template that cannot be filled in fails its unit, and leaves the running service alone', async () => {
  const home = sharedHome(blueprint({ web: server() }));
  await home.ok('deploy', 'app.yaml');
  const before = await home.unit('web/0');
  home.write(blueprint({ web: server({ env: { OTHER: '{{ peers[3].address }}' } }) }));
  expect(await home.run('deploy', 'app.yaml')).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/web\/0.*env\.OTHER.*not defined/),
  });
  expect((await home.unit('web/0')).pid).toBe(before.pid);
  expect(await httpText(before)).toBe('web/0');
});

test('nothing is removed without --yes, and protected units only with --delete-data', async () => {
  const home = sharedHome(blueprint({ db: { protect: true, hooks: { remove: 'exit 4' } }, web: { to: ['db'] } }));
  await home.ok('deploy', 'app.yaml');
  const before = await home.status();
  home.write({ 'less.yaml': blueprint({ web: {} })['app.yaml'] });

  for (const command of [
    ['remove-unit', 'web/0'],
    ['scale', 'web', '0'],
    ['destroy', 'app', '--delete-data'],
  ]) {
    expect(await home.run(...command)).toMatchObject({ code: 1, stderr: expect.stringMatching(/web\/0.*--yes/) });
  }
  const removals = [
    ['remove-unit', 'db/0'],
    ['scale', 'db', '0'],
    ['remove-application', 'db'],
    ['remove-machine', '0', '--force'],
    ['deploy', 'less.yaml', '--prune'],
    ['destroy', 'app'],
  ];
  for (const command of removals) {
    expect(await home.run(...command, '--yes')).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/db\/0.*--delete-data/),
    });
  }
  expect(await home.status()).toEqual(before);

  expect((await home.ok('destroy', 'app', '--yes', '--delete-data')).stderr).toContain(
    'warning: db/0: the remove hook exited with status 4',
  );
  await expectNothingLeft(home);
});

test('a deployment is not taken over by another file of the same name, or moved to another location', async () => {
  const text = 'applications: { web: { units: 0 } }';
  const home = sharedHome({ 'a/shop.yaml': text, 'b/shop.yaml': text });
  await home.ok('deploy', 'a/shop.yaml');
  expect(await home.run('deploy', 'b/shop.yaml')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('--name shop'),
  });
  await home.ok('deploy', 'b/shop.yaml', '--name', 'shop');
  expect(await home.run('deploy', 'b/shop.yaml', '--location', 'lxd')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('cannot move'),
  });

  await home.ok('deploy', 'a/shop.yaml', '--name', 'staging');
  expect(await home.run('status')).toMatchObject({ code: 1, stderr: expect.stringContaining('-d: shop, staging') });
  expect(await home.run('status', '../x')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('no deployment "../x"'),
  });
  expect((await home.json('status', '-d', 'staging')).deployment).toBe('staging');
});

test('a file with errors gives each with its place, and changes nothing', async () => {
  const home = newHome({ 'shop.yaml': 'applications:\n  web:\n    unitz: 2\n  db:\n    to: [7]\n' });
  const { code, stderr } = await home.run('deploy', 'shop.yaml');
  expect(code).toBe(1);
  expect(stderr).toMatch(/^shop\.yaml:3:5: .*"unitz".*"units".*\nshop\.yaml:5:10: .*7.*\n$/);
  expect(existsSync(home.path)).toBe(false);
});

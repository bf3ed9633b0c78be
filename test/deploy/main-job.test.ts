import { chmodSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from '../support/billet.ts';
import { httpText, newHome, shareController } from '../support/home.ts';
import { blueprint, expectNothingLeft, pidsOf, readIn, server } from './support.ts';

const sharedHome = shareController();

const DEMO = join(ROOT, 'examples/demo/blueprint.yaml');

test('the demo deploys, balances, changes nothing a second time, and is destroyed whole', async () => {
  const home = newHome();
  expect((await home.run('plan', DEMO, '--detailed-exitcodes')).code).toBe(2);
  expect(await home.json('list')).toEqual([]);

  const { stdout, stderr } = await home.ok('deploy', DEMO);
  expect(stdout).toContain('demo on local: ready');
  expect(stderr).toContain('unit web/1: ready\n');
  const units = await home.units();
  const answers = [await httpText(units['balancer/0']), await httpText(units['balancer/0'])];
  expect(answers.sort()).toEqual(['Hello from web/0\n', 'Hello from web/1\n']);
  expect(units['web/1']).toMatchObject({ slot: 1, state: 'ready', ports: { http: 8080 }, restarts: 0, revision: 1 });
  expect(await home.json('list')).toEqual([{ name: 'demo', state: 'ready' }]);

  expect(await home.json('plan', DEMO, '--detailed-exitcodes')).toEqual({
    deployment: 'demo',
    changes: [],
    warnings: [],
  });
  expect((await home.ok('deploy', DEMO)).stderr).toBe('No changes.\n');
  expect(await home.units()).toEqual(units);

  await home.ok('destroy', 'demo', '--yes');
  await expectNothingLeft(home);
  expect((await home.json('operations')).map(({ kind, state }) => `${kind} ${state}`)).toEqual([
    'destroy done',
    'deploy done',
    'deploy done',
  ]);
});

test('what init writes deploys, and its saved status plans to nothing', async () => {
  const home = sharedHome();
  await home.ok('init', 'my shop');
  await home.ok('deploy', 'my shop/blueprint.yaml');
  expect(await httpText(await home.unit('web/0'))).toBe('Hello from web/0\n');
  home.write({ 'status.json': JSON.stringify(await home.status()) });
  expect((await home.json('plan', 'my shop/blueprint.yaml', '--against', 'status.json')).changes).toEqual([]);
});

test('a change restarts only what it must, and a notified exec runs once', async () => {
  const files = ({ page = 'a', config = 'a', env = {} }) =>
    blueprint({
      web: server({
        env,
        resources: [
          { file: 'page', content: page, notify: 'exec:warm' },
          { file: 'copy', content: page, notify: 'exec:warm' },
          { file: 'config', content: config, notify: 'service' },
          { exec: 'warm', command: 'echo ran >>warmed', refreshonly: true },
        ],
      }),
    });
  const home = sharedHome();
  const deploy = async (settings) => {
    home.write(files(settings));
    await home.ok('deploy', 'app.yaml');
    return home.unit('web/0');
  };

  const first = await deploy({});
  const second = await deploy({ page: 'b' });
  expect(await httpText(second, '/page')).toBe('b');
  expect(second).toMatchObject({ pid: first.pid, revision: 2 });
  const third = await deploy({ page: 'b', config: 'b' });
  expect(third.pid).not.toBe(second.pid);
  const fourth = await deploy({ page: 'b', config: 'b', env: { MODE: 'fast' } });
  expect(fourth.pid).not.toBe(third.pid);
  expect(fourth.restarts).toBe(0);
  expect(readIn(fourth, 'warmed')).toBe('ran\nran\n');
});

test('resources come before the install hook and the service, unless they require it', async () => {
  const note = (word) => `echo ${word} >>order`;
  const home = sharedHome(
    blueprint({
      web: server({
        hooks: { install: note('install'), 'post-start': note('started') },
        resources: [
          { exec: 'late', command: note('late'), require: 'service' },
          { exec: 'second', command: note('second'), require: 'exec:first' },
          { exec: 'first', command: note('first') },
        ],
      }),
    }),
  );
  await home.ok('deploy', 'app.yaml');
  await home.ok('restart', 'web');
  expect(readIn(await home.unit('web/0'), 'order')).toBe('first\nsecond\ninstall\nstarted\nlate\nstarted\n');
});

test('files and directories reach the unit whole, and a changed one is sent again', async () => {
  const large = Buffer.from(Uint8Array.from({ length: 3_000_000 }, (_, index) => (index * 7919) % 251));
  const resources = [
    { file: 'large.bin', source: 'my files/large.bin' },
    { file: 'empty', source: 'my files/empty' },
    { archive: 'site', source: 'my files/site' },
    { exec: 'echo schema >site/db', creates: 'site/db' },
  ];
  const home = sharedHome({
    ...blueprint({ web: { resources } }),
    'my files/large.bin': large,
    'my files/empty': '',
    'my files/site/bin/tool': '#!/bin/sh\n',
  });
  await home.ok('deploy', 'app.yaml');
  const unit = await home.unit('web/0');
  expect(readFileSync(join(unit.dir, 'large.bin')).equals(large)).toBe(true);
  expect(readIn(unit, 'empty')).toBe('');
  expect(statSync(join(unit.dir, 'site/bin/tool')).mode & 0o100).toBe(0o100);

  writeFileSync(join(unit.dir, 'site/db'), 'rows');
  home.write({ 'my files/empty': 'no longer', 'my files/site/bin/tool': '#!/bin/sh\ntrue\n' });
  expect((await home.json('deploy', 'app.yaml')).changes).toEqual([{ kind: 'update-application', application: 'web' }]);
  expect([readIn(unit, 'empty'), readIn(unit, 'site/db')]).toEqual(['no longer', 'rows']);
  // A command that a release did not run again is named where the operator looks.
  expect((await home.unit('web/0')).message).toMatch(/^exec echo schema.*site\/db/);
});

test('a deployment remembers its inputs, and never reads a value as a template or as shell code', async () => {
  const hostile = '{{ unit.name }} $(touch planted) `touch planted`';
  const inputs = { text: { default: 'default' }, token: { secret: true, generate: true } };
  const web = {
    options: { text: '{{ inputs.text }}' },
    resources: [
      { file: 'text', content: '{{ inputs.text }} on {{ unit.name }}' },
      { file: 'token', content: '{{ inputs.token }}', mode: '0600' },
      { exec: 'echo', command: 'printf %s "$BILLET_OPTION_TEXT" >echoed' },
    ],
  };
  const home = sharedHome(blueprint({ web }, { inputs }));
  await home.ok('deploy', 'app.yaml', '--input', `text=${hostile}`);
  const unit = await home.unit('web/0');
  expect([readIn(unit, 'text'), readIn(unit, 'echoed'), readIn(unit, 'planted')]).toEqual([
    `${hostile} on web/0`,
    hostile,
    undefined,
  ]);
  const token = readIn(unit, 'token');
  expect(token).toMatch(/^[a-z0-9]{32}$/);
  expect((await home.json('deploy', 'app.yaml')).changes).toEqual([]);
  for (const file of ['billet.db', 'billet.db-wal', 'log']) {
    expect(readFileSync(join(home.path, 'controller', file), 'latin1')).not.toContain(token);
  }

  await home.ok('deploy', 'app.yaml', '--input', 'token=chosen');
  expect(readIn(unit, 'token')).toBe('chosen');
});

test('drift is repaired on a timer, shows as an operation, and runs no unguarded exec', async () => {
  const resources = [
    { file: 'config', content: 'right', mode: '0640' },
    { exec: 'once', command: 'echo ran >>runs' },
  ];
  const home = sharedHome({
    ...blueprint({ web: { resources, manifest: 'site.pp', repair: { every: '200ms' } } }),
    'site.pp':
      "notify { 'hello': } ~> exec { '/bin/echo told >>told': refreshonly => true }\nexec { '/bin/echo also >>also': }",
  });
  await home.ok('deploy', 'app.yaml');
  const unit = await home.unit('web/0');
  writeFileSync(join(unit.dir, 'config'), 'wrong');
  await expect.poll(() => readIn(unit, 'config')).toBe('right');
  chmodSync(join(unit.dir, 'config'), 0o666);
  await expect.poll(() => statSync(join(unit.dir, 'config')).mode & 0o777).toBe(0o640);
  rmSync(join(unit.dir, 'config'));
  await expect.poll(() => readIn(unit, 'config')).toBe('right');

  await expect.poll(async () => (await home.operations())[0].kind).toBe('repair');
  const { tasks } = await home.json('operations', (await home.json('operations'))[0].id);
  expect(tasks).toMatchObject([{ name: 'unit web/0', children: [{ name: 'file config', state: 'done' }] }]);
  expect(['runs', 'told', 'also'].map((name) => readIn(unit, name))).toEqual(['ran\n', 'told\n', 'also\n']);
});

test('units are added, scaled and removed, and a redeploy restores what is missing', async () => {
  const home = sharedHome(
    blueprint({ web: server({ units: 2, to: ['0'] }), idle: { to: ['0'] } }, { machines: { 0: {} } }),
  );
  const places = async () =>
    Object.entries(await home.units()).map(([name, { machine, slot }]) => `${name}:${slot}@${machine}`);
  const machines = async () => Object.keys((await home.status()).machines);
  await home.ok('deploy', 'app.yaml');
  const { 'idle/0': idle, 'web/1': kept } = await home.units();

  await home.ok('add-unit', 'web', '--to', 'lxd:idle/0');
  expect(await places()).toEqual(['idle/0:0@0', 'web/0:0@0', 'web/1:1@1', 'web/2:2@0/lxd/0']);
  await home.ok('scale', 'web', '2', '--yes');
  await home.ok('remove-unit', 'web/0', '--yes');
  expect((await home.status()).machines[0].containers).toEqual({});
  expect((await home.run('remove-machine', '0', '--yes')).stderr).toContain('idle/0');
  await home.ok('remove-application', 'idle', '--yes');
  expect(statSync(idle.dir, { throwIfNoEntry: false })).toBeUndefined();
  expect(await machines()).toEqual(['0', '1']);
  await home.ok('remove-machine', '0', '--yes');

  await home.ok('deploy', 'app.yaml');
  expect(await places()).toEqual(['idle/1:0@2', 'web/1:1@1', 'web/3:0@2']);
  expect(pidsOf(await home.units())['web/1']).toBe(kept.pid);
});

test('logs shows what a service printed, and follows it', async () => {
  const home = sharedHome(blueprint({ web: server({ units: 2 }) }));
  await home.ok('deploy', 'app.yaml');
  await expect
    .poll(async () => (await home.ok('logs')).stdout)
    .toMatch(/^web\/0 \| listening as web\/0$.*^web\/1 \| listening as web\/1$/ms);
  expect((await home.ok('logs', 'web/1')).stdout).toMatch(/^listening as web\/1$/m);
  expect((await home.run('logs', 'wbe')).stderr).toContain('the applications are web');

  const follower = home.launch('logs', 'web', '-f');
  await expect.poll(() => follower.result.stdout).toContain('listening as web/1');
  await home.ok('add-unit', 'web');
  await expect.poll(() => follower.result.stdout).toContain('web/2 | listening as web/2');
  await home.ok('destroy', 'app', '--yes');
  expect((await follower.done).code).toBe(0);
});

test("a manifest is compiled with the machine's facts, and converged before the service starts", async () => {
  const home = sharedHome({ 'modules/motd/templates/motd.epp': '<%= $facts["kernel"] %> <%= $word %>' });
  const target = join(home.directory, 'motd');
  home.write({
    ...blueprint({
      web: {
        manifest: 'site.pp',
        modulepath: ['modules'],
        'hiera-config': 'site/hiera.yaml',
        hooks: { install: `cp '${target}' seen` },
      },
    }),
    'modules/motd/manifests/init.pp': `class motd($word) { file { '${target}': content => epp('motd/motd.epp', { word => $word }) } }`,
    'site/hiera.yaml': 'version: 5\nhierarchy: [{ name: kernel, path: "%{facts.kernel}.yaml" }]',
    'site/data/Linux.yaml': 'motd::word: one',
    'site.pp': 'include motd',
  });
  await home.ok('deploy', 'app.yaml');
  expect(readIn(await home.unit('web/0'), 'seen')).toBe('Linux one');

  home.write({ 'site.pp': "class { 'motd': word => 'two' }" });
  await home.ok('deploy', 'app.yaml');
  expect(readFileSync(target, 'utf8')).toBe('Linux two');
  home.write({ 'site.pp': '\ninclude missing' });
  expect(await home.run('deploy', 'app.yaml')).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/: site\.pp:2:\d+: .*missing/),
  });
});

test('a blueprint joins fragments, and edits lines, in the directory of its unit', async () => {
  const home = sharedHome({ 'head.liquid': '[{{ unit.name }}]', 'tail.ini': 'port = 1\n' });
  home.write(
    blueprint({
      web: {
        resources: [
          { file_line: 'mark', path: 'settings.ini', line: '; edited', require: 'ini_setting:port' },
          { 'concat::fragment': 'tail', target: 'joined.ini', source: 'tail.ini', order: 2 },
          { 'concat::fragment': 'head', target: 'joined.ini', template: 'head.liquid', order: 1 },
          { concat: 'joined.ini', ensure_newline: true, require: 'concat::fragment:tail' },
          { ini_setting: 'port', path: 'settings.ini', setting: 'port', value: 80 },
        ],
      },
    }),
  );
  await home.ok('deploy', 'app.yaml');
  const unit = await home.unit('web/0');
  expect(readIn(unit, 'joined.ini')).toBe('[web/0]\nport = 1\n');
  expect(readIn(unit, 'settings.ini')).toBe('port = 80\n; edited\n');
});

// What needs root to set up: other users, system directories and small disks.
import { execFileSync } from 'node:child_process';
import {
  chmodSync,
  chownSync,
  cpSync,
  existsSync,
  mkdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { blueprint, expectNothingLeft, readIn, server } from '../deploy/support.ts';
import { ROOT, scratch } from '../support/billet.ts';
import { httpText, newHome } from '../support/home.ts';

const NOBODY = 65534;
const uidOf = (user) => Number(execFileSync('id', ['-u', user]));
const runsAs = ({ pid }) => statSync(`/proc/${pid}`).uid;

test("an application's user is made, owns its directory and runs its service and hooks; resources run as the agent", async () => {
  const web = (user) =>
    server({
      user,
      hooks: { install: 'id -un >hook' },
      service: { start: 'exec node server.cjs', check: 'id -un >check' },
      resources: [
        { exec: 'who', command: 'id -un >resource' },
        { file: 'private', content: 'mine', mode: '0600' },
      ],
    });
  const home = newHome(blueprint({ web: web('billet-first') }));
  await home.ok('deploy', 'app.yaml');
  const unit = await home.unit('web/0');
  expect([statSync(unit.dir).uid, runsAs(unit)]).toEqual([uidOf('billet-first'), uidOf('billet-first')]);
  expect([readIn(unit, 'hook'), readIn(unit, 'resource')]).toEqual(['billet-first\n', 'root\n']);
  expect(readIn(unit, 'check')).toBe('billet-first\n');
  expect(await httpText(unit, '/private')).toBe('mine');
  for (const closed of [join(unit.dir, '../../agent'), join(home.path, 'controller')]) {
    expect((await home.run('exec', 'web', '--', 'ls', closed)).stderr).toContain('Permission denied');
  }

  home.write(blueprint({ web: web('billet-second') }));
  await home.ok('deploy', 'app.yaml');
  expect(runsAs(await home.unit('web/0'))).toBe(uidOf('billet-second'));
  expect(await httpText(unit, '/private')).toBe('mine');
});

test("a root agent follows no link planted in a unit's directory", async () => {
  const files = (content) => blueprint({ web: { user: 'billet-planter', resources: [{ file: 'conf/app', content }] } });
  const home = newHome({ ...files('one'), 'outside/app': 'untouched' });
  await home.ok('deploy', 'app.yaml');
  const { dir } = await home.unit('web/0');
  rmSync(join(dir, 'conf'), { recursive: true });
  symlinkSync(join(home.directory, 'outside'), join(dir, 'conf'));
  home.write(files('two'));
  expect(await home.run('deploy', 'app.yaml')).toMatchObject({ code: 1, stderr: expect.stringContaining('link') });
  await home.ok('destroy', 'app', '--yes');
  expect(readFileSync(join(home.directory, 'outside/app'), 'utf8')).toBe('untouched');
});

test("a home that the application's user cannot reach is an error that names the closed directory", async () => {
  const home = newHome(blueprint({ web: server({ user: 'billet-outsider' }) }));
  chmodSync(home.directory, 0o700);
  expect(await home.run('deploy', 'app.yaml')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(`${home.directory} is closed`),
  });
});

test('with no BILLET_HOME, root keeps units under /var/lib/billet', async () => {
  const state = scratch();
  chmodSync(state, 0o700);
  const home = newHome(blueprint({ web: server({ user: 'billet-system' }) }), {
    env: { BILLET_HOME: '', XDG_STATE_HOME: state },
  });
  await home.ok('deploy', 'app.yaml');
  const unit = await home.unit('web/0');
  const answer = await httpText(unit);
  await home.ok('destroy', 'app', '--yes');
  await home.ok('controller', 'stop');
  expect([unit.dir, answer]).toEqual([expect.stringMatching(/^\/var\/lib\/billet\//), 'web/0']);
  expect([existsSync(join(state, 'billet/controller')), existsSync(join(unit.dir, '..'))]).toEqual([true, false]);
});

test('a user who is not root deploys as themselves, and gets a clear error for a home that is not theirs', async () => {
  // The checkout may be in a directory that only root can enter.
  const copy = scratch();
  for (const part of [
    'dist',
    'node_modules/libsql',
    'node_modules/@libsql',
    'node_modules/@neon-rs',
    'node_modules/detect-libc',
  ]) {
    cpSync(join(ROOT, part), join(copy, part), { recursive: true });
  }
  const home = newHome(blueprint({ web: server({ user: 'billet-ignored' }) }), {
    uid: NOBODY,
    gid: NOBODY,
    program: join(copy, 'dist/billet.cjs'),
  });
  expect(await home.run('list')).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/permission denied.*set BILLET_HOME/),
  });

  chownSync(home.directory, NOBODY, NOBODY);
  await home.ok('deploy', 'app.yaml');
  const unit = await home.unit('web/0');
  expect([runsAs(unit), await httpText(unit)]).toEqual([NOBODY, 'web/0']);
  await home.ok('exec', 'web', '--', 'mkdir -p cache/module && touch cache/module/file && chmod -R a-w cache');
  await home.ok('destroy', 'app', '--yes');
  await expectNothingLeft(home);
});

test('a full disk gets a clear error, stops no service, and loses nothing', async () => {
  const disk = scratch();
  execFileSync('mount', ['-t', 'tmpfs', '-o', 'size=24m,mode=755', 'tmpfs', disk]);
  onTestFinished(() => execFileSync('umount', ['--lazy', disk]));
  const fill = () => expect(() => writeFileSync(join(disk, 'filler'), Buffer.alloc(32 << 20))).toThrow('ENOSPC');
  const clear = () => rmSync(join(disk, 'filler'));
  const home = newHome(blueprint({ web: server() }), { path: `../${disk.split('/').at(-1)}/home` });
  const refusal = { code: 1, stderr: expect.stringMatching(/^error: .*make room on its disk/m) };

  fill();
  expect(await home.run('deploy', 'app.yaml')).toMatchObject(refusal);
  clear();
  await home.ok('deploy', 'app.yaml');
  const before = await home.status();

  fill();
  expect(await home.run('add-unit', 'web')).toMatchObject(refusal);
  expect(await home.status()).toEqual(before);
  expect(await httpText(before.applications.web.units['web/0'])).toBe('web/0');
  clear();
  await home.ok('add-unit', 'web');
  expect(Object.keys(await home.units())).toEqual(['web/0', 'web/1']);
});

test.for([
  { whose: "the controller's", place: 'controller', unit: 'lost', message: /cannot record.*make room on its disk/ },
  { whose: "an agent's", place: 'machines', unit: 'failed', message: /^$/ },
])('with $whose disk full, a dead service is not called ready, and all comes right with room', async (full) => {
  const home = newHome();
  const disk = join(home.path, full.place);
  mkdirSync(disk, { recursive: true });
  execFileSync('mount', ['-t', 'tmpfs', '-o', 'size=24m,mode=755', 'tmpfs', disk]);
  const service = { start: `test ! -e ${home.directory}/broken && exec node server.cjs`, restart: { max: 1 } };
  home.write(blueprint({ web: server({ service }) }));
  const shown = async () => {
    const [{ state, message = '', applications }, [listed]] = await Promise.all([home.status(), home.json('list')]);
    return { ready: [state, listed.state].includes('ready'), message, unit: applications.web.units['web/0'].state };
  };
  try {
    await home.ok('deploy', 'app.yaml');
    // A stop empties the write-ahead log, so the next commit needs room.
    await home.ok('controller', 'stop');
    const { pid } = await home.unit('web/0');
    expect(() => writeFileSync(join(disk, 'filler'), Buffer.alloc(32 << 20))).toThrow('ENOSPC');
    home.write({ broken: '' });
    process.kill(pid, 'SIGKILL');
    const down = { ready: false, unit: full.unit, message: expect.stringMatching(full.message) };
    await expect.poll(shown, { interval: 300 }).toEqual(down);
    await home.ok('controller', 'stop');
    await expect.poll(shown, { interval: 300 }).toEqual(down);

    for (const path of [join(disk, 'filler'), join(home.directory, 'broken')]) rmSync(path);
    await expect.poll(shown, { interval: 300 }).toEqual({ ready: true, unit: 'ready', message: '' });
    await home.ok('destroy', 'app', '--yes');
  } finally {
    execFileSync('umount', ['--lazy', disk]);
  }
});

test("a volume that is mounted in a unit's directory holds up its removal, and keeps its files", async () => {
  const volume = scratch({ file: 'kept' });
  const home = newHome(blueprint({ web: {} }));
  await home.ok('deploy', 'app.yaml');
  const point = join((await home.unit('web/0')).dir, 'my data');
  execFileSync('mount', ['--mkdir', '--bind', volume, point]);
  const { stderr } = await home.run('destroy', 'app', '--yes');
  execFileSync('umount', [point]);
  expect(stderr).toContain(`a file system is mounted at ${point}; unmount it`);
  await expect.poll(() => home.json('list'), { interval: 500 }).toEqual([]);
  expect(readIn({ dir: volume }, 'file')).toBe('kept');
});

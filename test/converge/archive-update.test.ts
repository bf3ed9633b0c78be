// What happens to a service's files when a new archive arrives.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { scratch, writeFiles } from '../support/billet.ts';
import { serve, treeOf, unit } from './support.ts';

function application(rules = {}) {
  const { one, run, root, path, stateDir } = unit(rules);
  const besides = () => fs.readdirSync(root).filter((name) => name !== 'app');
  return {
    one,
    path,
    release: (files: Record<string, string>) => one('archive', 'app', { source: scratch(files) }),
    /** Converges a release and the resources that follow it, and gives the result of the last. */
    releaseWith: async (files: Record<string, string>, ...resources: unknown[]) =>
      (await run([['archive', 'app', { source: scratch(files) }], ...resources])).results.at(-1),
    write: (files: Record<string, string>) => writeFiles(path('app'), files),
    live: () => treeOf(path('app')),
    besides,
    /** Leaves the state as 0.1.0 wrote it: the same stamp, and no list of files or record of builds. */
    forgetManifest() {
      for (const name of fs.readdirSync(stateDir)) {
        if (/^build-|\.files\.json$/.test(name)) fs.rmSync(join(stateDir, name));
      }
    },
    /** Gives a file a time well after it was unpacked, as a later write does. */
    age: (name: string) => fs.utimesSync(path(`app/${name}`), new Date(), new Date(Date.now() + 3_600_000)),
  };
}

/** Calls `hook` before each system call by which an update changes a name. */
function beforeEachChange(hook: () => void): () => void {
  const { renameSync, linkSync, unlinkSync, rmdirSync, mkdirSync } = fs;
  const real = { renameSync, linkSync, unlinkSync, rmdirSync, mkdirSync };
  for (const [name, call] of Object.entries(real)) {
    fs[name] = (...args: unknown[]) => {
      if (String(args[0]).startsWith('/proc/self/fd/')) hook();
      return Reflect.apply(call, fs, args);
    };
  }
  syncBuiltinESMExports();
  const restore = () => {
    Object.assign(fs, real);
    syncBuiltinESMExports();
  };
  onTestFinished(restore);
  return restore;
}

test.for([
  {
    when: 'new files and directories',
    old: { a: '1' },
    wrote: { b: 'mine', 'up/x': 'mine' },
    next: { a: '2' },
    live: { a: '2', b: 'mine', 'up/x': 'mine' },
  },
  {
    when: 'a file in a dropped directory',
    old: { 'd/a': '1', 'e/a': '1' },
    wrote: { 'd/x': 'mine' },
    next: { v: '2' },
    live: { 'd/x': 'mine', v: '2' },
  },
  {
    when: 'a directory that the archive now has too',
    old: { v: '1' },
    wrote: { 'd/x': 'mine' },
    next: { 'd/a': '2' },
    live: { 'd/x': 'mine', 'd/a': '2' },
  },
  {
    when: 'nothing, and kinds change',
    old: { a: '1', 'b/c': '1' },
    wrote: {},
    next: { 'a/c': '2', b: '2' },
    live: { 'a/c': '2', b: '2' },
  },
  {
    when: 'an edit that the archive leaves',
    old: { db: 'seed', v: '1' },
    wrote: { db: 'mine' },
    next: { db: 'seed', v: '2' },
    live: { db: 'mine', v: '2' },
    warning: /^kept .*: db$/,
  },
  {
    when: 'an edit that the archive drops',
    old: { db: 'seed' },
    wrote: { db: 'mine' },
    next: { v: '2' },
    live: { db: 'mine', v: '2' },
    warning: /^kept .*: db$/,
  },
])('the service wrote $when', async ({ old, wrote, next, live, warning }) => {
  const app = application();
  await app.release(old);
  app.write(wrote);
  const { state, warnings } = await app.release(next);
  expect([state, app.live(), app.besides()]).toEqual(['changed', live, []]);
  expect(warnings).toEqual(warning ? [expect.stringMatching(warning)] : []);
  expect((await app.release(next)).state).toBe('unchanged');

  await app.release(old);
  expect(app.live()).toEqual({ ...old, ...wrote });
});

const CONFLICTS = [
  { when: 'an edit that the archive changes', old: { a: '1' }, wrote: { a: 'mine' }, next: { a: '2' }, path: 'a' },
  { when: 'a file where a file comes', old: {}, wrote: { 'd/a': 'mine' }, next: { 'd/a': '2' }, path: 'd/a' },
  { when: 'a file where a directory comes', old: {}, wrote: { a: 'mine' }, next: { 'a/b': '2' }, path: 'a' },
  {
    when: 'in a directory that becomes a file',
    old: { 'a/b': '1' },
    wrote: { 'a/x': 'mine' },
    next: { a: '2' },
    path: 'a',
  },
];

test.for(CONFLICTS)('a release is refused, and changes nothing, if the service wrote $when', async (conflict) => {
  const app = application();
  const old = { ...conflict.old, v: '1' };
  await app.release(old);
  app.write(conflict.wrote);
  const { state, message } = await app.release({ ...conflict.next, v: '2' });
  expect([state, message]).toEqual(['failed', expect.stringContaining(`wrote: ${conflict.path}; leave data out`)]);
  expect([app.live(), app.besides()]).toEqual([{ ...old, ...conflict.wrote }, []]);
  expect((await app.release(old)).state).toBe('unchanged');
});

test.for(CONFLICTS)('a rollback succeeds, and leaves the data live, if the service wrote $when', async (conflict) => {
  const app = application();
  const earlier = { ...conflict.next, v: '1' };
  await app.release(earlier);
  await app.release({ ...conflict.old, v: '2' });
  app.write(conflict.wrote);
  const { state, warnings } = await app.release(earlier);
  expect([state, warnings]).toEqual(['changed', [expect.stringMatching(`^kept .*: ${conflict.path}$`)]]);
  expect(app.live()).toEqual({ v: '1', ...conflict.wrote });
});

test("a file that a resource writes or edits is not the service's, also when a rollback drops the resource", async () => {
  const app = application();
  const release = (v: string) => ({ ini: `v = ${v}\n`, lines: `${v}\n`, whole: v });
  const resources = [
    ['ini_setting', 'p', { path: 'app/ini', setting: 'p', value: 'secret' }, { holdsSecret: true }],
    ['file_line', 'l', { path: 'app/lines', line: 'added' }],
    ['file', 'app/whole', { content: 'declared' }],
  ];
  await app.release(release('1'));
  await app.releaseWith(release('1'), ...resources);
  await app.releaseWith(release('2'), ...resources);
  expect([app.live(), app.besides()]).toEqual([
    { ini: 'v = 2\np = secret\n', lines: '2\nadded\n', whole: 'declared' },
    [],
  ]);
  await app.release(release('1'));
  expect(app.live()).toEqual(release('1'));
});

test.for([{ mode: '0600' }, { content: 'seed', replace: false }])(
  "a file whose resource says only %j is still the service's",
  async (attributes) => {
    const app = application();
    const file = ['file', 'app/db', attributes];
    await app.releaseWith({ db: '1' }, file);
    app.write({ db: 'mine' });
    expect((await app.releaseWith({ db: '2' }, file)).state).toBe('skipped');
    await app.release({ db: '3' });
    expect(app.live()).toEqual({ db: 'mine' });
  },
);

test('a file that is open for writing takes later writes, whatever the archive does with it', async () => {
  const app = application();
  await app.release({ same: '', dropped: '' });
  const files = ['own', 'same', 'dropped'].map((name) => fs.openSync(app.path(`app/${name}`), 'a'));
  expect((await app.release({ same: '2' })).state).toBe('failed');
  expect((await app.release({ same: '' })).state).toBe('changed');
  for (const fd of files) {
    fs.writeSync(fd, 'late');
    fs.closeSync(fd);
  }
  expect(app.live()).toEqual({ own: 'late', same: 'late', dropped: 'late' });
});

test('a service that writes all the time, from inside the directory, loses nothing', async () => {
  const app = application();
  await app.release({ v: '0', 'up/0': '' });
  const script = `let n = 0;
    for (console.log('on'); !fs.existsSync('stop'); Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 0.5))
      fs.writeFileSync('up/mine-' + n++, '');
    fs.writeFileSync('stop', String(n));`;
  app.write({ 'up/first': '' });
  const writer = spawn(process.execPath, ['-e', script], { cwd: app.path('app') });
  onTestFinished(() => void writer.kill());
  const ended = once(writer, 'exit');
  await once(writer.stdout, 'data');
  for (let v = 1; v <= 6; v++) {
    expect((await app.release(v % 2 ? { v: `${v}` } : { [`up/${v}`]: '' })).state).toBe('changed');
  }
  app.write({ stop: '' });
  expect(await ended).toEqual([0, null]);
  const live = app.live();
  expect(Object.keys(live).filter((name) => name.startsWith('up/mine-'))).toHaveLength(Number(live.stop));
});

test('what is written after the plan was made stays too, and fails the release', async () => {
  const app = application();
  const old = { a: '1', changed: '1', dropped: '1' };
  await app.release(old);
  const late = { changed: 'late', dropped: 'late', new: 'late' };
  const restore = beforeEachChange(() => {
    if (app.live().a === '1') return;
    restore();
    app.write(late);
  });
  const { message } = await app.release({ a: '2', 'b/c': '2', changed: '2', new: '2' });
  expect(message).toContain('wrote: changed, new;');
  await app.release(old);
  expect(app.live()).toEqual({ a: '1', ...late });
});

const ONE = { v: '1', 'gone/a': '1', kind: '1', edited: '1' };
const TWO = { v: '2', 'new/a': '2', 'kind/a': '2', edited: '1' };

test.for([
  ['goes on', TWO],
  ['goes back', ONE],
] as const)('after an update that died at any step, the next run %s', async ([, wanted]) => {
  let crashes = 0;
  for (let isWhole = false; !isWhole; crashes++) {
    const app = application();
    await app.release(ONE);
    app.write({ 'gone/upload': 'mine', edited: 'edit' });
    const source = scratch(TWO);
    let calls = 0;
    // Every later call fails too, so that nothing is cleaned up, as after `kill -9`.
    const restore = beforeEachChange(() => {
      if (calls++ >= crashes) throw new Error('died');
    });
    isWhole = (await app.one('archive', 'app', { source })).state === 'changed';
    restore();
    expect((await app.release(wanted)).state).not.toBe('failed');
    expect(app.live()).toEqual({ ...wanted, 'gone/upload': 'mine', edited: 'edit' });
  }
  expect(crashes).toBeGreaterThan(10);
});

test("a link in place of the archive's directory or file is never followed", async () => {
  const outside = scratch({ a: '1' });
  const app = application();
  await app.release({ 'same/a': '1', 'dropped/a': '1', 'changed/a': '1', file: '1' });
  const link = `-> ${outside}`;
  for (const name of ['same', 'dropped', 'changed', 'file', 'own']) {
    fs.rmSync(app.path(`app/${name}`), { recursive: true, force: true });
    fs.symlinkSync(outside, app.path(`app/${name}`));
  }
  expect((await app.release({ 'same/a': '1', 'changed/a': '2', file: '2' })).message).toContain(
    'wrote: changed, file;',
  );
  await app.release({ 'same/a': '1' });
  expect(app.live()).toEqual({ same: link, dropped: link, own: link, changed: link, file: link });
  expect(treeOf(outside)).toEqual({ a: '1' });
});

test('a directory that the service made private stays so, and a file that becomes a program can run', async () => {
  const app = application();
  const source = scratch({ 'up/.keep': '', run: '' });
  await app.one('archive', 'app', { source });
  fs.chmodSync(app.path('app/up'), 0o700);
  fs.chmodSync(join(source, 'run'), 0o755);
  await app.one('archive', 'app', { source });
  expect(['up', 'run'].map((name) => fs.statSync(app.path(`app/${name}`)).mode & 0o777)).toEqual([0o700, 0o755]);
});

const tarOf = (files: Record<string, string>) =>
  execFileSync('tar', ['-c', '--mtime=@1000', '-C', scratch(files), '.']);

test('a changed file gets a new time even if every release gives it the same', async () => {
  const app = application();
  for (const v of ['1', '2']) await app.one('archive', 'app', { source: join(scratch({ tar: tarOf({ v }) }), 'tar') });
  expect(fs.statSync(app.path('app/v')).mtimeMs).toBeGreaterThan(1000_000);
});

test('a directory with no manifest gets one from its source, and does not change', async () => {
  const app = application();
  await app.release({ v: '1', old: '1', db: 'seed' });
  app.forgetManifest();
  app.write({ upload: 'mine', db: 'mine' });
  expect(await app.release({ v: '1', old: '1', db: 'seed' })).toMatchObject({ state: 'unchanged', warnings: [] });
  await app.release({ v: '2', db: 'seed' });
  expect([app.live(), app.besides()]).toEqual([{ v: '2', upload: 'mine', db: 'mine' }, []]);
});

test('a directory with no manifest, whose source has gone, loses nothing', async () => {
  const app = application();
  let requests = 0;
  const source = await serve((_request, response) =>
    requests++ === 0 ? response.end(tarOf({ v: '1', old: '1' })) : response.writeHead(404).end(),
  );
  await app.one('archive', 'app', { source });
  app.forgetManifest();
  app.write({ upload: 'mine' });
  const warned = (text: string) => expect.arrayContaining([expect.stringContaining(text)]);
  expect(await app.one('archive', 'app', { source })).toMatchObject({
    state: 'unchanged',
    warnings: warned('cannot list'),
  });
  expect((await app.release({ v: '2' })).warnings).toEqual(warned('may have stayed'));
  expect(app.live()).toEqual({ v: '2', upload: 'mine' });
});

test('a directory with no manifest takes a new release at once, and can roll back', async () => {
  const app = application();
  await app.release({ v: '1', db: 'seed' });
  app.forgetManifest();
  app.write({ db: 'mine' });
  app.age('db');
  expect((await app.release({ v: '2', db: 'other' })).message).toContain('wrote: db;');
  expect((await app.release({ v: '2' })).state).toBe('changed');
  expect(app.live()).toEqual({ v: '2', db: 'mine' });
  await app.release({ v: '1', db: 'seed' });
  expect(app.live()).toEqual({ v: '1', db: 'mine' });
});

const exec = (command: string, creates?: string) => [
  'exec',
  command,
  { cwd: 'app', creates: creates && `app/${creates}` },
];

test.for(['out', 'out/v'])('an exec that creates %s builds again for each release and rollback', async (creates) => {
  const app = application();
  const build = [exec('mkdir -p log && mkdir out && cp v out && ln -s v link', creates)];
  for (const v of ['1', '2', '1']) {
    await app.releaseWith({ v }, ...build);
    expect(app.live()).toMatchObject({ 'out/v': v, link: '-> v' });
    app.write({ 'out/.cache/x': v, 'log/x': `${v}${v}`, upload: 'mine' });
    expect((await app.releaseWith({ v }, build[0])).state).toBe('unchanged');
  }
  expect(app.live().upload).toBe('mine');
});

test.for([
  ['mkdir db && echo >db/rows', 'db', 'db/rows'],
  ['mkdir db && echo >db/version', 'db/version', 'db/rows'],
  ['mkdir db', 'db', 'db/rows'],
  ['mkdir -p ../data && ln -sfn ../data link && echo >link/version', 'link/version', 'link/rows'],
])('what "%s" made is data once the service has written there', async ([command, creates, file]) => {
  const app = application();
  await app.releaseWith({ v: '1' }, exec(command, creates));
  app.write({ [file]: 'mine' });
  for (const v of ['2', '3']) expect((await app.releaseWith({ v }, exec(command, creates))).state).toBe('unchanged');
  expect(fs.readFileSync(app.path(`app/${file}`), 'utf8')).toBe('mine');
});

test('a build that failed halfway gives way to the last one', async () => {
  const app = application();
  const build = exec('mkdir out && grep -q good v && cp v out', 'out');
  await app.releaseWith({ v: 'good' }, build);
  expect((await app.releaseWith({ v: 'bad' }, build)).state).toBe('failed');
  await app.releaseWith({ v: 'good' }, build);
  expect(app.live()['out/v']).toBe('good');
});

test.for(['mkdir up', 'mkdir up && touch up/.keep'])('what another exec writes after "%s" stays', async (command) => {
  const app = application();
  await app.releaseWith({ v: '1' }, exec(command, 'up'), exec('echo pic >up/pic && touch done', 'done'));
  await app.releaseWith({ v: '2' }, exec(command, 'up'));
  expect(app.live()['up/pic']).toBe('pic\n');
});

test('an upload that arrives during a build outlives the next build', async () => {
  const app = application();
  await app.releaseWith({ v: '1' }, exec('cp v out && echo pic >upload', 'out'));
  await app.releaseWith({ v: '2' }, exec('cp v out', 'out'));
  expect([app.live(), app.besides()]).toEqual([{ v: '2', out: '2', upload: 'pic\n' }, []]);
});

test('an output that is open for writing is data', async () => {
  const app = application();
  await app.releaseWith({ v: '1' }, exec('cp v db', 'db'));
  const fd = fs.openSync(app.path('app/db'), 'a');
  onTestFinished(() => fs.closeSync(fd));
  const { warnings } = await app.releaseWith({ v: '2' }, exec('cp v db', 'db'));
  expect([app.live().db, warnings]).toEqual(['1', [expect.stringContaining('app/db')]]);
});

test.for([
  ['mkdir -p up && cp v out', 'up/pic', 'changed', '2'],
  ['echo >rows && cp v out', 'rows', 'failed', '1'],
])('after "%s", the service writes %s beside the build', async ([command, file, state, out]) => {
  const app = application();
  await app.releaseWith({ v: '1' }, exec(command, 'out'));
  app.write({ [file]: 'mine' });
  expect((await app.releaseWith({ v: '2' }, exec(command, 'out'))).state).toBe(state);
  expect(app.live()).toEqual({ v: '2', out, [file]: 'mine' });
  expect((await app.releaseWith({ v: '1' }, exec(command, 'out'))).state).not.toBe('failed');
});

test("an archive's file that a build rewrites is replaced, until the service writes to it", async () => {
  const app = application();
  const build = exec('echo built >>lock && cp v out', 'out');
  for (const lock of ['1', '2']) await app.releaseWith({ v: lock, lock }, build);
  expect(app.live()).toEqual({ v: '2', out: '2', lock: '2built\n' });
  app.write({ lock: 'mine' });
  await app.releaseWith({ v: '3', lock: '2' }, build);
  expect((await app.release({ v: '4', lock: '4' })).message).toContain('wrote: lock;');
});

test('an exec that subscribes to the archive starts clean, after a failure too', async () => {
  const app = application();
  const subscribe = [{ type: 'archive', title: 'app' }];
  const build = ['exec', 'cd app && mkdir out && cp v out && grep -qv bad v', { refreshonly: true }, { subscribe }];
  const states = [];
  for (const v of ['1', '2', 'bad', '2']) states.push((await app.releaseWith({ v }, build)).state);
  expect([states, app.live()]).toEqual([['changed', 'changed', 'failed', 'changed'], { v: '2', 'out/v': '2' }]);
});

test('what 0.1.0 built is made again, and a copy is kept', async () => {
  const app = application();
  const build = exec('mkdir out && cp v out', 'out');
  await app.releaseWith({ v: '1' }, build);
  app.forgetManifest();
  const { warnings } = await app.releaseWith({ v: '2' }, build);
  expect([app.live()['out/v'], warnings]).toEqual(['2', [expect.stringContaining('kept the last build')]]);
  expect(app.besides().flatMap((name) => Object.values(treeOf(app.path(name))))).toEqual(['1']);
});

test('what an exec made under 0.1.0, and was written after the service started, fails the release', async () => {
  const rules = { serviceStartedAt: 0 };
  const app = application(rules);
  const schema = exec('echo >rows', 'rows');
  await app.releaseWith({ v: '1' }, schema);
  app.forgetManifest();
  rules.serviceStartedAt = Date.now();
  app.write({ rows: 'mine' });
  fs.utimesSync(app.path('app/rows'), new Date(), new Date(rules.serviceStartedAt + 50));
  expect((await app.releaseWith({ v: '2' }, schema)).message).toContain('app/rows being made');
  expect((await app.releaseWith({ v: '1' }, schema)).state).toBe('unchanged');
  expect(app.live()).toEqual({ v: '1', rows: 'mine' });
});

test('a file resource that copies a directory keeps what the service wrote there', async () => {
  const app = application();
  const copy = (files: Record<string, string>) => app.one('file', 'app', { source: scratch(files), recurse: true });
  await copy({ v: '1' });
  app.write({ 'up/x': 'mine' });
  await copy({ v: '2', up: 'a file' });
  expect(app.live()).toEqual({ v: '2', 'up/x': 'mine' });
});

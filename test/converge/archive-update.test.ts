// What happens to a service's files when a new archive arrives.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { scratch, writeFiles } from '../support/billet.ts';
import { serve, unit } from './support.ts';

/** Every file below a folder with its text, every link as `-> TARGET`, and every empty folder as `/`. */
function treeOf(folder: string, prefix = ''): Record<string, string> {
  const tree: Record<string, string> = {};
  for (const entry of fs.readdirSync(folder, { withFileTypes: true })) {
    const path = join(folder, entry.name);
    const name = prefix + entry.name;
    if (entry.isSymbolicLink()) tree[name] = `-> ${fs.readlinkSync(path)}`;
    else if (entry.isFile()) tree[name] = fs.readFileSync(path, 'utf8');
    else if (fs.readdirSync(path).length === 0) tree[name] = '/';
    else Object.assign(tree, treeOf(path, `${name}/`));
  }
  return tree;
}

function application() {
  const { one, root, path, stateDir } = unit();
  const besides = () => fs.readdirSync(root).filter((name) => name !== 'app');
  return {
    one,
    path,
    release: (files: Record<string, string>) => one('archive', 'app', { source: scratch(files) }),
    write: (files: Record<string, string>) => writeFiles(path('app'), files),
    live: () => treeOf(path('app')),
    besides,
    saved: () => Object.assign({}, ...besides().map((name) => treeOf(path(name)))),
    /** Leaves the state as 0.1.0 wrote it: the same stamp, and no list of files. */
    forgetManifest() {
      const [name = ''] = fs.readdirSync(stateDir).filter((each) => each.endsWith('.files.json'));
      fs.rmSync(join(stateDir, name));
    },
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
    when: 'new files and folders',
    old: { a: '1' },
    wrote: { b: 'mine', 'up/x': 'mine' },
    next: { a: '2' },
    live: { a: '2', b: 'mine', 'up/x': 'mine' },
  },
  {
    when: 'a file in a dropped folder',
    old: { 'd/a': '1', 'e/a': '1' },
    wrote: { 'd/x': 'mine' },
    next: { v: '2' },
    live: { 'd/x': 'mine', v: '2' },
  },
  {
    when: 'a folder that the archive now has too',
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
  {
    when: 'an edit that the archive changes',
    old: { a: '1' },
    wrote: { a: 'mine' },
    next: { a: '2' },
    live: { a: '2' },
    saved: { a: 'mine' },
    warning: /^moved .*\.app\.saved-.*: a$/,
  },
  {
    when: 'a file where a file comes',
    old: { v: '1' },
    wrote: { 'd/a': 'mine' },
    next: { 'd/a': '2' },
    live: { 'd/a': '2' },
    saved: { 'd/a': 'mine' },
    warning: /^moved .*: d\/a$/,
  },
  {
    when: 'a file where a folder comes',
    old: { v: '1' },
    wrote: { a: 'mine' },
    next: { 'a/b': '2' },
    live: { 'a/b': '2' },
    saved: { a: 'mine' },
    warning: /^moved .*: a$/,
  },
  {
    when: 'a file in a folder that becomes a file',
    old: { 'a/b': '1' },
    wrote: { 'a/x': 'mine' },
    next: { a: '2' },
    live: { a: '2' },
    saved: { 'a/x': 'mine' },
    warning: /^moved .*: a\/x$/,
  },
])('the service wrote $when', async ({ old, wrote, next, live, saved = {}, warning }) => {
  const app = application();
  await app.release(old);
  app.write(wrote);
  const { state, warnings } = await app.release(next);
  expect([state, app.live(), app.saved()]).toEqual(['changed', live, saved]);
  expect([warnings, app.besides().length]).toEqual([
    warning ? [expect.stringMatching(warning)] : [],
    Object.keys(saved).length,
  ]);
  for (const name of app.besides()) expect(fs.statSync(app.path(name)).mode & 0o777).toBe(0o700);
  expect((await app.release(next)).state).toBe('unchanged');

  await app.release(old);
  const count = (tree: object) => Object.values(tree).filter((text) => text === 'mine').length;
  expect(count(app.live()) + count(app.saved())).toBe(count(wrote));
  expect(Object.values(app.live())).not.toContain('2');
});

test('a file that is open for writing takes later writes, whatever the archive does with it', async () => {
  const app = application();
  await app.release({ same: '', dropped: '', changed: '' });
  const files = ['own', 'same', 'dropped', 'changed'].map((name) => fs.openSync(app.path(`app/${name}`), 'a'));
  await app.release({ same: '', changed: '2' });
  for (const fd of files) {
    fs.writeSync(fd, 'late');
    fs.closeSync(fd);
  }
  expect(app.live()).toEqual({ own: 'late', same: 'late', dropped: 'late', changed: '2' });
  expect(app.saved()).toEqual({ changed: 'late' });
});

test('a service that writes all the time, from inside the folder, loses nothing', async () => {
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

test('what is written after the plan was made is saved too', async () => {
  const app = application();
  await app.release({ changed: '1', dropped: '1' });
  const late = { changed: 'late', dropped: 'late', added: 'late' };
  const restore = beforeEachChange(() => {
    if (!app.besides().some((name) => name.includes('saved'))) return;
    restore();
    app.write(late);
  });
  await app.release({ changed: '2', added: '2' });
  expect([app.live(), app.saved()]).toEqual([{ changed: '2', added: '2' }, late]);
});

const ONE = { v: '1', 'gone/a': '1', kind: '1', edited: '1' };
const TWO = { v: '2', 'new/a': '2', 'kind/a': '2', edited: '2' };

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
    const { edited, ...live } = app.live();
    expect({ ...live, edited: wanted.edited }).toEqual({ ...wanted, 'gone/upload': 'mine' });
    const saved = app.besides().filter((name) => name.includes('saved'));
    const copies = [edited, ...saved.flatMap((name) => Object.values(treeOf(app.path(name))))];
    expect(copies).toEqual(wanted === ONE && edited === 'edit' ? ['edit'] : [wanted.edited, 'edit']);
  }
  expect(crashes).toBeGreaterThan(15);
});

test("a link in place of the archive's folder or file is never followed", async () => {
  const outside = scratch({ a: '1' });
  const app = application();
  await app.release({ 'same/a': '1', 'dropped/a': '1', 'changed/a': '1', file: '1' });
  const link = `-> ${outside}`;
  for (const name of ['same', 'dropped', 'changed', 'file', 'own']) {
    fs.rmSync(app.path(`app/${name}`), { recursive: true, force: true });
    fs.symlinkSync(outside, app.path(`app/${name}`));
  }
  await app.release({ 'same/a': '1', 'changed/a': '2', file: '2' });
  expect(app.live()).toEqual({ same: link, dropped: link, own: link, 'changed/a': '2', file: '2' });
  expect([app.saved(), treeOf(outside)]).toEqual([{ changed: link, file: link }, { a: '1' }]);
});

test('a folder that the service made private stays so, and a file that becomes a program can run', async () => {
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

test('a folder with no manifest gets one from its source, and does not change', async () => {
  const app = application();
  await app.release({ v: '1', old: '1', db: 'seed' });
  app.forgetManifest();
  app.write({ upload: 'mine', db: 'mine' });
  expect(await app.release({ v: '1', old: '1', db: 'seed' })).toMatchObject({ state: 'unchanged', warnings: [] });
  await app.release({ v: '2', db: 'seed' });
  expect([app.live(), app.besides()]).toEqual([{ v: '2', upload: 'mine', db: 'mine' }, []]);
});

test('a folder with no manifest, whose source has gone, loses nothing', async () => {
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
  expect((await app.release({ v: '2' })).warnings).toEqual(warned('nothing was removed'));
  expect([app.live(), app.saved()]).toEqual([{ v: '2', old: '1', upload: 'mine' }, { v: '1' }]);
});

test('a file resource that copies a folder keeps what the service wrote there', async () => {
  const app = application();
  const copy = (files: Record<string, string>) => app.one('file', 'app', { source: scratch(files), recurse: true });
  await copy({ v: '1' });
  app.write({ 'up/x': 'mine' });
  await copy({ v: '2', up: 'a file' });
  expect(app.live()).toEqual({ v: '2', 'up/x': 'mine' });
});

// What is undone when a catalog drops a resource, what stays, and what is said about it.
import {
  chmodSync,
  closeSync,
  existsSync,
  openSync,
  readdirSync,
  rmSync,
  statSync,
  symlinkSync,
  truncateSync,
  utimesSync,
} from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { adopt, converge } from '../../src/converge/converge.ts';
import { scratch, writeFiles } from '../support/billet.ts';
import { treeOf, unit } from './support.ts';

const modeOf = (path) => (statSync(path).mode & 0o777).toString(8);
const catalogOf = (resources) => ({
  resources: resources.map(([type, title, parameters = {}, rest]) => ({ type, title, parameters, ...rest })),
});

/** All that a run says it has undone or left. */
function said({ results }) {
  return results.flatMap(({ changes, kept = [], warnings }) =>
    [...changes, ...kept].map(({ message }) => message).concat(warnings),
  );
}

const line = (parameters) => ['file_line', 'l', { path: 'f', ...parameters }];
const setting = (parameters) => ['ini_setting', 's', { path: 'f', section: 'b', setting: 'k', ...parameters }];

test.for([
  ['a line', 'a\nb\n', line({ line: 'x', after: 'a' })],
  ['a line that replaced several', 'k=1\nb\nk=2\n', line({ line: 'k=3', match: '^k=', multiple: true })],
  ['lines that end as others do', 'a {\n}\n', line({ line: 'b {\n}' })],
  ['a removed line', 'a\nb\nc\n', line({ line: 'b', ensure: 'absent' })],
  ['a line in a file from Windows', 'a\r\n', line({ line: 'x' })],
  ['a setting that another section has too', '[a]\nk = 1\n\n[b]\nk=0\n', setting({ value: '1' })],
  ['a setting in a new section', '[a]\nk = 1\n', setting({ value: '1' })],
  ['a setting in an empty section', '[b]\n', setting({ value: '1' })],
  ['a setting above all sections', '[a]\nk = 1\n', setting({ section: '', value: '1' })],
  ['a removed setting', '[b]\nj = 1\nk = 2\nl = 3\n', setting({ ensure: 'absent' })],
  ['a host', '::1 db\n10.0.0.1  db  old # note\n', ['host', 'db', { target: 'f', ip: '10.0.0.2' }]],
  ['a concat', 'old', ['concat', 'f', { warn: true }]],
])('a file is as it was once %s is dropped', async ([, text, resource]) => {
  const { root, run, read } = unit();
  writeFiles(root, { f: text });
  await run([resource]);
  expect(read('f')).not.toBe(text);
  await run([]);
  expect(read('f')).toBe(text);
});

test.for([
  [
    'a file that has changed',
    ['file', 'f', { content: '1' }],
    { f: 'mine' },
    'f stays, since it is no longer as billet wrote it',
  ],
  [
    'a directory with data',
    ['file', 'd', { ensure: 'directory' }],
    { 'd/x': 'mine' },
    'd stays, since it is not empty',
  ],
  [
    'a setting that has changed',
    setting({ value: '1' }),
    { f: '[b]\nk = 2\n' },
    'it stays, since it is no longer as billet wrote it',
  ],
])('%s stays', async ([, resource, written, why]) => {
  const { root, run } = unit();
  await run([resource]);
  writeFiles(root, written);
  expect([said(await run([])), treeOf(root)]).toEqual([[why], written]);
  expect((await run([])).results).toEqual([]);
});

test('a file that billet did not write stays, and so does one that is open for writing', async () => {
  const { root, path, run } = unit();
  writeFiles(root, { same: 'x' });
  await run([
    ['file', 'same', { content: 'x' }],
    ['file', 'log', { ensure: 'file' }],
  ]);
  const fd = openSync(path('log'), 'a');
  onTestFinished(() => closeSync(fd));
  expect(said(await run([]))).toEqual([
    'log stays, since it is open for writing',
    'same stays, since billet did not write it',
  ]);
});

test("an archive's changed files and the service's stay, and a return to it is a rollback", async () => {
  const { root, run } = unit();
  const archive = ['archive', 'app', { source: scratch({ run: '1', conf: '1' }) }];
  await run([archive]);
  const written = { 'app/conf': 'edited', 'app/upload': 'mine' };
  writeFiles(root, written);
  expect([said(await run([])), treeOf(root)]).toEqual([
    [
      'remove what it unpacked in app',
      'app/conf stays, since it is no longer as billet wrote it',
      'app stays, since it is not empty',
    ],
    written,
  ]);
  expect([(await run([archive])).failed, treeOf(root)]).toEqual([false, { ...written, 'app/run': '1' }]);
});

test.for([
  [['file', 'app/conf', { content: 'mine' }]],
  [['ini_setting', 'k', { path: 'app/conf', setting: 'k', value: 'mine' }]],
])("dropping %j gives the current release's file, and not the one that it first replaced", async ([resource]) => {
  const { run, read } = unit();
  const [one, two] = [1, 2].map((value) => ['archive', 'app', { source: scratch({ conf: `k = ${value}\n` }) }]);
  for (const resources of [[one, resource], [two, resource], [two]]) await run(resources);
  expect(read('app/conf')).toBe('k = 2\n');
});

test('a dropped archive stays until the one that follows it is in place', async () => {
  const { root, run } = unit();
  const release = (name, source) => run([['archive', name, { source }]]);
  await release('r/1', scratch({ run: '1' }));
  expect([(await release('r/2', '/no/such/source')).failed, treeOf(root)]).toEqual([true, { 'r/1/run': '1' }]);
  await release('r/2', scratch({ run: '2' }));
  expect(treeOf(root)).toEqual({ 'r/2/run': '2' });
});

test.for([[{ ensure: 'file' }], [{ mode: '0600' }], [{ content: 'seed', replace: false }]])(
  "a rollback to %j puts back the service's data, which the bad revision wrote over",
  async ([good]) => {
    const { root, run, read } = unit();
    await run([['file', 'f', good]]);
    writeFiles(root, { f: 'data' });
    for (const bad of [{ content: 'bad' }, { ensure: 'absent' }]) {
      await run([['file', 'f', bad]]);
      await run([['file', 'f', good]]);
      expect(read('f')).toBe('data');
    }
  },
);

test("the permissions that recurse gave to the service's files stay", async () => {
  const { root, path, run } = unit();
  writeFiles(root, { 'data/rows': '' });
  await run([['file', 'data', { recurse: true, mode: '0600' }]]);
  await run([]);
  expect(modeOf(path('data/rows'))).toBe('600');
});

test('a resource that only changes its title, or is marked noop, is not undone', async () => {
  const { run, read } = unit();
  await run([['file', 'f', { content: 'a\n' }]]);
  expect((await run([['file', 'renamed', { path: 'f', content: 'a\n' }]])).changed).toBe(false);
  await run([['file', 'f', { noop: true }]]);
  expect(read('f')).toBe('a\n');
});

test('a directory that force replaces is not said to stay', async () => {
  const { root, run } = unit();
  await run([['file', 'd', { ensure: 'directory' }]]);
  writeFiles(root, { 'd/rows': '' });
  expect(said(await run([['file', 'd', { content: '', force: true }]]))).toEqual(['directory -> file']);
});

test('a file that is too large to keep is not put back', async () => {
  const { root, path, run, stateDir } = unit();
  writeFiles(root, { dump: '' });
  truncateSync(path('dump'), 65 << 20);
  await run([['file', 'dump', { ensure: 'absent' }]]);
  expect(existsSync(join(stateDir, 'inventory/originals'))).toBe(false);
  expect(said(await run([]))).toEqual(['dump is not put back, since billet has no copy of it']);
});

test('originals are private, and go once they are put back', async () => {
  const { root, path, run, read, stateDir } = unit();
  writeFiles(root, { whole: 'old', f: '[b]\n' });
  const holdsSecret = { holdsSecret: true };
  await run([
    ['file', 'whole', { content: 'secret' }, holdsSecret],
    [...setting({ value: 'secret' }), holdsSecret],
  ]);
  const originals = join(stateDir, 'inventory/originals');
  const copies = readdirSync(originals).map((name) => join(originals, name));
  expect([join(originals, '..'), ...copies, path('whole'), path('f')].map(modeOf)).toEqual([
    '700',
    '600',
    '600',
    '600',
  ]);
  await run([]);
  expect([read('whole'), modeOf(path('whole')), modeOf(path('f')), readdirSync(originals)]).toEqual([
    'old',
    '644',
    '644',
    [],
  ]);
  expect(JSON.stringify(treeOf(stateDir))).not.toContain('secret');
});

test('a file stays closed while a secret that has changed is in it', async () => {
  const { root, path, run } = unit();
  writeFiles(root, { f: '[b]\n' });
  await run([[...setting({ value: 'secret' }), { holdsSecret: true }]]);
  writeFiles(root, { f: '[b]\nk = secret too\n' });
  await run([]);
  expect(modeOf(path('f'))).toBe('600');
});

test('a mode goes back, but does not show other users what has been written since', async () => {
  const { root, path, run } = unit();
  writeFiles(root, { same: 'old', filled: '', 'idle/old': '', 'used/old': '' });
  const names = ['same', 'filled', 'idle', 'used'];
  for (const name of ['idle/old', 'used/old']) utimesSync(path(name), 0, 0);
  await run(names.map((name) => ['file', name, { mode: '0600' }]));
  writeFiles(root, { filled: 'key', 'used/key': '' });
  utimesSync(path('used/key'), new Date(), new Date(Date.now() + 1000));
  await run([]);
  expect(names.map((name) => modeOf(path(name)))).toEqual(['644', '600', '755', '700']);
});

/** Writes files as a service would, later than any record of billet's. */
function writeLater(root, files) {
  writeFiles(root, files);
  for (const name of Object.keys(files)) utimesSync(join(root, name), new Date(), new Date(Date.now() + 1000));
}

test('new content stays closed when only the mode is dropped, however deep it lies', async () => {
  const { root, path, run } = unit();
  writeFiles(root, { filled: '', 'idle/old': '', 'used/a/key': '' });
  for (const name of ['idle/old', 'used/a']) utimesSync(path(name), 0, 0);
  const names = ['filled', 'idle', 'used'];
  await run(names.map((name) => ['file', name, { mode: '0600' }]));
  writeLater(root, { filled: 'key', 'used/a/key': 'key' });
  for (const _time of [1, 2]) {
    await run(names.map((name) => ['file', name]));
    expect(names.map((name) => modeOf(path(name)))).toEqual(['600', '755', '700']);
  }
});

test('what was written in a closed file comes back closed', async () => {
  const { root, path, run, read } = unit();
  writeFiles(root, { f: '' });
  await run([['file', 'f', { mode: '0600' }]]);
  writeFiles(root, { f: 'key' });
  await run([['file', 'f', { mode: '0600', content: 'bad' }]]);
  await run([]);
  expect([read('f'), modeOf(path('f'))]).toEqual(['key', '600']);
});

describe('a seed', () => {
  const seed = (files) => ['file', 'data', { source: scratch(files), recurse: true, replace: false }];
  const tables = { 'base/one': '1', 'base/two': '2' };

  test.for([
    ['is dropped', () => []],
    ['becomes a plain directory', () => [['file', 'data', { ensure: 'directory' }]]],
    ['loses a file of its source', () => [seed({ 'base/one': '1' })]],
  ])('that %s stays whole if any of it is in use', async ([, next]) => {
    for (const written of [{ 'data/base/one': 'rows' }, { 'data/base/three': 'rows' }]) {
      const { root, run } = unit();
      await run([seed(tables)]);
      writeLater(root, written);
      const before = treeOf(root);
      expect(said(await run(next()))).toEqual(['data stays, since it began as a seed, and now holds other data']);
      await run([]);
      expect(treeOf(root)).toEqual(before);
    }
  });

  test('goes if it is unused, but not from beside its write-ahead log', async () => {
    const { root, run } = unit();
    await run([seed(tables), ...['a.db', 'b.db'].map((name) => ['file', name, { content: 'x', replace: false }])]);
    writeLater(root, { 'a.db-wal': 'rows' });
    await run([]);
    expect(treeOf(root)).toEqual({ 'a.db': 'x', 'a.db-wal': 'rows' });
  });
});

test('a link that has taken the place of a directory is not followed, and fails no deploy', async () => {
  const outside = scratch({ f: 'x' });
  const { path, run } = unit();
  await run([['file', 'd/f', { content: 'x' }]]);
  rmSync(path('d'), { recursive: true });
  symlinkSync(outside, path('d'));
  const report = await run([]);
  expect([report.failed, said(report), treeOf(outside)]).toEqual([
    false,
    [expect.stringContaining('it is a link')],
    { f: 'x' },
  ]);
});

test('without a unit, as in billet apply, nothing is undone', async () => {
  const root = scratch();
  const stateDir = join(scratch(), 'state');
  await converge(catalogOf([['file', join(root, 'f'), { content: 'x' }]]), { stateDir });
  await converge(catalogOf([]), { stateDir });
  expect([treeOf(root), existsSync(stateDir)]).toEqual([{ f: 'x' }, false]);
});

describe('refreshes', () => {
  const notify = (type, title) => ({ notify: [{ type, title }] });
  const reload = ['exec', 'reload', { command: 'ls conf >>trace; echo done >>trace', refreshonly: true }];
  const conf = ['file', 'conf', { ensure: 'directory' }];
  const file = (rest?) => ['file', 'conf/bad', { content: '' }, rest];

  test('what a dropped resource last notified is refreshed once, after the undoing', async () => {
    const { run, lines } = unit();
    await run([conf, file(), reload]);
    await run([conf, file(notify('exec', 'reload')), reload]);
    await run([reload, conf]);
    await run([reload, conf]);
    expect(lines('trace')).toEqual(['done']);
  });

  test('nothing is refreshed for what stays', async () => {
    const { root, run, lines } = unit();
    await run([conf, file(notify('exec', 'reload')), reload]);
    writeFiles(root, { 'conf/bad': 'changed', trace: '' });
    await run([reload, conf]);
    expect(lines('trace')).toEqual([]);
  });

  test('a service that is dropped too is refreshed once more, and a dropped exec is not', async () => {
    const { root, run, lines } = unit();
    const service = ['service', 'x', { provider: 'base', status: 'true', restart: 'echo restart >>trace' }];
    await run([conf, file(notify('exec', 'reload')), [...reload, notify('service', 'x')], service]);
    writeFiles(root, { trace: '' });
    await run([]);
    expect([lines('trace'), (await run([])).results]).toEqual([['restart'], []]);
  });
});

describe('two units on a machine', () => {
  function pair() {
    const etc = scratch({ f: 'old\n' });
    const first = unit({ neighbours: () => [second.stateDir] });
    const second = unit({ neighbours: () => [first.stateDir] });
    return { etc, first, second };
  }
  const whole = (etc, content = 'new\n') => [['file', join(etc, 'f'), { content }]];
  const edit = (etc, rest = {}) => [line({ path: join(etc, 'f'), line: 'new', ...rest })];

  test.for([
    ['a file', whole, whole],
    ['a file with other content', whole, (etc) => whole(etc, 'other\n')],
    ['a line', edit, edit],
    ['a line, one of them with a match', edit, (etc) => edit(etc, { match: '^n' })],
    ['a file and a line in it', whole, edit],
  ])('that both declare %s undo it when the second drops it', async ([, one, other]) => {
    const { etc, first, second } = pair();
    await first.run(one(etc));
    await second.run(other(etc));
    const shared = treeOf(etc);
    expect(said(await first.run([]))).toEqual([expect.stringContaining('stays, since another unit declares it')]);
    expect(treeOf(etc)).toEqual(shared);
    rmSync(first.stateDir, { recursive: true });
    await second.run([]);
    expect(treeOf(etc)).toEqual({ f: 'old\n' });
  });

  test('that drop a file at once undo it', async () => {
    const { etc, first, second } = pair();
    for (const each of [first, second]) await each.run(whole(etc));
    await Promise.all([first.run([]), second.run([])]);
    expect(treeOf(etc)).toEqual({ f: 'old\n' });
  });

  test('keep a file that moves from one to the other', async () => {
    const { etc, first, second } = pair();
    await first.run(whole(etc));
    await Promise.all([first.run([]), second.run(whole(etc))]);
    expect(treeOf(etc)).toEqual({ f: 'new\n' });
  });
});

test("of what an agent without an inventory wrote, only what is plainly billet's is undone", async () => {
  const etc = scratch({ f: 'old', lines: '' });
  const { root, run, stateDir } = unit();
  const archive = ['archive', 'app', { source: scratch({ conf: 'default' }) }];
  const resources = [
    ['file', 'own', { content: 'x' }],
    ['file', 'edited', { content: 'x' }],
    ['file', 'site', { source: scratch({ 'sub/page': 'x' }), recurse: true }],
    ['file', join(etc, 'f'), { content: 'x' }],
    line({ path: join(etc, 'lines'), line: 'x' }),
    ['exec', 'echo >>trace', { onlyif: 'echo >>trace' }],
    archive,
    ['file', 'app/conf', { content: 'x' }],
  ];
  await run(resources);
  rmSync(join(stateDir, 'inventory'), { recursive: true });
  writeFiles(root, { edited: 'mine', trace: '' });
  chmodSync(join(root, 'own'), 0o600);

  const before = treeOf(root);
  await adopt(catalogOf(resources), { stateDir, unit: { dir: root, env: {} } });
  expect(treeOf(root)).toEqual(before);
  expect(said(await run([archive]))).toContain(
    `${etc}/f stays, since an older billet wrote it, and kept no record of what was there before`,
  );
  expect([treeOf(root), treeOf(etc)]).toEqual([
    { edited: 'mine', trace: '', 'app/conf': 'x' },
    { f: 'x', lines: 'x\n' },
  ]);
});

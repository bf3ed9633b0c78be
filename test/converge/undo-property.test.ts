// Whatever a unit has been through, its files are those of a fresh deploy of its last revision, and the service's.
import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { scratch, writeFiles } from '../support/billet.ts';
import { seeded } from '../support/seed.ts';
import { treeOf, unit } from './support.ts';

// On a disk, these hundreds of runs would spend most of their time in fsync.
beforeEach(() => {
  if (fs.existsSync('/dev/shm')) vi.stubEnv('TMPDIR', '/dev/shm');
  return () => void vi.unstubAllEnvs();
});

/** What the machine has before billet comes. */
const ETC = {
  old: 'old',
  'd/one': '1',
  'd/sub/two': '2',
  lines: 'first\nmode=off\nlast\n',
  'a.ini': '[s]\nk = 0\n\n[t]\nk = 1\n',
  hosts: '10.0.0.1 db\n',
};
const EDITED = /lines$|\.ini$|hosts$/;
const SERVICE_WRITES = ['own', 'conf/d/own', 'site/own', 'site/sub/own', 'app/own', 'app/lib/own'];

/** For each thing on the machine, the ways in which a revision may declare it. `@` is a directory outside the unit's. */
function choices() {
  const sites = [{ i: '1', 'sub/a': '1', k: '1' }, { i: '2', 'sub/b': '2', 'k/in': '2' }, { j: '3' }].map((each) =>
    scratch(each),
  );
  const releases = [
    { run: '1', conf: '1', demo: '1', 'lib/a': '1', 'app.ini': 'k = 1\n' },
    { run: '2', conf: '2', 'lib/b': '2', 'app.ini': 'k = 2\nl = 2\n' },
  ].map((each) => scratch(each));
  const file = (path, parameters) => ['file', path, parameters];
  const line = (title, parameters) => ['file_line', title, { path: '@/lines', ...parameters }];
  const setting = (path, section, name, rest) => [
    'ini_setting',
    `${path} ${section} ${name}`,
    { path, section, setting: name, ...rest },
  ];
  const fragment = (name) => ['concat::fragment', name, { target: 'joined', content: name }];
  return [
    [
      [file('a', { content: '1' })],
      [file('a', { content: '2', mode: '0600' })],
      [file('a', { target: 'nowhere' })],
      [file('a/child', { content: '3' })],
      [file('a', { ensure: 'directory' }), file('a/child', { content: '4' })],
    ],
    [
      [file('conf/d/b', { content: '1' })],
      [file('conf/d', { ensure: 'directory' })],
      [file('conf/c', { ensure: 'file' })],
    ],
    sites.map((source) => [file('site', { source, recurse: true })]),
    [[file('site/i', { content: 'mine' })]],
    releases.map((source) => [['archive', 'app', { source }]]),
    [
      [file('app/conf', { content: 'mine' })],
      [file('app/demo', { ensure: 'absent' })],
      [setting('app/app.ini', '', 'k', { value: '9' })],
    ],
    [
      { content: 'new' },
      { content: 'newer', mode: '0640' },
      { ensure: 'absent' },
      { target: 'd' },
      { mode: '0600' },
    ].map((each) => [file('@/old', each)]),
    [
      [file('@/d', { ensure: 'absent', force: true })],
      [file('@/d', { target: 'elsewhere', force: true })],
      [file('@/d', { ensure: 'directory', recurse: true, purge: true, force: true })],
      [file('@/d', { source: sites[0], recurse: true })],
    ],
    [
      [line('m', { line: 'mode=on', match: '^mode=' })],
      [line('m', { line: 'mode=auto', match: '^mode=' })],
      [line('m', { line: 'mode=off', ensure: 'absent' })],
    ],
    [[line('x', { line: 'x' })], [line('x', { line: 'y\nlast' })], [line('x', { line: 'first', ensure: 'absent' })]],
    [
      [setting('@/a.ini', 's', 'k', { value: '1' })],
      [setting('@/a.ini', 's', 'k', { ensure: 'absent' })],
      [setting('@/a.ini', 'u', 'k', { value: '1' })],
    ],
    [[setting('@/a.ini', 'u', 'l', { value: '1' })], [setting('new/b.ini', 'v', 'k', { value: '1' })]],
    [{ ip: '10.0.0.2', host_aliases: 'x' }, { ip: '10.0.0.2' }, { ensure: 'absent' }].map((each) => [
      ['host', 'db', { target: '@/hosts', ...each }],
    ]),
    [['p'], ['p', 'q']].map((names) => [['concat', 'joined', {}], ...names.map(fragment)]),
  ];
}

function machine() {
  const etc = scratch(ETC);
  const { root, run, stateDir, path } = unit();
  const filesIn = (directory, prefix) =>
    Object.entries(treeOf(directory)).map(([name, text]) => {
      // A line that is added goes at the end, so the order of lines depends on the order of revisions.
      const content = EDITED.test(name) ? text.split('\n').filter(Boolean).sort().join('|') : text;
      return [prefix + name, `${content} ${(fs.lstatSync(join(directory, name)).mode & 0o777).toString(8)}`];
    });
  return {
    root,
    path,
    stateDir,
    deploy: (revision, options = {}) => run(JSON.parse(JSON.stringify(revision).replaceAll('@/', `${etc}/`)), options),
    files: () => Object.fromEntries([...filesIn(root, ''), ...filesIn(etc, '@/')]),
  };
}

async function expectAsFresh(used, revision, written: string[]) {
  const fresh = machine();
  for (const each of [fresh, used]) {
    const { results } = await each.deploy(revision);
    expect(results.filter(({ state }) => state === 'failed')).toEqual([]);
  }
  writeFiles(fresh.root, Object.fromEntries(written.map((name) => [name, 'data'])));
  expect(used.files()).toEqual(fresh.files());
  expect((await used.deploy(revision)).changed).toBe(false);
}

function historyProperty(afterEachRun = (_machine) => {}) {
  const revision = fc
    .tuple(...choices().map((ways) => fc.option(fc.constantFrom(...ways), { freq: 3, nil: [] })))
    .map((chosen) => chosen.flat());
  const step = fc.record({
    revision: fc.nat(2),
    stopsAfter: fc.option(fc.nat(12), { freq: 2 }),
    writes: fc.constantFrom(...SERVICE_WRITES),
  });
  const steps = fc.array(step, { minLength: 2, maxLength: 5 });
  return fc.asyncProperty(fc.tuple(revision, revision, revision), steps, async (revisions, history) => {
    const used = machine();
    const written: string[] = [];
    for (const { revision, stopsAfter, writes } of history.slice(0, -1)) {
      const abort = new AbortController();
      let left = stopsAfter ?? -1;
      const onResult = () => left-- === 0 && abort.abort();
      await used.deploy(revisions[revision], { signal: abort.signal, onResult }).catch((error) => {
        if (!abort.signal.aborted) throw error;
      });
      afterEachRun(used);
      if (!fs.existsSync(dirname(used.path(writes)))) continue;
      writeFiles(used.root, { [writes]: 'data' });
      written.push(writes);
    }
    await expectAsFresh(used, revisions[history.at(-1).revision], written);
  });
}

test('after any deploys and rollbacks, a unit has the files of a fresh deploy, and all that its service wrote', () =>
  fc.assert(historyProperty(), { ...seeded(15), endOnFailure: true }));

test('that does not hold for a unit that forgets its inventory', async () => {
  const forget = ({ stateDir }) => fs.rmSync(join(stateDir, 'inventory'), { recursive: true });
  const { failed } = await fc.check(historyProperty(forget), { ...seeded(10), endOnFailure: true });
  expect(failed).toBe(true);
});

/** Makes each call that changes the disk fail, from the one after `count`, as nothing is cleaned up after `kill -9`. */
function dieAfter(count: number): () => boolean {
  const { appendFileSync, renameSync, linkSync, unlinkSync, rmdirSync, rmSync, chmodSync } = fs;
  const real = { appendFileSync, renameSync, linkSync, unlinkSync, rmdirSync, rmSync, chmodSync };
  let calls = 0;
  for (const [name, call] of Object.entries(real)) {
    fs[name] = (...args: unknown[]) => {
      if (calls++ >= count) throw new Error('died');
      return Reflect.apply(call, fs, args);
    };
  }
  syncBuiltinESMExports();
  const revive = () => {
    Object.assign(fs, real);
    syncBuiltinESMExports();
    return calls > count;
  };
  onTestFinished(() => void revive());
  return revive;
}

const BAD = [
  ['file', 'conf/new', { content: 'bad' }],
  ['file', '@/old', { content: 'bad', mode: '0600' }],
  ['file', '@/d/sub', { target: 'bad', force: true }],
  ['file_line', 'm', { path: '@/lines', line: 'mode=bad', match: '^mode=' }],
];

test.for([
  ['a deploy', [], BAD],
  ['a rollback', BAD, []],
])('nothing is lost or left when the agent dies at any step of %s', async ([, before, during]) => {
  const untouched = machine().files();
  let crashes = 0;
  for (let hasDied = true; hasDied; crashes++) {
    const used = machine();
    await used.deploy(before);
    const revive = dieAfter(crashes);
    await used.deploy(during).catch(() => {});
    hasDied = revive();
    await used.deploy([]);
    // The temporary files of a process that has died are removed by the next, and this one has not.
    const files = Object.entries(used.files()).filter(([name]) => !name.includes('.billet-'));
    expect(Object.fromEntries(files), `at step ${crashes}`).toEqual(untouched);
  }
  expect(crashes).toBeGreaterThan(10);
});

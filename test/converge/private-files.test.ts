import { chmodSync, statSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { PrivateFiles, restrictAccess } from '../../src/converge/disk/private-files.ts';
import { Mask } from '../../src/model/util/mask.ts';
import { unit } from './support.ts';

const SECRET = { holdsSecret: true };
const file = (parameters, rest) => ['file', 'd/x', parameters, rest];
const written = file({ content: 'secret' }, SECRET);
const ini = ['ini_setting', 'a', { path: 'd/x', setting: 'key', value: 'secret' }, SECRET];
const line = ['file_line', 'a', { path: 'd/x', line: 'secret' }, SECRET];
const fragment = ['concat::fragment', 'a', { target: 'd/x', content: 'secret' }, SECRET];
const host = ['host', 'a', { target: 'd/x', ip: '127.0.0.9', comment: 'secret' }, SECRET];

async function unitWith(mode) {
  const made = unit();
  await made.run([['file', 'd', { ensure: 'directory' }]]);
  if (mode !== undefined) {
    writeFileSync(made.path('d/x'), 'old\n');
    chmodSync(made.path('d/x'), mode);
  }
  return { ...made, modeOf: (name) => (statSync(made.path(name)).mode & 0o777).toString(8) };
}

test.each([
  ['file', [written], undefined, '600'],
  ['file, over an open one', [written], 0o644, '600'],
  ['file, over a script', [written], 0o755, '700'],
  ["file, over a group's", [written], 0o640, '600'],
  ['file with a mode', [file({ content: 'secret', mode: '0644' }, SECRET)], undefined, '644'],
  ['concat', [['concat', 'd/x'], fragment], undefined, '600'],
  ['concat, over an open one', [fragment, ['concat', 'd/x']], 0o644, '600'],
  ['concat with a mode', [['concat', 'd/x', { mode: '0640' }], fragment], undefined, '640'],
  ['concat, with a mode from a file', [['concat', 'd/x'], fragment, file({ mode: '0640' })], undefined, '640'],
  ['concat with no secret', [['concat', 'd/x'], fragment.slice(0, 3)], 0o600, '644'],
  ['ini_setting', [ini], undefined, '600'],
  ['ini_setting, in an open file', [ini], 0o644, '600'],
  ["ini_setting, in a group's file", [ini], 0o640, '640'],
  ['ini_setting, with a mode from a file', [ini, file({ ensure: 'file', mode: '0644' })], undefined, '644'],
  ['ini_setting, with a mode from a file that makes nothing', [ini, file({ mode: '0640' })], undefined, '640'],
  [
    'ini_setting, with a mode from a directory',
    [ini, ['file', 'd', { recurse: true, mode: '0640' }]],
    undefined,
    '640',
  ],
  ['file_line', [line], 0o666, '600'],
  ['file_line, with a file that gives no mode', [line, file({ ensure: 'file' })], undefined, '600'],
  ['host', [host], 0o644, '600'],
])('a secret in %s', async (_name, resources, before, after) => {
  const { run, read, modeOf } = await unitWith(before);
  expect((await run(resources)).failed).toBe(false);
  expect([read('d/x'), modeOf('d/x')]).toEqual([expect.stringContaining('secret'), after]);
  const { changed, results } = await run(resources);
  expect([changed, results.flatMap(({ warnings }) => warnings), modeOf('d/x')]).toEqual([false, [], after]);
});

test('the new file is private before it takes its place, and so is the backup', async () => {
  const { run, read, modeOf } = await unitWith(0o644);
  await run([file({ content: 'secret', backup: '.bak', validate_cmd: 'ls -l % | cut -c1-10 > seen' }, SECRET)]);
  expect([read('seen'), modeOf('d/x.bak')]).toEqual(['-rw-------\n', '600']);
});

test.each([written, ini, line])(
  '%s closes a file that has the secret already, and notifies nothing',
  async (...resource) => {
    const { run, read, modeOf } = await unitWith(0o644);
    const [type, title, parameters] = resource;
    await run([[type, title, parameters]]);
    const notifying = [type, title, parameters, { ...SECRET, notify: [{ type: 'exec', title: 'touch told' }] }];
    const resources = [notifying, ['exec', 'touch told', { refreshonly: true }]];
    await run(resources, { noop: true });
    expect(modeOf('d/x')).toBe('644');
    await run(resources);
    expect([modeOf('d/x'), read('told')]).toEqual(['600', undefined]);
  },
);

test.each([
  ['its own', { uid: 33, gid: 33, mode: 0o644 }, {}, { gid: 33, mode: 0o600 }],
  ["root's", { uid: 0, gid: 0, mode: 0o644 }, {}, { gid: 33, mode: 0o640 }],
  ["root's, that it could not read", { uid: 0, gid: 0, mode: 0o600 }, {}, { gid: 0, mode: 0o600 }],
  ['given to its group', { uid: 0, gid: 33, mode: 0o664 }, { namesGroup: true }, { gid: 33, mode: 0o640 }],
  ['given to another user', { uid: 7, gid: 0, mode: 0o644 }, { namesOwner: true }, { gid: 0, mode: 0o600 }],
])("for the unit's user, a file that is %s", (_name, access, privacy, expected) => {
  const user = { uid: 33, gid: 33 };
  const once = restrictAccess(access, privacy, user);
  expect(once).toEqual({ uid: access.uid, ...expected });
  expect(restrictAccess(once, privacy, user)).toEqual(once);
});

test('a file that every user needs takes a secret only with a mode', () => {
  const files = new PrivateFiles();
  expect(files.privacyOf('/etc/environment')).toBeUndefined();
  files.add('/etc/environment', 'edited');
  expect(() => files.privacyOf('/etc/environment')).toThrow('every user must be able to read it');
  const mode = () => 0o644;
  files.declare('/etc/environment', { mode });
  expect(files.privacyOf('/etc/environment')).toMatchObject({ mode });
});

const WITH_SECRET = { env: { PASSWORD: 'hunter2', PASSWORD_FILE: 'a' }, mask: new Mask(['hunter2']) };
const modeAt = (path) => (statSync(path).mode & 0o777).toString(8);

test.each([
  ['a secret in its environment', { command: 'echo >x', environment: ['A=hunter2'] }, SECRET, '600'],
  // Root's unit has no user here, so its service may drop privileges.
  ['a secret variable in its command', { command: 'echo "$PASSWORD" >x' }, {}, process.getuid() ? '600' : '644'],
  ['a secret and a umask', { command: 'echo "$PASSWORD" >x', umask: '022' }, {}, '644'],
  ['no secret', { command: 'echo "$PASSWORD_FILE" >x' }, {}, '644'],
])('the file of an exec with %s', async (_name, attributes, rest, mode) => {
  const { one, path } = unit(WITH_SECRET);
  await one('exec', 'a', attributes, rest);
  expect(modeAt(path('x'))).toBe(mode);
});

test.runIf(process.getuid() === 0)("the unit's user can read what root's exec writes from a secret", async () => {
  const { one, path } = unit({ ...WITH_SECRET, owner: { uid: 1234, gid: 1234 } });
  await one('exec', 'echo "$PASSWORD" >x');
  expect([modeAt(path('x')), statSync(path('x')).gid]).toEqual(['640', 1234]);
});

test.each([
  ['a secret variable', WITH_SECRET, [], '750'],
  ['no secret variable', {}, [], '755'],
  ['a declared mode', WITH_SECRET, [['file', '.', { mode: '0755' }]], '755'],
])('the directory of a unit with %s', async (_name, rules, resources, mode) => {
  const notes = [];
  const { run, root } = unit({
    ...rules,
    note: (line) => notes.push(line),
    owner: { uid: process.getuid(), gid: process.getgid() },
  });
  chmodSync(root, 0o755);
  expect((await run(resources)).changed).toBe(false);
  expect([modeAt(root), notes.length]).toEqual([mode, mode === '750' ? 1 : 0]);
});

// The types that keep part of a file. The lab compares them with Puppet's; these are the cases beyond that.
import { chmodSync, existsSync, mkdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { describe, expect, test } from 'vitest';
import { site, unit } from './support.ts';

describe('editing a file', () => {
  test.for([
    ['Windows line ends', 'a=1\r\nb=1\r\n', 'a=2\r\nb=1\r\n'],
    ['a byte-order mark', '\xef\xbb\xbfa=1\n', '\xef\xbb\xbfa=2\n'],
    ['Latin-1', '# caf\xe9\na=1\n', '# caf\xe9\na=2\n'],
  ])('keeps its mode and %s', async ([, before, after]) => {
    const { one, path } = unit();
    for (const [type, attributes] of [
      ['file_line', { line: 'a=2', match: '^a=' }],
      ['ini_setting', { setting: 'a', value: 2 }],
    ]) {
      writeFileSync(path('f'), before, 'latin1');
      chmodSync(path('f'), 0o640);
      const edit = async () => (await one(type, 'x', { path: 'f', ...attributes })).state;
      expect([await edit(), await edit()]).toEqual(['changed', 'unchanged']);
      expect([readFileSync(path('f'), 'latin1'), statSync(path('f')).mode & 0o777]).toEqual([after, 0o640]);
    }
  });

  test('fails, and loses nothing, when the file is missing, ambiguous, UTF-16 or a planted link', async () => {
    const { one, path, read } = unit();
    const edit = async (name) => (await one('file_line', 'x', { path: name, line: 'a=3', match: 'a=' })).message;
    writeFileSync(path('two'), 'a=1\na=2\n');
    writeFileSync(path('wide'), 'a=1\n', 'utf16le');
    symlinkSync(path('two'), path('link'));
    expect(await edit('none')).toContain('there is no such file');
    expect(await edit('two')).toContain('2 lines match "a="');
    expect(await edit('wide')).toContain('UTF-16');
    expect(await edit('link')).toContain('it is a link');
    expect(read('two')).toBe('a=1\na=2\n');
  });

  test("goes through the user's own links, and keeps them", async () => {
    const { apply, path, read } = site({ 'real/f': 'a\n', 'other/x': '' });
    symlinkSync('../real/f', path('other/link'));
    symlinkSync(path('other'), path('way'));
    symlinkSync('loop', path('loop'));
    const { stderr } = await apply(`
      file_line { 'b': path => '@/way/link', line => b }
      file_line { 'c': path => '@/loop', line => c }
      ini_setting { 'd': path => '@/none/f', setting => d, value => 1 }`);
    expect(read('real/f')).toBe('a\nb\n');
    expect(stderr).toMatch(/its links form a loop.*none does not exist/s);
  });

  test('spares a key that only shares the comment', async () => {
    const { one, path, read } = unit();
    writeFileSync(path('keys'), 'ssh-rsa AAAA me\nssh-rsa BBBB me\n');
    const key = { user: userInfo().username, target: 'keys', type: 'rsa', key: 'BBBB', options: 'no-pty' };
    await one('ssh_authorized_key', 'me', key);
    expect(read('keys')).toBe('ssh-rsa AAAA me\nno-pty ssh-rsa BBBB me\n');
  });

  test('by several units at once loses no line', async () => {
    const { path, lines } = site({ hosts: '127.0.0.1 localhost\n::1 localhost\n' });
    const add = (name, ip) => unit().one('host', name, { ip, target: path('hosts') });
    await Promise.all([add('a', '10.0.0.1'), add('b', '10.0.0.2'), add('localhost', '::1')]);
    expect(lines('hosts').sort()).toEqual(['10.0.0.1\ta', '10.0.0.2\tb', '127.0.0.1 localhost', '::1 localhost']);
  });
});

test.for([
  ['host', { ip: '10.0.0.300' }, 'is not an IP address'],
  ['host', { ip: '::1', comment: 'a\n0.0.0.0 b' }, 'comment must be a single line'],
  ['ini_setting', { path: 'f', setting: 'a', value: '1\nb = 2' }, 'value must be a single line'],
  ['file_line', { path: 'f', line: 'a', match: '(' }, 'not a valid regular expression'],
  ['file_line', { path: '../f', line: 'a' }, "stay inside the unit's directory"],
  ['cron', { command: 'true', minute: 60 }, 'minute takes numbers from 0 to 59'],
  ['cron', { command: 'a\n* * * * * b' }, 'command must be a single line'],
  ['cron', { command: 'a', special: 'daily', hour: 1 }, 'special or a time, not both'],
  ['ssh_authorized_key', { user: 'a', type: 'rsa', key: 'ssh-rsa AAAA' }, 'the Base64 part alone'],
  ['tidy', { age: '3 fortnights' }, 'age must be a whole number'],
  ['tidy', { age: '6months' }, 'age must be a whole number'],
  ['tidy', { matches: '*' }, 'matches needs recurse'],
  ['concat::fragment', { target: 'f' }, 'one of content and source'],
])('%s refuses %o', async ([type, attributes, message]) => {
  await expect(unit().one(type, 'x', attributes)).rejects.toThrow(message);
});

test('concat needs no module, is spared by purge, and shows no sensitive fragment', async () => {
  const { apply, read } = site({ 'd/f': 'old\n', 'd/stray': '' });
  const manifest = `
    concat::fragment { 'b': target => '@/d/f', content => Sensitive("hunter2\\n"), order => 10 }
    concat::fragment { 'a': target => '@/d/f', content => "nine\\n", order => 9 }
    concat::fragment { 'lost': target => '@/other', content => '' }
    concat { '@/d/f': }
    file { '@/d': recurse => true, purge => true }`;
  const { stdout, stderr } = await apply(manifest, ['--show_diff']);
  expect([read('d/f'), read('d/stray')]).toEqual(['hunter2\nnine\n', undefined]);
  expect(stdout + stderr).not.toContain('hunter2');
  expect(stderr).toContain('Concat::Fragment[lost]: no concat is declared');
  expect((await apply(manifest)).code).toBe(0);
});

test('tidy follows no link, removes only empty directories, and under noop nothing', async () => {
  const { run, path } = unit();
  const outside = site({ precious: '' });
  for (const name of ['t/empty', 't/full', 't/held']) mkdirSync(path(name), { recursive: true });
  for (const name of ['t/full/a', 't/held/b']) writeFileSync(path(name), '');
  symlinkSync(outside.root, path('t/link'));
  const resources = [
    ['tidy', 't', { recurse: true, rmdirs: true }],
    ['file', 't/held/b'],
  ];
  const left = () => ['empty', 'full', 'link', 'held/b'].filter((name) => existsSync(path(`t/${name}`)));
  expect((await run(resources, { noop: true })).results[0].changes).toHaveLength(4);
  expect(left()).toHaveLength(4);
  expect(await run(resources)).toMatchObject({ changed: true, failed: false });
  expect([left(), outside.read('precious')]).toEqual([['held/b'], '']);
});

test('tidy spares a declared file under either spelling of a linked directory', async () => {
  const { apply, path, read } = site({ 'real/t/a': '', 'real/t/b': '', 'real/t/c': '' });
  symlinkSync('real', path('way'));
  await apply("tidy { '@/way/t': recurse => true } file { ['@/way/t/a', '@/real/t/b']: }");
  expect(['a', 'b', 'c'].map((name) => read(`real/t/${name}`))).toEqual(['', '', undefined]);
});

test('a range in a name pattern that runs backwards matches its two ends, as in Puppet', async () => {
  const { apply, read } = site({ 't/a.log': '', 't/b.log': '', 't/Z.log': '' });
  expect((await apply("tidy { '@/t': recurse => true, matches => '[a-Z].log' }")).code).toBe(2);
  expect(['a', 'b', 'Z'].map((name) => read(`t/${name}.log`))).toEqual([undefined, '', undefined]);
});

import { createHash } from 'node:crypto';
import { readdirSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { billet, launch } from '../support/billet.ts';
import { serve, site } from './support.ts';

test.for([
  [`mount { '/x': }`, 'mount'],
  [`file { '@/x': provider => 'posix' }`, 'the attribute "provider" is not supported'],
  [`exec { '/bin/true': schedule => 'daily' }`, 'schedule'],
  [`package { 'rake': provider => gem }`, 'the provider "gem" is not supported'],
  [`file { '@/x': backup => 'puppet' }`, 'file bucket'],
  [`file { '@/x': ensure => folder }`, 'ensure must be file, directory'],
  [`file { '@/x': ensure => '/etc', content => 'a' }`, 'takes no content'],
  [`class box { file { '@/x': content => '' } } class { 'box': noop => 'ture' }`, 'noop must be true or false'],
  [`file { '@/x': content => false }`, 'content must be a string'],
  [`file { '@/x': mode => '0999' }`, 'mode must be like'],
  [`file { '@/x': source => 'ftp://127.0.0.1/x' }`, 'ftp://'],
  [`file { 'again': path => '@//first/' }`, 'is already declared'],
  [`exec { '/bin/true': environment => 'A' }`, 'NAME=VALUE'],
  [`exec { '/bin/true': timeout => -1 }`, 'timeout must be a number'],
  [`service { 'x': provider => base, enable => true }`, 'cannot enable'],
  [`user { '-r': ensure => present }`, 'cannot be the name'],
  [`user { 'x': comment => "a\\nb" }`, 'line break'],
])('refuses %s by name and position, and changes nothing', async ([bad, cause]) => {
  const { apply, root, manifest } = site();
  const { code, stderr } = await apply(`file { '@/first': content => '' }\n${bad}`);
  expect(stderr).toContain(cause);
  expect(stderr).toContain(`${manifest}:2:`);
  expect([code, readdirSync(root)]).toEqual([1, []]);
});

test('reports every bad resource at once', async () => {
  const { stderr } = await site().apply(`file { 'relative': }\nexec { 'true': }\nfile { '/x': force => 3 }`);
  expect(stderr.match(/site\.pp:\d/g)).toEqual(['site.pp:1', 'site.pp:2', 'site.pp:3']);
});

test('names the path of each cycle, and nothing that only waits on one', async () => {
  const { code, stderr } = await site().apply(`
    notify { ['a', 'b', 'c', 'bystander']: }
    Notify['a'] -> Notify['b'] -> Notify['c'] -> Notify['a'] -> Notify['bystander']
    class box { notify { 'inside': require => Class['box'] } }
    include box`);
  expect(code).toBe(1);
  expect(stderr).toContain('Notify[a] -> Notify[b] -> Notify[c] -> Notify[a];');
  expect(stderr).toContain('Notify[inside] -> Class[Box] -> Notify[inside];');
  expect(stderr).not.toContain('bystander');
});

test('--json tells what was found, what changed, and which guards ran and why', async () => {
  const { report, path } = site({ conf: 'old\n' });
  const { resources, ...summary } = await report(
    `file { '@/conf': content => "new\\n", notify => Exec['reload'] }
    exec { 'reload': command => '/bin/true', refreshonly => true, creates => '@/none', unless => '/bin/false' }
    exec { 'broken': command => '/bin/echo why; exit 3' } -> notify { 'after': }`,
    ['--show_diff'],
  );
  expect(summary).toMatchObject({ changed: true, failed: true, noop: false, owed: [] });
  expect(resources).toMatchObject([
    {
      state: 'changed',
      found: { ensure: 'file' },
      changes: [{ message: 'replace content', diff: '@@ -1,1 +1,1 @@\n-old\n+new' }],
      position: { line: 1 },
      ms: expect.any(Number),
    },
    {
      refresh: { causes: [`File[${path('conf')}]`], state: 'done' },
      guards: [
        { kind: 'creates', step: 'refresh', vetoed: false },
        { kind: 'unless', subject: '/bin/false', step: 'refresh', vetoed: false, detail: 'exited with status 1' },
      ],
    },
    { state: 'failed', message: 'the command exited with status 3', output: ['why'] },
    { state: 'skipped', message: 'Exec[broken] failed' },
  ]);
});

test.for([[[]], [['--json']], [['--noop']]])('never shows a sensitive value: %j', async ([flags]) => {
  const url = await serve((_request, response) => response.writeHead(500).end());
  const { apply } = site({ conf: 'old-secret\n', checked: '' });
  const { stdout, stderr } = await apply(
    `file { '@/conf': content => Sensitive("new-secret\\n") }
    file { '@/checked': content => Sensitive("a\\nnew-secret\\n"), validate_cmd => '/usr/bin/tail -1 %; false' }
    exec { 'a': command => Sensitive('/bin/echo new-secret; false'), unless => Sensitive('/bin/false new-secret') }
    exec { 'b': command => '/bin/echo $X', environment => Sensitive('X=new-secret'), logoutput => true }
    exec { 'c': command => Sensitive('new-secret now'), path => '/bin' }
    file { '@/e': source => Sensitive('${url}/new-secret?x=1') }
    notify { 'd': message => Sensitive('new-secret') }`,
    ['--debug', '--show_diff', ...flags],
  );
  expect(stdout).toContain('replace content');
  expect(stdout + stderr).not.toContain('-secret');
});

test('a second run waits for the first', async () => {
  const { start, lines, path, home } = site();
  const first = start(
    `exec { 'echo in >> @/trace; until [ -e @/go ]; do sleep 0.02; done; echo out >> @/trace': provider => shell }`,
  );
  await expect.poll(() => lines('trace')).toEqual(['in']);
  const code = `exec { '/bin/echo second >> ${path('trace')}': }`;
  const second = launch(['apply', '-e', code], { env: { BILLET_HOME: home } });
  await expect.poll(() => second.result.stderr).toContain(`process ${first.child.pid}`);
  writeFileSync(path('go'), '');
  await Promise.all([first.done, second.done]);
  expect(lines('trace')).toEqual(['in', 'out', 'second']);
  expect(statSync(join(home, 'apply')).mode & 0o777).toBe(0o700);
});

test('without --detailed-exitcodes, exits as Puppet does', async () => {
  const env = { BILLET_HOME: site().home };
  const codes = [];
  for (const args of [['-e', `exec { '/bin/false': }`], ['-e', 'file {'], [], ['-e', '', 'site.pp']]) {
    codes.push((await billet(['apply', ...args], { env })).code);
  }
  expect(codes).toEqual([0, 1, 1, 1]);
});

test('says so when it has nowhere to keep state', async () => {
  const { apply, path } = site({ plain: '' });
  const { code, stderr } = await apply('', [], { env: { BILLET_HOME: path('plain/home') } });
  expect([code, stderr]).toEqual([1, expect.stringContaining('cannot keep state in')]);
});

test('finishes its work when its reader leaves', async () => {
  const { start, read } = site();
  const { child, done } = start(`notify { 'a': } -> exec { '/bin/sleep 0.1': } -> file { '@/last': content => 'x' }`);
  child.stdout.destroy();
  expect([(await done).code, read('last')]).toEqual([2, 'x']);
});

test('a path with spaces and quotes reaches validate_cmd whole', async () => {
  const { apply, read } = site({ "it's here/keep": '' });
  await apply(`file { "@/it's here/conf": content => 'ok', validate_cmd => '/bin/grep -q ok %' }`);
  expect(read("it's here/conf")).toBe('ok');
});

test('compares and copies files larger than it holds in memory at once', async () => {
  const big = 'x'.repeat(3 << 20);
  const { apply, read } = site({ source: `${big}a`, copy: `${big}b` });
  const manifest = `file { '@/copy': source => '@/source' }`;
  expect([(await apply(manifest)).code, (await apply(manifest)).code]).toEqual([2, 0]);
  expect(read('copy') === read('source')).toBe(true);
});

test('purge spares declared files when their directory is reached through a link', async () => {
  const { apply, path, read } = site({ 'real/kept': 'a', 'real/sub/kept': 'b', 'real/stray': 'c' });
  symlinkSync('real', path('link'));
  await apply(`
    file { '@/link': ensure => directory, links => follow, recurse => true, purge => true, force => true }
    file { ['@/link/kept', '@/link/sub/kept']: ensure => file }`);
  expect(['kept', 'sub/kept', 'stray'].map((name) => read(`real/${name}`))).toEqual(['a', 'b', undefined]);
});

test('a user comes after the group that its gid names by number', async () => {
  const manifest = `user { 'billet-test': gid => 54321 } group { 'billet-testers': gid => 54321 }`;
  const { resources } = await site().report(manifest, ['--noop']);
  expect(resources.map(({ type }) => type)).toEqual(['group', 'user']);
});

test('refuses to copy a directory into itself without end', async () => {
  const { apply } = site({ 'a/x': '' });
  const { stderr } = await apply(`file { '@/a/copy': source => '@/a', recurse => true }`);
  expect(stderr).toContain('leads back into itself');
});

test('fetches a file again only when the server has a new one', async () => {
  const answers = [];
  let body = 'one';
  const url = await serve((request, response) => {
    answers.push(request.headers['if-none-match'] === body ? 304 : 200);
    response.writeHead(answers.at(-1), { etag: body }).end(body);
  });
  const { apply, read } = site();
  const manifest = `file { '@/x': source => '${url}/x' }`;
  expect([(await apply(manifest)).code, (await apply(manifest)).code]).toEqual([2, 0]);
  body = 'two';
  expect([(await apply(manifest)).code, read('x'), answers]).toEqual([2, 'two', [200, 304, 200]]);

  const pinned = (text) =>
    `file { '@/x': source => '${url}/x', checksum_value => '${createHash('sha256').update(text).digest('hex')}' }`;
  expect([(await apply(pinned('two'))).code, answers.length]).toEqual([0, 3]);
  expect([(await apply(pinned('three'))).code, read('x')]).toEqual([4, 'two']);
});

test("the base provider finds and stops a service by its pattern, which is in Ruby's syntax", async () => {
  const { apply } = site({ daemon: '#!/bin/sh\ntouch "$0.up"\nwhile [ -e "$0" ]; do sleep 0.1; done\n' });
  const manifest = (ensure) =>
    `service { 'd': ensure => ${ensure}, provider => base, pattern => '\\A/bin/sh[[:space:]]@/daemon$',
      start => '@/daemon >/dev/null 2>&1 & until [ -e @/daemon.up ]; do sleep 0.02; done' }`;
  const codes = [];
  for (const ensure of ['running', 'running', 'stopped', 'stopped']) codes.push((await apply(manifest(ensure))).code);
  expect(codes).toEqual([2, 0, 2, 0]);
});

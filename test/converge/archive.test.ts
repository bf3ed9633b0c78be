import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { readdirSync, readlinkSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { pack } from 'tar-stream';
import { expect, test } from 'vitest';
import { scratch, writeFiles } from '../support/billet.ts';
import { serve, unit } from './support.ts';

const has = (program) => spawnSync('sh', ['-c', `command -v ${program}`]).status === 0;
const sha256 = (bytes) => createHash('sha256').update(bytes).digest('hex');

function tarOf(members) {
  const tar = pack();
  for (const { text = '', ...header } of members) tar.entry(header, header.type ? undefined : text);
  tar.finalize();
  return buffer(tar);
}

function saved(bytes) {
  return join(scratch({ archive: bytes }), 'archive');
}

test.for([
  ['tar', 'tar -cf archive app-1'],
  ['gzip', 'tar -czf archive app-1'],
  ['xz', 'tar -cJf archive app-1'],
  ['bzip2', 'tar -cjf archive app-1'],
  ['zstd', 'tar --zstd -cf archive app-1'],
  ['zip', 'zip -qry archive.zip app-1 && mv archive.zip archive'],
])('unpacks what %s made, once', async ([program, command], { skip }) => {
  skip(!has(program), `${program} is not installed`);
  const long = `${'é'.repeat(80)}/${'n'.repeat(120)}`;
  const directory = scratch({ 'app-1/bin/run': '#!/bin/sh', [`app-1/${long}`]: 'x'.repeat(300_000) });
  const script = `ln -s bin/run app-1/start; ln app-1/bin/run app-1/same; chmod 6777 app-1/same; mkdir app-1/logs; ${command}`;
  execFileSync('sh', ['-ec', script], { cwd: directory, env: { ...process.env, LC_ALL: 'C.UTF-8' } });
  const { one, read, path } = unit();
  const resource = ['archive', 'opt/app', { source: join(directory, 'archive'), strip: 1 }];
  expect(await one(...resource)).toMatchObject({ message: 'unpack archive' });
  expect([read('opt/app/same'), read(`opt/app/${long}`).length]).toEqual(['#!/bin/sh', 300_000]);
  expect([readlinkSync(path('opt/app/start')), readdirSync(path('opt/app/logs'))]).toEqual(['bin/run', []]);
  expect(statSync(path('opt/app/bin/run')).mode & 0o7777).toBe(0o755);
  expect((await one(...resource)).state).toBe('unchanged');
});

test('fetches a URL once, through a redirect, and again when its directory is gone', async () => {
  const bytes = gzipSync(await tarOf([{ name: 'a', text: '1' }]));
  let fetched = 0;
  const url = await serve((request, response) => {
    if (request.url === '/latest') return response.writeHead(302, { location: '/v1' }).end();
    fetched++;
    response.end(bytes);
  });
  const { one, run, read, path } = unit();
  const resource = ['archive', 'app', { source: `${url}/latest`, sha256: sha256(bytes) }];
  expect([(await run([resource], { noop: true })).results[0].state, fetched]).toEqual(['pending', 0]);
  expect([(await one(...resource)).state, (await one(...resource)).state, fetched]).toEqual([
    'changed',
    'unchanged',
    1,
  ]);
  rmSync(path('app'), { recursive: true });
  expect([(await one(...resource)).state, read('app/a')]).toEqual(['changed', '1']);
});

test('a directory is unpacked again when its content changes, not when it only moves', async () => {
  const { run, read } = unit();
  const converge = async (files) => {
    const { results } = await run([
      ['file', 'app/conf', { content: 'mine' }],
      ['archive', 'app', { source: scratch(files) }],
    ]);
    return results.map(({ type, state }) => `${type} ${state}`);
  };
  await converge({ old: '1', conf: 'theirs' });
  expect(await converge({ old: '1', conf: 'theirs' })).toEqual(['archive unchanged', 'file unchanged']);
  expect(await converge({ old: '2', conf: 'theirs' })).toEqual(['archive changed', 'file unchanged']);
  expect(await converge({ new: '1', conf: 'other' })).toEqual(['archive changed', 'file unchanged']);
  expect(['old', 'new', 'conf'].map((name) => read(`app/${name}`))).toEqual([undefined, '1', 'mine']);
});

test('a reader never finds a file missing', async ({ onTestFinished }) => {
  const { one, path, root } = unit();
  const source = scratch({ v: '0' });
  await one('archive', 'app', { source });
  const watch = `const fs = require('fs'); console.log('on'); while (!fs.existsSync('stop')) fs.lstatSync('app/v')`;
  const reader = spawn(process.execPath, ['-e', watch], { cwd: root, stdio: ['ignore', 'pipe', 'ignore'] });
  onTestFinished(() => reader.kill());
  const ended = once(reader, 'exit');
  await once(reader.stdout, 'data');
  for (let version = 1; version <= 20; version++) {
    writeFiles(source, { v: 'v'.repeat(version) });
    expect((await one('archive', 'app', { source })).state).toBe('changed');
  }
  writeFileSync(path('stop'), '');
  expect(await ended).toEqual([0, null]);
});

const whole = async () => gzipSync(await tarOf([{ name: 'a', text: sha256('a').repeat(2000) }]));
const served = (handler) => async () => ({ source: `${await serve(handler)}/x?token=hidden` });
const made = (members) => async (outside) => ({ source: saved(await tarOf(members(outside))) });

test.for([
  ['leads out of the directory', made(() => [{ name: 'a/../../../escaped' }])],
  ['leads out of the directory', made((outside) => [{ name: `${outside}/escaped` }])],
  [
    'goes through the link',
    made((outside) => [{ name: 'l', type: 'symlink', linkname: outside }, { name: 'l/escaped' }]),
  ],
  ['leads out of the directory', made((outside) => [{ name: 'h', type: 'link', linkname: `${outside}/keep` }])],
  [
    'hard link to no file',
    made((outside) => [
      { name: 'l', type: 'symlink', linkname: outside },
      { name: 'h', type: 'link', linkname: 'l/keep' },
    ]),
  ],
  ['is a device', made(() => [{ name: 'pipe', type: 'fifo' }])],
  ['its sha256 is', async () => ({ source: saved(await whole()), sha256: sha256('other') })],
  ['nothing is left of it', async () => ({ source: saved(await whole()), strip: 1 })],
  ['unexpected end of file', async () => ({ source: saved((await whole()).subarray(0, -6)) })],
  ['neither a tar nor a zip', async () => ({ source: saved('<html>'.repeat(200)) })],
  ['neither a tar nor a zip', async () => ({ source: saved('<html>') })],
  ['it is empty', async () => ({ source: saved('') })],
  ['cannot find the source', served((_request, response) => response.writeHead(404).end())],
  ['answered 503', served((_request, response) => response.writeHead(503).end())],
  ['redirects more than', served((_request, response) => response.writeHead(302, { location: '/x' }).end())],
  [
    'cut short',
    served((request, response) => response.writeHead(200, { 'content-length': 9 }).write('x', () => request.destroy())),
  ],
])('keeps the old directory, and owes nothing, when %s (%#)', async ([cause, parameters]) => {
  const outside = scratch({ keep: '' });
  const { run, root, read } = unit();
  const converge = (attributes) =>
    run([
      ['archive', 'app', attributes, { notify: [{ type: 'exec', title: 'true' }] }],
      ['exec', 'true', { refreshonly: true }],
    ]);
  await converge({ source: scratch({ old: 'old' }) });
  const { results, owed } = await converge(await parameters(outside));
  expect(results[0]).toMatchObject({ state: 'failed', message: expect.stringContaining(cause) });
  expect(results[0].message).not.toContain('hidden');
  expect([owed, readdirSync(root), read('app/old'), readdirSync(outside)]).toEqual([[], ['app'], 'old', ['keep']]);
});

test('a file that follows a link of the same name replaces the link', async () => {
  const outside = scratch({ keep: 'kept' });
  const { one, read } = unit();
  const members = [
    { name: 'x', type: 'symlink', linkname: join(outside, 'keep') },
    { name: 'x', text: 'new' },
  ];
  await one('archive', 'app', { source: saved(await tarOf(members)) });
  expect([read('app/x'), statSync(join(outside, 'keep')).size]).toEqual(['new', 4]);
});

test("refuses to replace the unit's own directory", async () => {
  await expect(unit().one('archive', '.', { source: scratch() })).rejects.toThrow('a directory of its own');
});

test.for(['/opt', '/usr/local/', '/usr/local/bin', '/var/lib', '/home/someone'])(
  'refuses to replace %s, which other programs share',
  async (path) => {
    const run = unit().run([['archive', path, { source: 'http://127.0.0.1:1/app.tgz' }]], { noop: true });
    await expect(run).rejects.toThrow('a directory of its own');
  },
);

test('leaves a file that is where its directory should be', async () => {
  const { one, path, read } = unit();
  writeFileSync(path('app'), 'mine');
  const { message } = await one('archive', 'app', { source: scratch({ a: '' }) });
  expect([message, read('app')]).toEqual([expect.stringContaining('a file is in the way'), 'mine']);
});

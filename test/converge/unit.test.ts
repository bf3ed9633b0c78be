import { existsSync, lstatSync, readdirSync, readFileSync, renameSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { scratch, writeFiles } from '../support/billet.ts';
import { seeded } from '../support/seed.ts';
import { unit } from './support.ts';

test("paths and commands are relative to the unit's directory, whose missing parents are made", async () => {
  const { run, read, root } = unit({ env: { WHO: 'web/0' } });
  const { failed } = await run([
    ['exec', './bin/deep/greet', { unless: 'command -v no-such-program', creates: 'out' }],
    ['file', 'bin/deep/greet', { source: join(scratch({ greet: '#!/bin/sh\necho $WHO $(pwd -P) > out' }), 'greet') }],
    ['exec', 'cd deep && touch here', { cwd: 'bin' }],
    ['file', 'never/made'],
  ]);
  expect([failed, read('out'), read('bin/deep/here')]).toEqual([false, `web/0 ${root}\n`, '']);
  expect(readdirSync(root)).toEqual(['bin', 'out']);
});

test("a relative path cannot leave the unit's directory", async () => {
  await expect(unit().run([['file', 'a/../../x', { content: '' }]])).rejects.toThrow("inside the unit's directory");
});

test('every command passes through wrap', async () => {
  const { run, lines } = unit({
    wrap: (command) => ({ command: `echo $MARK >> trace; ${command}`, env: { MARK: 'm' } }),
  });
  await run([
    ['exec', 'true', { onlyif: 'true' }],
    ['file', 'x', { content: '', validate_cmd: 'true' }],
  ]);
  expect(lines('trace')).toEqual(['m', 'm', 'm']);
});

test.for([
  ['file', 'planted/secret', { content: 'overwritten' }],
  ['file', 'planted/secret', { mode: '0666' }],
  ['file', 'planted/secret', { ensure: 'absent' }],
  ['file', 'planted/new/file', { content: '' }],
  ['file', 'copy', { source: 'planted/secret' }],
  ['file', 'copy', { source: 'planted', links: 'follow', recurse: true }],
  ['exec', 'rm secret', { cwd: 'planted' }],
  ['archive', 'planted/app', { source: import.meta.dirname }],
])('does not go through a planted link: %s %s %j', async (resource) => {
  const outside = scratch({ secret: 'secret' });
  const { one, path, root } = unit();
  symlinkSync(outside, path('planted'));
  expect(await one(...resource)).toMatchObject({ state: 'failed', message: expect.stringContaining('it is a link') });
  expect([readdirSync(outside), readFileSync(join(outside, 'secret'), 'utf8')]).toEqual([['secret'], 'secret']);
  expect(readdirSync(root)).toEqual(['planted']);
});

test('a link in the last place is replaced or left, and never followed', async () => {
  const outside = scratch({ secret: 'secret' });
  const { run, path, read, root } = unit();
  writeFiles(root, { 'tree/keep': '', 'gone/keep': '' });
  for (const name of ['content', 'mode']) symlinkSync(join(outside, 'secret'), path(name));
  for (const name of ['tree/link', 'gone/link']) symlinkSync(outside, path(name));
  const before = statSync(join(outside, 'secret'));
  const { failed } = await run([
    ['file', 'content', { content: 'new', links: 'follow' }],
    ['file', 'mode', { mode: '0666' }],
    ['file', 'tree', { ensure: 'directory', recurse: true, mode: '0666' }],
    ['file', 'gone', { ensure: 'absent', force: true }],
  ]);
  expect([failed, read('content'), lstatSync(path('content')).isFile()]).toEqual([false, 'new', true]);
  expect(statSync(join(outside, 'secret'))).toEqual(before);
});

test('a directory swapped for a link between the look and the change leads nowhere', async () => {
  const outside = scratch();
  const { run, path, read, root } = unit();
  writeFiles(root, { 'conf/x': 'old' });
  const onStart = () => {
    renameSync(path('conf'), path('moved'));
    symlinkSync(outside, path('conf'));
  };
  await run([['file', 'conf/x', { content: 'new' }]], { onStart });
  expect([readdirSync(outside), read('moved/x')]).toEqual([[], 'new']);
});

test('an abort ends the running command, and starts nothing more', async () => {
  const { run, path } = unit();
  const controller = new AbortController();
  const resources = [
    ['exec', 'echo started; sleep 60'],
    ['file', 'later', { content: '' }],
  ];
  const running = run(resources, { signal: controller.signal, onOutput: () => controller.abort(new Error('enough')) });
  await expect(running).rejects.toThrow('enough');
  expect(existsSync(path('later'))).toBe(false);
});

test('leaves no file open', async () => {
  const { run } = unit();
  const source = scratch({ 'a/b/c': 'x' });
  const resources = [
    ['file', 'x/y/tree', { source, recurse: true }, { notify: [{ type: 'exec', title: 'true' }] }],
    ['file', 'x/y/bad', { content: '', validate_cmd: 'false' }],
    ['archive', 'x/y/app', { source }],
    ['exec', 'true', { cwd: 'x/y' }],
  ];
  await run([['exec', 'true']]);
  const before = readdirSync('/proc/self/fd').length;
  await run(resources);
  await run(resources);
  await expect.poll(() => readdirSync('/proc/self/fd').length).toBeLessThanOrEqual(before);
});

test('in any graph, the earliest ready resource goes next, and a failure skips its dependants alone', async () => {
  const { run } = unit();
  const node = fc.record({
    level: fc.nat(9),
    fails: fc.nat(5).map((n) => n === 0),
    picks: fc.array(fc.nat(99), { maxLength: 3 }),
  });
  const sync = (fails) => async () => {
    if (fails) throw new Error('no');
  };
  const types = { probe: { prepare: ({ attributes }) => ({ sync: sync(attributes.fails) }) } };
  const property = fc.asyncProperty(fc.array(node, { maxLength: 40, size: 'max' }), async (nodes) => {
    const needs = nodes.map(({ level, picks }) =>
      picks.map((n) => n % nodes.length).filter((n) => nodes[n].level < level),
    );
    const expected = new Map();
    while (expected.size < nodes.length) {
      const next = needs.findIndex((all, n) => !expected.has(n) && all.every((other) => expected.has(other)));
      const blocked = needs[next].some((other) => expected.get(other) !== 'unchanged');
      expected.set(next, blocked ? 'skipped' : nodes[next].fails ? 'failed' : 'unchanged');
    }
    const reference = (n) => ({ type: 'probe', title: String(n) });
    const resources = nodes.map(({ fails }, n) => [
      'probe',
      String(n),
      { fails },
      { require: needs[n].map(reference) },
    ]);
    const { results } = await run(resources, { types });
    expect(results.map(({ title, state }) => [Number(title), state])).toEqual([...expected]);
  });
  await fc.assert(property, seeded(200));
});

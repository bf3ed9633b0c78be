import { appendFileSync, mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { site } from './support.ts';

const RELOAD = `exec { 'reload': command => '/bin/echo reload >> @/trace', refreshonly => true }`;
const CONF = `file { '@/conf': content => 'new', notify => Exec['reload'] }`;
const GATE = `exec { 'gate': command => '/bin/false', creates => '@/open', before => Exec['reload'] }`;
/** For a test that starts the command dozens of times. */
const LONG = { timeout: 600_000 };

test('convergence is deterministic, and runs nothing that it need not, such as an idle guard', async () => {
  const { apply, applyAgain, lines, path } = site();
  const manifest = (target) => `
    file { ['@/a', '@/b', '@/c']: ensure => file }
    file { '@/link': ensure => link, target => '@/${target}', require => File['@/a'], notify => Exec['job'] }
    exec { 'job': command => '/bin/echo job >> @/trace', onlyif => '/bin/echo guard >> @/trace', refreshonly => true }`;
  await apply(manifest('a'));
  rmSync(path('trace'));
  for (let run = 0; run < 3; run++) expect((await apply(manifest('a'))).code).toBe(0);
  for (let run = 0; run < 100; run++) expect(await applyAgain()).toMatchObject({ changed: false, failed: false });
  expect(lines('trace')).toEqual([]);
  expect((await apply(manifest('b'))).code).toBe(2);
  expect(lines('trace')).toEqual(['guard', 'job']);
});

test('a run killed at any step is made good by the next, and by no later one', LONG, async () => {
  const manifest = `
    file { '@/conf': content => "new\\n", notify => Class['app'] }
    class app { exec { 'reload': command => '/bin/cat @/conf >> @/trace', onlyif => '/bin/true', refreshonly => true } }
    include app
    exec { 'announce': command => '/bin/echo announce >> @/trace', refreshonly => true, subscribe => Class['app'] }`;
  const seen = new Set();
  for (let step = 1; ; step++) {
    const { apply, applyAgain, lines, read, root } = site({ conf: 'old\n' });
    const env = { CRASH_AT: String(step), NODE_OPTIONS: `--require "${join(import.meta.dirname, 'crash-at.cjs')}"` };
    if ((await apply(manifest, [], { env })).code !== null) break;
    const before = lines('trace');
    seen.add([read('conf').trim(), ...before].join(' '));

    await applyAgain();
    const after = lines('trace');
    expect(after.slice(-2), `killed at step ${step}`).toEqual(
      before.length === 2 ? [expect.anything(), 'announce'] : ['new', 'announce'],
    );
    if (before.length === 0) expect(after).toEqual(['new', 'announce']);
    expect(readdirSync(root)).toEqual(['conf', 'trace']);

    expect(await applyAgain()).toMatchObject({ changed: false, failed: false });
    expect(lines('trace')).toEqual(after);
  }
  expect([...seen]).toEqual(['old', 'new', 'new new', 'new new announce']);
});

test.for(['KILL', 'TERM'])('a refresh cut off by SIG%s is done again', async (signal) => {
  const { start, apply, lines, path } = site();
  const manifest = `${CONF}
    exec { 'reload': refreshonly => true, provider => shell,
      command => 'if [ -e @/go ]; then echo reload >> @/trace; else echo $$ > @/pid; exec sleep 60; fi' }`;
  const { child, done } = start(manifest);
  await expect.poll(() => lines('pid')).toHaveLength(1);
  const sleeper = Number(lines('pid')[0]);
  child.kill(`SIG${signal}`);
  if (signal === 'KILL') process.kill(sleeper);
  expect((await done).code).toBe(signal === 'KILL' ? null : 1);
  writeFileSync(path('go'), '');
  expect([(await apply(manifest)).code, (await apply(manifest)).code]).toEqual([2, 0]);
  expect(lines('trace')).toEqual(['reload']);
});

test('a refresh waits for its failed dependency, through noop runs too, and happens once', async () => {
  const { apply, lines, path } = site();
  const manifest = [CONF, GATE, RELOAD].join('\n');
  expect((await apply(manifest)).stdout).toContain('still owed to Exec[reload]');
  expect((await apply(manifest)).code).toBe(4);
  writeFileSync(path('open'), '');
  expect((await apply(manifest, ['--noop'])).stdout).toContain('Exec[reload]: refresh, for an earlier run');
  expect(lines('trace')).toEqual([]);
  expect([(await apply(manifest)).code, (await apply(manifest)).code]).toEqual([2, 0]);
  expect(lines('trace')).toEqual(['reload']);
});

test('a refresh that tags leave out stays owed', async () => {
  const { apply, lines } = site();
  await apply(CONF + RELOAD, ['--tags', 'file']);
  await apply(CONF + RELOAD, ['--skip_tags', 'exec']);
  expect(lines('trace')).toEqual([]);
  await apply(CONF + RELOAD);
  expect(lines('trace')).toEqual(['reload']);
});

test('a refresh that fails is tried in each run until it succeeds', async () => {
  const { apply, path } = site();
  const manifest = `${CONF} exec { 'reload': command => '/usr/bin/test -e @/ok', refreshonly => true }`;
  expect([(await apply(manifest)).code, (await apply(manifest)).code]).toEqual([6, 4]);
  writeFileSync(path('ok'), '');
  expect([(await apply(manifest)).code, (await apply(manifest)).code]).toEqual([2, 0]);
});

test('a refresh whose guard times out stays owed', async () => {
  const { report, lines } = site();
  const manifest = (guard, timeout) => `
    file { '@/conf': content => 'a' }
    ~> exec { 'reload': command => '/bin/echo >> @/log', refreshonly => true, onlyif => '${guard}', timeout => ${timeout} }`;
  expect((await report(manifest('/bin/sleep 60', 0.05))).owed).toEqual(['Exec[reload]']);
  expect((await report(manifest('/bin/true', 60))).owed).toEqual([]);
  expect(lines('log')).toHaveLength(1);
});

test('a refresh that its guard vetoes is settled', async () => {
  const { apply, lines } = site();
  const manifest = `${CONF} exec { '/bin/false': alias => 'reload', refreshonly => true, unless => '/bin/echo guard >> @/trace' }`;
  expect([(await apply(manifest)).code, (await apply(manifest)).code]).toEqual([2, 0]);
  expect(lines('trace')).toEqual(['guard']);
});

test.for([
  ['invalid content', `file { '@/conf': content => 'new', validate_cmd => '/bin/false', notify => Exec['reload'] }`],
  ['a missing directory', `file { '@/no/conf': content => 'new', notify => Exec['reload'] }`],
  ['a failed command', `exec { '/bin/false': unless => '/usr/bin/test -e @/made', notify => Exec['reload'] }`],
])('a change that alters nothing owes nothing: %s', async ([, failing]) => {
  const { apply, lines } = site({ conf: 'old' });
  expect((await apply(failing + RELOAD)).code).toBe(4);
  expect((await apply(RELOAD)).code).toBe(0);
  expect(lines('trace')).toEqual([]);
});

test('a command that fails after satisfying its guard still owes its refresh', async () => {
  const { apply, lines } = site();
  const manifest = `exec { '/usr/bin/touch @/made; exit 1': creates => '@/made', notify => Exec['reload'] } ${RELOAD}`;
  expect([(await apply(manifest)).code, (await apply(manifest)).code]).toEqual([4, 2]);
  expect(lines('trace')).toEqual(['reload']);
});

test("one notifier's failure does not cancel what another owes", async () => {
  const { apply, lines } = site();
  await apply(`${CONF} file { '@/no/conf': content => '', notify => Exec['reload'] } ${RELOAD}`);
  await apply(CONF + RELOAD);
  expect(lines('trace')).toEqual(['reload']);
});

test.for([
  ['--forget-refreshes', CONF + RELOAD, ['--forget-refreshes']],
  ['a run without the resource', '', []],
])('%s drops what is owed', async ([, between, flags]) => {
  const { apply, lines } = site();
  await apply(CONF + RELOAD, ['--tags', 'file']);
  await apply(between, flags);
  await apply(CONF + RELOAD);
  expect(lines('trace')).toEqual([]);
});

test('an entry cut short is passed over, and a record from a newer billet is refused', async () => {
  const { apply, lines, home } = site();
  await apply(CONF + RELOAD, ['--tags', 'file']);
  const directory = readdirSync(join(home, 'apply')).find((name) => !name.startsWith('lock'));
  const journal = join(home, 'apply', directory, 'owed-refreshes');
  appendFileSync(journal, '\n{"settle":"Exec[rel');
  await apply(CONF + RELOAD);
  expect(lines('trace')).toEqual(['reload']);
  writeFileSync(journal, '{"format":2}');
  expect(await apply(CONF + RELOAD)).toMatchObject({ code: 1, stderr: expect.stringContaining('a newer billet') });
});

test('a change whose refresh cannot be recorded is not made', async () => {
  const { start, read, home, path } = site({ conf: 'old' });
  const wait = `exec { 'touch @/waiting; until [ -e @/go ]; do sleep 0.02; done': provider => shell }`;
  await start(CONF.replace('@/conf', '@/other') + RELOAD).done;
  const { done } = start(wait + CONF + RELOAD);
  await expect.poll(() => read('waiting')).toBe('');
  const directory = readdirSync(join(home, 'apply')).find((name) => !name.startsWith('lock'));
  mkdirSync(join(home, 'apply', directory, 'owed-refreshes/in-the-way'), { recursive: true });
  writeFileSync(path('go'), '');
  expect(await done).toMatchObject({ code: 6, stderr: expect.stringContaining('cannot record the refresh') });
  expect(read('conf')).toBe('old');
});

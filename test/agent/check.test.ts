import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { kill } from '../support/home.ts';
import { newUnit, note, service } from './support.ts';

/** Waits while the unit has a file `hold`, and refuses the configuration `bad`. */
const CHECK = `${note('check $(cat conf)')}; while [ -e hold ]; do sleep 0.02; done
  if grep -q bad conf || [ "$MODE" = bad ]; then echo line 1 is wrong; exit 3; fi`;

function app(content, { notify = 'service', resources = [], hooks = {}, check = CHECK, ...rest } = {}) {
  return {
    resources: [{ file: 'conf', content, notify }, ...resources],
    hooks: { 'pre-stop': note('stop'), ...hooks },
    service: service('start $(cat conf)', { check, reload: note('reload $(cat conf)') }),
    ...rest,
  };
}

/** A unit that runs the revision 1 of this application. */
async function running(application = app('one')) {
  const unit = newUnit();
  const good = await unit.specOf(1, application);
  await unit.apply(good);
  return { unit, good, pid: unit.report().pid };
}

test('the check guards a first start, a restart and a reload, and not a run that does none of them', async () => {
  const unit = newUnit();
  expect(await unit.apply(await unit.specOf(1, app('bad')))).toEqual(['check bad']);
  expect(unit.report()).toMatchObject({ state: 'failed', pid: undefined, serving: false });
  const two = await unit.specOf(2, app('two', { notify: 'reload' }));
  expect(await unit.apply(two)).toEqual(['check two', 'start two']);
  expect(await unit.apply(two, { attempt: 1 })).toEqual([]);
  const three = await unit.specOf(3, app('three', { notify: 'reload' }));
  expect(await unit.apply(three)).toEqual(['check three', 'reload three']);
  expect(await unit.apply(three, { restart: 1 })).toEqual(['check three', 'stop', 'start three']);

  const { pid } = unit.report();
  writeFileSync(unit.path('conf'), 'bad');
  expect(await unit.apply(three, { restart: 2 })).toEqual(['check bad']);
  expect(unit.report()).toMatchObject({ state: 'failed', pid });
});

const unguarded = { resources: [{ exec: 'true', notify: 'service' }] };

test.each([
  ['a file that restarts it', app('one'), 2, app('bad'), ['check bad']],
  ['endpoints that reload it', app('one', { notify: 'reload' }), 1, app('bad', { notify: 'reload' }), ['check bad']],
  ['its environment', app('one'), 2, app('one', { env: { MODE: 'bad' } }), ['check one']],
  ['the revision that adds the check', app('one', { check: null }), 2, app('bad'), ['check bad']],
  ['an exec that always notifies', app('one', unguarded), 2, app('bad', unguarded), ['check bad']],
  [
    'its install hook',
    app('one', { hooks: { install: note('install one') } }),
    2,
    app('bad', { hooks: { install: note('install two'), migrate: note('migrate') } }),
    ['install two', 'check bad', 'install one'],
  ],
])('a service never notices a failed change to %s', async (_name, before, revision, after, trace) => {
  const { unit, good, pid } = await running(before);
  const bad = await unit.specOf(revision, after);
  for (const attempt of [0, 1]) {
    expect(await unit.apply(bad, { attempt, migrate: true, mayMigrate: true })).toEqual(trace);
    expect(unit.text('conf')).toBe('one');
    expect(unit.report()).toMatchObject({
      pid,
      state: 'failed',
      message: 'check service: it exited with status 3',
      output: ['line 1 is wrong'],
      serving: true,
      restartKey: good.restartKey,
    });
  }
  expect(await unit.apply(good)).toEqual([]);
  expect(unit.report()).toMatchObject({ pid, state: 'ready' });
  // No refresh is left for a later revision.
  if (before.resources.length === 1) expect(await unit.apply(await unit.specOf(3, before))).not.toContain('stop');
});

test.each([
  ['a resource fails first', { resources: [{ exec: 'false' }] }, 'exec false: the command exited with status 1'],
  [
    'it times out',
    { check: { run: 'sleep 100', timeout: '50ms' } },
    expect.stringMatching(/^check service: .* after 50ms/),
  ],
])('the files go back if %s', async (_name, rest, message) => {
  const { unit, good, pid } = await running();
  await unit.apply(await unit.specOf(2, app('two', rest)));
  expect([unit.text('conf'), unit.report().message]).toEqual(['one', message]);
  expect(await unit.apply(good)).toEqual([]);
  expect(unit.report().pid).toBe(pid);
});

test('what a failed change added goes, and what it dropped or unpacked comes back', async () => {
  const unit = newUnit();
  const at = (revision, content, file) => {
    const resources = [
      { file, content, notify: 'service' },
      { archive: 'app', source: 'release', notify: 'service' },
      { exec: 'cp version built', cwd: 'app', creates: 'app/built' },
    ];
    return unit.specOf(revision, app(content, { resources }), { 'release/version': content });
  };
  const good = await at(1, 'one', 'old');
  await unit.apply(good);
  expect(await unit.apply(await at(2, 'bad', 'new'))).toEqual(['check bad']);
  expect(['old', 'new', 'app/version', 'app/built'].map(unit.text)).toEqual(['one', undefined, 'one', 'one']);
  expect(await unit.apply(good)).toEqual([]);
  expect(await unit.apply(await at(3, 'one', 'old'))).toEqual(['check one']);
});

/** What a process finds at a path from its working directory. */
const seenBy = (pid, path) => readFileSync(`/proc/${pid}/cwd/${path}`, 'utf8');

test.each([
  ['an archive', (name) => [{ archive: name, source: 'release' }]],
  ['a copied directory', (name) => [{ file: name, source: 'release', recurse: true }]],
  ['single files', (name) => [{ file: `${name}/conf`, source: 'release/conf' }]],
])('a service keeps its release in %s until the next one is up', async (_name, resources) => {
  const unit = newUnit();
  const check = `${note('check beside $(cat ../*/conf | xargs)')}; ! grep -q bad conf`;
  const at = (revision, name) => {
    const application = { resources: resources(`r/${name}`), service: service('start', { cwd: `r/${name}`, check }) };
    return unit.specOf(revision, application, { 'release/conf': `${name}\n` });
  };
  await unit.apply(await at(1, 'one'));
  const { pid } = unit.report();
  expect(await unit.apply(await at(2, 'bad'))).toEqual(['check beside bad one']);
  expect([seenBy(pid, 'conf'), existsSync(unit.path('r/bad'))]).toEqual(['one\n', false]);
  expect(await unit.apply(await at(3, 'two'))).toEqual(['check beside one two', 'start']);
  expect(existsSync(unit.path('r/one'))).toBe(false);
  expect(await unit.apply(await at(4, 'two'))).not.toContain('start');
});

test('a service whose directory a failed release deleted is restarted in the one that comes back', async () => {
  const unit = newUnit();
  const application = {
    resources: [{ archive: 'app', source: 'release' }],
    service: service('start', { cwd: 'app/public', check: 'true' }),
  };
  const good = await unit.specOf(1, application, { 'release/public/index': 'one' });
  await unit.apply(good);
  expect(await unit.apply(await unit.specOf(2, application, { 'release/index': 'two' }))).toEqual(['start']);
  expect(unit.report()).toMatchObject({ state: 'failed', serving: true, message: expect.stringMatching(/^check/) });
  expect(seenBy(unit.report().pid, 'index')).toBe('one');
  expect(await unit.apply(good)).toEqual([]);
});

test('a rollback that cuts the check short restarts nothing', async () => {
  const { unit, good, pid } = await running();
  writeFileSync(unit.path('hold'), '');
  unit.send(await unit.specOf(2, app('two')));
  await expect.poll(() => unit.text('trace')).toBe('check two\n');
  expect(await unit.apply(good)).toEqual(['check two']);
  expect([unit.text('conf'), unit.report().pid]).toEqual(['one', pid]);
});

test.each([
  ['bad', 'start one'],
  ['two', 'start two'],
])('a service that dies during the check of "%s" starts only on files that have passed', async (content, start) => {
  const { unit, pid } = await running();
  writeFileSync(unit.path('hold'), '');
  unit.send(await unit.specOf(2, app(content, { hooks: { migrate: 'true' } })), { migrate: true, mayMigrate: true });
  await expect.poll(() => unit.text('trace')).toContain('check');
  await kill(pid);
  await expect.poll(() => unit.report().message).toContain('is not started on files that have not passed its check');
  rmSync(unit.path('hold'));
  await unit.settled();
  await expect.poll(() => unit.report().serving).toBe(true);
  expect(unit.take()).toEqual([`check ${content}`, start]);
});

test('a change that cannot go back still restarts the service once the check passes', async () => {
  const { unit } = await running(app('one', { notify: 'reload' }));
  const rest = { notify: 'reload', resources: [{ exec: 'touch library', creates: 'library', notify: 'service' }] };
  expect(await unit.apply(await unit.specOf(2, app('bad', rest)))).toEqual(['check bad']);
  expect(await unit.apply(await unit.specOf(3, app('two', rest)))).toEqual(['check two', 'stop', 'start two']);
});

test("the check runs in the service's directory, after the install hook and before the migration", async () => {
  const unit = newUnit();
  const spec = await unit.specOf(1, {
    hooks: { install: `mkdir app; ${note('install')}`, migrate: note('migrate') },
    service: service('start', { cwd: 'app', check: ['sh', '-c', note('check in $(basename "$(pwd)")')] }),
  });
  const trace = await unit.apply(spec, { migrate: true, mayMigrate: true });
  expect(trace).toEqual(['install', 'check in app', 'migrate', 'start']);
});

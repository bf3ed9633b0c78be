import { describe, expect, test } from 'vitest';
import { updateWarnings } from '../../src/controller/commands/checks.ts';
import { mayRestart, renderSpec } from '../../src/controller/views/unit/spec.ts';
import { installHookOf, isInstallDue } from '../../src/drivers/native/agent/install-hook.ts';
import { NativeStore } from '../../src/drivers/native/agent/store.ts';
import { blueprintOf, stateOf } from '../controller/support.ts';
import { scratch } from '../support/billet.ts';
import { newUnit, note, service } from './support.ts';

test('a hook that is added, changed or rolled back runs, and then the service restarts', async () => {
  const unit = newUnit();
  const at = (revision, install?, env = {}) => unit.specOf(revision, { env, hooks: { install }, service: service() });
  expect(await unit.apply(await at(1))).toEqual(['start']);
  expect(await unit.apply(await at(2, note('one')))).toEqual(['one', 'start']);
  expect(await unit.apply(await at(3, { run: note('one'), timeout: '1h' }))).toEqual([]);
  expect(await unit.apply(await at(4, note('one'), { KEY: 'new' }))).toEqual(['start']);
  expect(await unit.apply(await at(5, note('two')))).toEqual(['two', 'start']);

  const { pid } = unit.report();
  const broken = await at(6, `${note('three')}; false`);
  expect(await unit.apply(broken)).toEqual(['three']);
  expect(await unit.apply(broken, { attempt: 1 })).toEqual(['three']);
  expect(unit.report()).toMatchObject({ pid, state: 'failed', message: 'install hook: it exited with status 1' });
  expect(await unit.apply(await at(5, note('two')))).toEqual(['two', 'start']);

  expect(await unit.apply(await at(7))).toEqual([]);
  expect(await unit.apply(await at(5, note('two')))).toEqual([]);
});

describe('on a unit that 0.1.0 installed, the hook', () => {
  const specOf = (revision, run, installTemplate?) => ({
    revision,
    address: '',
    ports: [],
    options: {},
    secrets: [],
    installTemplate,
    workload: { resources: [], hooks: { install: run && { run } } },
  });
  const UNIT = { id: 'a', name: 'web/0', dir: '/srv/web', digest: 'a', stopped: false, restart: 0 };

  test.each([
    ['is the same', ['x', 'a'], specOf(2, ['x', 'a'], 'x {{ db }}'), false],
    ['has another endpoint', ['x', 'a'], specOf(1, ['x', 'b'], 'x {{ db }}'), false],
    ['is edited', 'x', specOf(2, 'y'), true],
    ['is added', undefined, specOf(2, 'y'), true],
  ])('%s', (_name, run, next, isDue) => {
    const directory = scratch();
    const old = new NativeStore(directory);
    old.accept({ ...UNIT, spec: specOf(1, run) });
    old.update({ installed: true, installHook: undefined });
    const store = new NativeStore(directory);
    store.accept({ ...UNIT, spec: next });
    expect(isInstallDue(next, store.progress)).toBe(isDue);
  });
});

describe('the controller', () => {
  const site = (install, { version = 1, other = 1, ...web } = {}) => ({
    inputs: { version: { default: version }, other: { default: other } },
    applications: {
      web: {
        resources: [{ file: 'a', content: '{{ inputs.other }} {{ unit.name }}' }],
        hooks: { install },
        service: { start: 'serve' },
        ...web,
      },
    },
  });
  const templated = ['get', '{{ inputs.version }} {{ unit.address }}'];
  const CHANGED = 'the install hook of web has changed, so it runs again on web/0, and the service restarts';

  test.each([
    [
      'an added hook',
      site(),
      site('a'),
      'the install hook of web is new, so it runs on web/0, and the service restarts',
    ],
    ['an edited hook', site('a'), site('b'), CHANGED],
    ['an input in its template', site(templated), site(templated, { version: 2 }), CHANGED],
    [
      'a protected application',
      site('a'),
      site('b', { protect: true }),
      `${CHANGED}; web is protected, but nothing keeps the hook from its data`,
    ],
    ['another input', site(templated), site(templated, { other: 2 }), undefined],
    ['a timeout', site('a'), site({ run: 'a', timeout: '1h' }), undefined],
  ])('and the agent agree about %s', async (_name, before, after, warning) => {
    const units = { 'web/0': {}, 'web/1': { report: null } };
    const state = await stateOf({ revisions: [before, after], units, applications: { web: { revision: 1 } } });
    const plan = { changes: [{ kind: 'update-application', application: 'web' }] };
    expect(updateWarnings(state, state.env, await blueprintOf(after), plan)[0]).toBe(warning);

    const unit = state.get('units', 'web/0');
    const next = renderSpec(state, state.env, { ...unit, revision: 2 });
    expect(mayRestart(unit, next)).toBe(warning !== undefined);
    // The hook last ran with another address.
    const ran = renderSpec(state, state.env, { ...unit, machine: '1' }).spec;
    expect(isInstallDue(next.spec, { installed: true, installHook: installHookOf(ran) })).toBe(warning !== undefined);
  });

  test('restarts nothing for a spec that an earlier billet gave another key', async () => {
    const state = await stateOf({ revisions: [site('a')], units: { 'web/0': { report: { restartKey: 'earlier' } } } });
    const unit = state.get('units', 'web/0');
    expect(mayRestart(unit, renderSpec(state, state.env, unit))).toBe(false);
  });
});

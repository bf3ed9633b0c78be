import { describe, expect, test } from 'vitest';
import { nextStep } from '../../src/drivers/charm/agent/hooks/next-hook.ts';
import { conditionOf } from '../../src/drivers/charm/agent/status.ts';

const MINUTE = 60_000;
const SPEC = {
  charm: { defaults: {} },
  leader: { unit: 'web/1', term: 1 },
  application: { settings: {}, relations: {}, secrets: {} },
  relations: {},
  secrets: {},
  secretsInUse: {},
};
const WANTED = { unit: 'web/0', address: '10.0.0.1', options: {}, restart: 0, boot: 'first', now: 0 };

function newState() {
  return {
    seen: { installed: false, upgrade: false, restart: 0, relations: {}, secrets: {}, statusAt: 0 },
    holdings: { relations: {}, secrets: {}, tracked: {} },
  };
}

/** Takes every step that is due, as if each succeeded, and returns their names. */
function catchUp(state, { spec, hasFiles = true, ...changes }) {
  const wanted = { ...WANTED, ...changes, spec: { ...SPEC, ...spec } };
  const names = [];
  for (let step = nextStep(state, wanted, hasFiles); step; step = nextStep(state, wanted, hasFiles)) {
    expect(names.length).toBeLessThan(20);
    names.push(step.hook?.name ?? step.kind);
    if (step.kind === 'leadership') state.application = step.application;
    if (step.kind === 'unpack') {
      state.seen.upgrade = state.seen.installed;
      hasFiles = true;
    }
    for (const phase of ['begin', 'apply', 'finish']) step.hook?.[phase]?.(state);
  }
  return names.join(' ');
}

const leads = { spec: { leader: { unit: 'web/0', term: 2 } } };
const related = (units) => ({ spec: { relations: { 0: { endpoint: 'db', application: 'db', data: {}, units } } } });

describe("a charm's next steps", () => {
  test.each([
    ['a follower', {}, 'unpack install leader-settings-changed config-changed start'],
    ['a leader', leads, 'leadership unpack install leader-elected config-changed start'],
    ['a related unit', related({}), 'unpack install db-relation-created leader-settings-changed config-changed start'],
    ['a stopped unit', { stopped: true }, ''],
  ])('for %s that is new', (_name, wanted, steps) => {
    expect(catchUp(newState(), { ...wanted, hasFiles: false })).toBe(steps);
  });

  test.each([
    ['no change', {}, {}, ''],
    ['new options', {}, { options: { size: 2 } }, 'config-changed'],
    ['a new address', {}, { address: '10.0.0.2' }, 'config-changed'],
    ['a new charm', {}, { hasFiles: false }, 'unpack upgrade-charm config-changed'],
    ['a stop', {}, { stopped: true, options: { size: 2 }, hasFiles: false }, 'stop'],
    ['a restart', {}, { restart: 1 }, 'stop start'],
    ['a reboot', {}, { boot: 'second' }, 'start'],
    ['five minutes', {}, { now: 5 * MINUTE }, 'update-status'],
    ['five minutes of a pause', {}, { now: 5 * MINUTE, paused: true }, ''],
    ['becoming the leader', {}, leads, 'leadership leader-elected'],
    ['ceasing to lead', leads, {}, 'leadership leader-settings-changed'],
    ['a unit joins', related({}), related({ 'db/0': {} }), 'db-relation-joined db-relation-changed'],
    ["a unit's data changes", related({ 'db/0': {} }), related({ 'db/0': { a: '1' } }), 'db-relation-changed'],
    [
      'a unit is replaced',
      related({ 'db/0': {} }),
      related({ 'db/1': {} }),
      'db-relation-departed db-relation-joined db-relation-changed',
    ],
    ['a relation is removed', related({ 'db/0': {} }), {}, 'db-relation-departed db-relation-broken'],
  ])('after %s', (_name, before, after, steps) => {
    const state = newState();
    catchUp(state, before);
    expect(catchUp(state, after)).toBe(steps);
  });
});

describe("a charm's status", () => {
  const failure = { step: 'install hook', message: 'it exited with status 1', output: [] };
  test.each([
    ['unknown', {}, 'ready'],
    ['active', { busy: true }, 'ready'],
    ['blocked', {}, 'waiting'],
    ['waiting', {}, 'waiting'],
    ['maintenance', { busy: true }, 'starting'],
    ['maintenance', {}, 'waiting'],
    ['active', { seen: { statusAt: 0 }, busy: true }, 'installing'],
    ['active', { stopped: true, busy: true }, 'stopping'],
    ['active', { stopped: true }, 'stopped'],
    ['active', { failure }, 'failed'],
    ['unknown', { application: { holdings: { status: { status: 'blocked', message: '' } } } }, 'waiting'],
  ])('%s with %j shows as %s', (status, { seen = { started: 'first', statusAt: 1 }, application, ...facts }, state) => {
    const stored = { state: { seen, application }, shown: { status: { status, message: '' } } };
    expect(conditionOf(stored, { stopped: false, busy: false, ...facts }).state).toBe(state);
  });
});

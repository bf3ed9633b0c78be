import { describe, expect, test } from 'vitest';
import {
  addRefresh,
  classifyChange,
  planMigration,
  planRun,
  planService,
  whyServiceHeld,
} from '../../src/drivers/native/agent/decisions.ts';
import { hashOf } from '../../src/drivers/native/agent/spec-hash.ts';
import { conditionOf } from '../../src/drivers/native/agent/status.ts';

const SPEC = { revision: 1, workload: { service: { start: 'serve' } } };
const ASSIGNMENT = { digest: 'a', spec: SPEC, stopped: false, restart: 0, attempt: 0 };

describe('a new assignment', () => {
  test.each([
    ['only a flag', { digest: 'a', paused: true }, 'flags'],
    ['other endpoints', { spec: { ...SPEC, workload: { ...SPEC.workload, env: { DB: 'two' } } } }, 'endpoints'],
    ['a retry', { attempt: 1 }, 'endpoints'],
    ['no spec', { spec: undefined }, 'endpoints'],
    ['another revision', { spec: { ...SPEC, revision: 2 } }, 'disruptive'],
    ['a stop', { stopped: true }, 'disruptive'],
    ['a restart', { restart: 1 }, 'disruptive'],
  ])('with %s', (_name, changes, expected) => {
    expect(classifyChange(ASSIGNMENT, { ...ASSIGNMENT, digest: 'b', ...changes })).toBe(expected);
  });

  test('that is the first is disruptive', () => {
    expect(classifyChange(undefined, ASSIGNMENT)).toBe('disruptive');
  });
});

describe('a converge run', () => {
  const same = hashOf(SPEC);
  test.each([
    ['converges a new unit', {}, undefined, false, 'converge'],
    ['converges a changed spec', { spec: { ...SPEC, revision: 2 } }, same, false, 'converge'],
    ['touches only the service at a restart', { restart: 1 }, same, false, 'service'],
    ['checks every resource in a repair', {}, same, true, 'converge'],
    ['converges nothing for a stopped unit', { stopped: true }, undefined, false, 'stop'],
    ['converges nothing without a spec', { spec: undefined }, undefined, false, 'stop'],
    ['only makes the directory of a unit with no workload', { spec: { revision: 1 } }, undefined, false, 'prepare'],
  ])('%s', (_name, changes, converged, isRepair, kind) => {
    expect(planRun({ ...ASSIGNMENT, ...changes }, converged, isRepair).kind).toBe(kind);
  });
});

describe('a migration', () => {
  const assignment = { ...ASSIGNMENT, migrate: true, spec: { revision: 2, workload: { hooks: { migrate: {} } } } };
  const failed = { failedMigration: { revision: 2, attempt: 0 }, unmigratedCode: true };
  test.each([
    ['is due', {}, { migrated: 1 }, 'run', true],
    ["is another unit's", { migrate: false }, {}, 'none', false],
    ['has succeeded', {}, { migrated: 2 }, 'none', false],
    ['has succeeded, as only the controller remembers', { migrationDone: true }, {}, 'none', false],
    ['has failed, and a restart follows', { restart: 1 }, failed, 'refuse', true],
    ['has failed, and a retry follows', { attempt: 1 }, failed, 'run', true],
    ['failed for an earlier revision', {}, { failedMigration: { revision: 1, attempt: 0 } }, 'run', true],
    ['has failed, and a rollback has yet to converge', { migrate: false }, failed, 'none', true],
  ])('that %s', (_name, changes, progress, plan, isHeld) => {
    const given = { ...assignment, ...changes };
    expect([planMigration(given, progress), whyServiceHeld(given, progress) !== undefined]).toEqual([plan, isHeld]);
  });
});

describe('a notification', () => {
  test.each([
    ['restart', {}, 'restart'],
    ['reload', {}, 'reload'],
    ['reload', { canReload: false }, 'restart'],
    ['reload', { pending: 'restart' }, 'restart'],
    ['restart', { pending: 'reload' }, 'restart'],
    ['restart', { state: 'stopped' }, undefined],
    ['reload', { state: 'stopped', pending: 'restart' }, 'restart'],
  ])('to %s with %j leaves %s pending', (requested, facts, expected) => {
    expect(addRefresh(requested, { state: 'ready', canReload: true, ...facts })).toBe(expected);
  });
});

describe('the service', () => {
  test.each([
    ['stopped', {}, 'start'],
    ['stopped', { pending: 'reload', isRepair: true }, 'start'],
    ['ready', {}, 'update'],
    ['failed', {}, 'update'],
    ['ready', { restartRequested: true, pending: 'reload' }, 'restart'],
    ['ready', { pending: 'restart' }, 'restart'],
    ['ready', { pending: 'reload' }, 'reload'],
    ['starting', { pending: 'reload' }, 'restart'],
    ['failed', { isRepair: true }, 'none'],
    ['ready', { isRepair: true, pending: 'reload' }, 'reload'],
  ])('that is %s, with %j: %s', (state, facts, expected) => {
    expect(planService({ state, restartRequested: false, isRepair: false, ...facts })).toBe(expected);
  });
});

describe("a unit's status", () => {
  const service = (state, message = '') => ({ state, message, output: [] });
  const failure = { step: 'install hook', message: 'it exited with status 1', output: [] };
  const stopped = { ...ASSIGNMENT, stopped: true };
  const noService = { ...ASSIGNMENT, spec: { revision: 1, workload: {} } };
  const isNew = { busy: true, progress: { established: false }, service: service('stopped') };
  const failed = { established: true, failure };

  test.each([
    ['at rest', {}, 'ready', ''],
    ['while it installs', { ...isNew, step: 'install hook' }, 'installing', 'install hook'],
    ['while it starts', { ...isNew, step: 'start service', service: service('starting', 'slow') }, 'starting', 'slow'],
    ['while it converges beside a ready service', { busy: true, step: 'file a' }, 'ready', 'file a'],
    ['after a failed step', { progress: failed }, 'failed', 'install hook: it exited with status 1'],
    [
      'while it retries that step',
      { progress: failed, busy: true, step: 'install hook' },
      'installing',
      'install hook',
    ],
    ['past its restart limit', { service: service('failed', 'it died') }, 'failed', 'it died'],
    ['in the middle of a restart', { service: service('stopped') }, 'starting', ''],
    ['with no service', { assignment: noService, service: service('stopped') }, 'ready', ''],
    ['with warnings', { progress: { established: true, warning: 'a' }, jobWarning: 'b' }, 'ready', 'a; b'],
    ['without its protected directory', { loss: 'it has vanished', busy: true }, 'failed', 'it has vanished'],
    [
      'while a start is held',
      { ...isNew, step: 'migrate hook', hold: 'it is down' },
      'installing',
      'migrate hook; it is down',
    ],
    ['while it stops', { assignment: stopped, busy: true }, 'stopping', ''],
    ['when stopped after a failure', { assignment: stopped, progress: failed }, 'stopped', ''],
  ])('%s', (_name, facts, state, message) => {
    const atRest = { assignment: ASSIGNMENT, progress: { established: true }, service: service('ready'), busy: false };
    expect(conditionOf({ ...atRest, ...facts })).toMatchObject({ state, message });
  });
});

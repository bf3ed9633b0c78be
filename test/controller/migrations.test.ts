import { expect, test } from 'vitest';
import { nextDrainAction } from '../../src/controller/agents/drain.ts';
import { nextUnitAction } from '../../src/controller/agents/unit-reconciler.ts';
import { advanceRollouts } from '../../src/controller/rollouts/rule.ts';
import { observeUnit } from '../../src/controller/transitions/unit.ts';
import { after, draining, FAILED, lifecycles, lostFor, NOW, progressOf, server, stateOf } from './support.ts';

/** web reaches db through a pool. other has nothing to do with them. */
const shop = (hooks) => ({
  applications: {
    db: server(),
    pool: server({ needs: { db: 'required' } }),
    web: server({ units: 2, needs: { pool: 'required' }, hooks }),
    other: server(),
  },
  relations: [
    ['pool:db', 'db'],
    ['web:pool', 'pool'],
  ],
});
const revisions = [shop({}), shop({ migrate: 'migrate' })];
const CHOSEN = { unit: 'web/0', revision: 2, done: false };
const RUNNING = { ...CHOSEN, running: true };
const MIGRATING = { revision: 2, batchStep: 'updating', report: { busy: true, migrating: 2 } };
const HOLDING = { ...MIGRATING, migrationUses: { revision: 2, applications: ['pool', 'db'] } };
const RESTARTING = { batchStep: 'updating', ...draining(true), restart: 1, restartsAsked: 1, report: { restart: 0 } };

const stateWith = (migration, units, rest) =>
  stateOf({
    revisions,
    applications: { web: { preconditionsMet: 1, migration } },
    units: { 'web/0': {}, 'web/1': {}, 'db/0': {}, 'pool/0': {}, 'other/0': {}, ...units },
    ...rest,
  });

test.for([
  ['goes to the first unit', undefined, {}, {}, CHOSEN],
  ['goes to a unit that is down anyway', undefined, { 'web/1': { report: FAILED } }, {}, { ...CHOSEN, unit: 'web/1' }],
  ['skips a lost unit', undefined, {}, { machines: { 0: lostFor(1) } }, { ...CHOSEN, unit: 'web/1' }],
  ['stays with its unit when that is lost', CHOSEN, {}, { machines: { 0: lostFor(1) } }, CHOSEN],
  ['passes on when its unit is removed', CHOSEN, { 'web/0': { removing: true } }, {}, { ...CHOSEN, unit: 'web/1' }],
  ['is not chosen while paused', undefined, {}, { deployment: { paused: true } }, undefined],
  ['begins when its unit asks', CHOSEN, { 'web/0': MIGRATING }, {}, RUNNING],
  ['does not begin while its database restarts', CHOSEN, { 'web/0': MIGRATING, 'db/0': RESTARTING }, {}, CHOSEN],
  [
    'does not begin while its database drains',
    CHOSEN,
    { 'web/0': MIGRATING, 'db/0': { batchStep: 'draining', ...draining() } },
    {},
    CHOSEN,
  ],
  [
    'does not begin just before its database drains',
    CHOSEN,
    { 'web/0': MIGRATING, 'db/0': { restartsAsked: 1 } },
    {},
    CHOSEN,
  ],
  ['begins while another application restarts', CHOSEN, { 'web/0': MIGRATING, 'other/0': RESTARTING }, {}, RUNNING],
  ['is not running once its unit says so', RUNNING, { 'web/0': { ...MIGRATING, report: {} } }, {}, CHOSEN],
])('a migration %s', async ([, migration, units, rest, expected]) => {
  const tx = after(await stateWith(migration, units, rest), advanceRollouts);
  expect(tx.get('applications', 'web').migration).toEqual(expected);
});

test('only the migrating unit gets the new revision until the migration is done', async () => {
  const state = await stateWith(CHOSEN, { 'web/0': { revision: 2 } });
  expect(lifecycles(after(state, advanceRollouts))).toEqual(['steady@2', 'steady@1']);
  const done = await stateWith({ ...CHOSEN, done: true }, { 'web/0': { revision: 2 } });
  expect(after(done, advanceRollouts).get('applications', 'web').preconditionsMet).toBe(2);
});

const INTERRUPTIONS = {
  stop: { stopped: true, ...draining(true) },
  restart: RESTARTING,
  'new spec': { batchStep: 'updating', report: { restartKey: 'old', digest: 'old' } },
  removal: { removing: true, inService: false },
};

test.for(Object.keys(INTERRUPTIONS))('a %s of what a migration uses waits for it', async (kind) => {
  const units = { 'web/0': HOLDING, 'db/0': INTERRUPTIONS[kind], 'other/0': INTERRUPTIONS[kind] };
  const during = await stateWith(RUNNING, units);
  expect(nextUnitAction(during, 'db/0')).toBeUndefined();
  expect(progressOf(during.units, 'db/0')).toMatch(/, blocked, waiting for the migration on web\/0$/);
  expect(nextUnitAction(during, 'other/0')).toBeDefined();

  // The hold outlasts the migrating application and its relations, and ends with the unit's report.
  await during.update((tx) => {
    tx.delete('applications', 'web');
    tx.patch('deployments', 'shop', { relations: [] });
  });
  expect(nextUnitAction(during, 'db/0')).toBeUndefined();
  const unit = during.get('units', 'web/0');
  await during.update((tx) => observeUnit(tx, unit, { report: { ...unit.report, migrating: undefined } }));
  expect(nextUnitAction(during, 'db/0')).toBeDefined();
});

test('a migration on a lost machine holds its database only until its unit is removed', async () => {
  const withUnit = (unit) =>
    stateWith(RUNNING, { 'web/0': unit, 'db/0': INTERRUPTIONS.removal }, { machines: { 0: lostFor(1) } });
  expect(nextUnitAction(await withUnit(HOLDING), 'db/0')).toBeUndefined();
  expect(nextUnitAction(await withUnit({ ...HOLDING, removing: true }), 'db/0')).toEqual({ kind: 'remove' });
});

test('a migration holds all that its application needs, from when it begins', async () => {
  const tx = after(await stateWith(CHOSEN, { 'web/0': MIGRATING }), advanceRollouts);
  expect(tx.get('units', 'web/0').migrationUses).toEqual(HOLDING.migrationUses);
});

test('a database that is down is not held, so that it can be brought back', async () => {
  const db = { ...RESTARTING, report: { ...FAILED, restart: 0 } };
  expect(nextUnitAction(await stateWith(RUNNING, { 'web/0': HOLDING, 'db/0': db }), 'db/0').kind).toBe('send');
});

test('a database that is to be restarted stays in service until the migration has ended', async () => {
  const state = await stateWith(RUNNING, { 'web/0': HOLDING, 'db/0': { restartsAsked: 1 } });
  expect(lifecycles(after(state, advanceRollouts), 'db')).toEqual(['steady@1']);
  expect(progressOf(state.units, 'db/0')).toBe('ready, blocked, waiting for the migration on web/0');
});

test("a database's drain does not wait for a consumer that is waiting to migrate", async () => {
  const units = { 'web/0': MIGRATING, 'pool/0': { batchStep: 'draining', ...draining() } };
  expect(nextDrainAction(await stateWith(CHOSEN, units), 'pool/0', NOW).kind).toBe('await-connections');
});

test('a new unit that waits for the migration does not keep the migrating unit out of the batch', async () => {
  const rolling = [shop({}), shop({ migrate: 'migrate' })];
  rolling[1].applications.web.env = { VERSION: '2' };
  const state = await stateWith(CHOSEN, { 'web/1': { revision: 2, report: null } }, { revisions: rolling });
  expect(lifecycles(after(state, advanceRollouts))).toEqual(['draining-to-update@1', 'steady@2']);
});

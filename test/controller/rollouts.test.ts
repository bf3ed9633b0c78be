import { expect, test } from 'vitest';
import { advanceRollouts } from '../../src/controller/rollouts/rule.ts';
import { after, draining, FAILED, lifecycles, lostFor, server, stateOf } from './support.ts';

const web = (rest) => ({ applications: { web: server({ units: 3, ...rest }) } });
const ONE = web();
const restarting = (rest) => web({ env: { VERSION: '2' }, ...rest });
const TWO = restarting();
const QUIET = web({ resources: [{ file: 'note', content: 'new' }] });

const UPDATING = { revision: 2, turn: 'changing', ...draining(true) };
const unitsOf = (units) => Object.fromEntries(units.map((unit, slot) => [`web/${slot}`, unit]));
const step = async (units, rest) =>
  after(await stateOf({ revisions: [ONE, TWO], units: unitsOf(units), ...rest }), advanceRollouts);

test.for([
  ['the first slot drains', [{}, {}, {}], {}, 'draining-to-update@1 steady@1 steady@1'],
  [
    'a batch drains together',
    [{}, {}, {}],
    { revisions: [ONE, restarting({ rollout: { batch: 2 } })] },
    'draining-to-update@1 draining-to-update@1 steady@1',
  ],
  ['a change that restarts nothing needs no drain', [{}, {}], { revisions: [ONE, QUIET] }, 'updating@2 steady@1'],
  ['a drain is waited for', [{ turn: 'draining', ...draining() }, {}], {}, 'draining-to-update@1 steady@1'],
  ['a drained unit gets its revision', [{ turn: 'draining', ...draining(true) }, {}], {}, 'updating@2 steady@1'],
  [
    'a unit that is not ready keeps its place',
    [{ ...UPDATING, report: { busy: true } }, {}],
    {},
    'updating@2 steady@1',
  ],
  [
    'a report of the old assignment does not count',
    [{ ...UPDATING, report: { revision: 1 } }, {}],
    {},
    'updating@2 steady@1',
  ],
  ['a ready unit leaves the batch before the next joins', [UPDATING, {}], {}, 'steady@2 steady@1'],
  ['the next slot follows', [{ revision: 2 }, {}, {}], {}, 'steady@2 draining-to-update@1 steady@1'],
  ['a unit that is down goes first, and alone', [{}, { report: FAILED }], {}, 'steady@1 updating@2'],
  [
    'no ready unit is taken down while a machine is lost',
    [{}, {}],
    { machines: { 1: lostFor(1) } },
    'steady@1 steady@1',
  ],
  ['a unit that has never started moves at once', [{ revision: 2 }, { report: null }], {}, 'steady@2 steady@2'],
  [
    'a stopped unit moves and stays stopped',
    [{ stopped: true, report: { stopped: true, state: 'stopped', serving: false } }],
    {},
    'stopped@2',
  ],
  ['nothing moves while paused', [{}, {}], { deployment: { paused: { by: 'person' } } }, 'steady@1 steady@1'],
  [
    'a restart goes ahead while paused, at the old revision',
    [{ turn: 'draining', restartsAsked: 1, ...draining(true) }],
    { deployment: { paused: { by: 'person' } } },
    'updating@1',
  ],
  ['nothing moves until every agent has been tried', [{}, {}], { uncontacted: ['1'] }, 'steady@1 steady@1'],
  [
    'a restart drains',
    [{ restartsAsked: 1 }, { restartsAsked: 1 }],
    { revisions: [ONE] },
    'draining-to-update@1 steady@1',
  ],
  [
    'a restart that endpoints cause keeps to the batch, with no drain',
    [{ report: { digest: 'old', restartKey: 'old' } }, { report: { digest: 'old', restartKey: 'old' } }],
    { revisions: [ONE] },
    'updating@1 steady@1',
  ],
  [
    'a newer revision takes over from one that has not become ready',
    [{ ...UPDATING, report: { busy: true, state: 'starting', serving: false } }, {}],
    { revisions: [ONE, TWO, web({ env: { VERSION: '3' } })] },
    'updating@3 steady@1',
  ],
])('%s', async ([, units, rest, expected]) => {
  expect(lifecycles(await step(units, rest)).join(' ')).toBe(expected);
});

test('a unit is out of service from its drain until it is ready again', async () => {
  expect((await step([{}])).get('units', 'web/0').listed).toBe(false);
  expect((await step([UPDATING])).get('units', 'web/0')).toMatchObject({ listed: true, drain: undefined });
});

const BROKE = { ...UPDATING, report: FAILED };
const outcomeOf = (tx) => {
  const { revision, goodRevisions, paused } = tx.get('deployments', 'shop');
  return { revision, good: goodRevisions.at(-1), paused: paused?.by, failure: tx.get('operations', 'op0').failure };
};
const why = (text) => expect.stringMatching(new RegExp(`^unit web/0: it exited; ${text}`));

test.for([
  ['is good once every unit is ready', [{ revision: 2 }, { revision: 2 }], {}, { revision: 2, good: 2 }],
  ['is not good while a unit is behind', [{ revision: 2 }, {}], {}, { revision: 2, good: 1 }],
  [
    'is rolled back when a unit fails',
    [BROKE, {}],
    {},
    { revision: 1, good: 1, failure: why('rolled back to revision 1') },
  ],
  ['is not to blame for a failure at the old revision', [{ report: FAILED }], {}, { revision: 2, good: 1 }],
  ['is not to blame for a lost machine', [UPDATING, {}], { machines: { 0: lostFor(1) } }, { revision: 2, good: 1 }],
  [
    'is paused where the blueprint says so',
    [BROKE],
    { revisions: [ONE, restarting({ rollout: { 'on-failure': 'pause' } })] },
    { revision: 2, good: 1, paused: 'failure', failure: why('the rollout is paused:') },
  ],
  [
    'is paused once a migration has begun',
    [BROKE],
    { applications: { web: { migrated: true } } },
    { revision: 2, good: 1, paused: 'failure', failure: why('the rollout is paused, since a migration has begun') },
  ],
  [
    'is rolled back past a migration where the blueprint says so',
    [BROKE],
    {
      revisions: [ONE, restarting({ rollout: { 'on-failure': 'rollback' } })],
      applications: { web: { migrated: true } },
    },
    { revision: 1, good: 1, failure: why('rolled back') },
  ],
])('a revision %s', async ([, units, rest, expected]) => {
  expect(outcomeOf(await step(units, { operations: [{}], ...rest }))).toEqual(expected);
});

test('an application is not good before the others that the same revision changes', async () => {
  const both = (env) => ({ applications: { web: server({ env }), api: server({ env }) } });
  const state = await stateOf({
    revisions: [both({}), both({ A: '1' })],
    units: { 'web/0': { revision: 2 }, 'api/0': {} },
  });
  expect(after(state, advanceRollouts).get('applications', 'web').good).toBe(1);
});

test.for([
  ['waits for it', {}, 1],
  ['goes on once it has rolled out', { revision: 2 }, 2],
])('an application that comes after another %s', async ([, api, cleared]) => {
  const both = (env) => ({ applications: { api: server({ env }), web: server({ env, rollout: { after: ['api'] } }) } });
  const state = await stateOf({
    revisions: [both({}), both({ A: '1' })],
    applications: { web: { cleared: 1 } },
    units: { 'web/0': {}, 'api/0': api },
  });
  const tx = after(state, advanceRollouts);
  expect([tx.get('applications', 'web').cleared, ...lifecycles(tx)]).toEqual([cleared, 'steady@1']);
});

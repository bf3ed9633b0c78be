import { expect, test } from 'vitest';
import { concludeRollout } from '../../src/controller/rollouts/evaluate.ts';
import { advanceRollouts } from '../../src/controller/rollouts/rule.ts';
import { noteCrash, noteRestart } from '../../src/controller/transitions/rollout/evidence.ts';
import { after, draining, FAILED, lostFor, NOW, STOPPED, server, stateOf } from './support.ts';

const shop = (web, others) => ({ applications: { web: server({ units: 2, ...web }), other: server(), ...others } });
const two = (web, others) => ({ revisions: [shop(), shop({ env: { VERSION: '2' }, ...web }, others)] });

const watched = (watch) => ({ revision: 2, watch: { starts: 0, ...watch }, report: { starts: 1 } });
const WATCHED = watched({ deadline: NOW + 1 });
const STABLE = watched({ deadline: NOW, result: 'stable' });
const UPDATING = { revision: 2, batchStep: 'updating', ...draining(true) };
const BROKE = { ...UPDATING, report: FAILED };
const STOPPED_AT_TWO = { ...STOPPED, revision: 2 };
const CRASH = { crash: { unit: 'web/0', message: 'it exited' } };
const CANARY = { applications: { web: { from: 1, canary: 1 } } };
const HELD = { ...CANARY, state: 'canary', operation: undefined, message: 'held' };
const SECOND_LOST = { machines: { 1: lostFor(1) } };

function stateWith([first, second], { units, ...rest }) {
  return stateOf({ ...two(), units: { 'web/0': first, 'web/1': second, 'other/0': {}, ...units }, ...rest });
}

/** The rollout's state, the revision that is wanted, the last good one, and the failure that its operation is given. */
async function outcome(units, rest) {
  const tx = after(await stateWith(units, rest), (state, tx) => {
    advanceRollouts(state, tx);
    concludeRollout(state, tx);
  });
  const { rollout, revision, goodRevisions } = tx.get('deployments', 'shop');
  const summary = `${rollout?.state ?? 'ended'} at ${revision}, good ${goodRevisions.at(-1)}`;
  return [summary, tx.get('operations', 'op0')?.failure].filter(Boolean).join(': ');
}

const BACK = 'rolling-back at 1, good 1';

test.for([
  ['ends well once every unit has stayed ready', [STABLE, STABLE], {}, 'ended at 2, good 2'],
  ['waits for the last unit to stay ready', [STABLE, WATCHED], {}, 'running at 2, good 1'],
  ['waits for a unit that is behind', [STABLE, {}], {}, 'running at 2, good 1'],
  ['leaves a stopped unit to catch up', [STABLE, STOPPED_AT_TWO], {}, 'ended at 2, good 2'],
  ['leaves a lost unit to catch up', [STABLE, {}], SECOND_LOST, 'ended at 2, good 2'],
  ['is not good if every unit is stopped', [STOPPED_AT_TWO, STOPPED_AT_TWO], {}, 'ended at 2, good 1'],
  [
    'is good once stopped units have started and stayed ready',
    [STABLE, STABLE],
    { rollout: null },
    'ended at 2, good 2',
  ],
  ['and not before', [STABLE, WATCHED], { rollout: null }, 'ended at 2, good 1'],
  [
    'does not go back long after it has ended',
    [{ ...STABLE, report: FAILED }, STABLE],
    { rollout: null },
    'ended at 2, good 1',
  ],
  [
    'is not good if only a new unit has failed',
    [{}, {}],
    { revisions: [shop(), shop()], units: { 'web/2': { hasRun: undefined, report: FAILED } } },
    'ended at 2, good 1',
  ],

  ['goes back when a unit fails', [BROKE, {}], {}, `${BACK}: unit web/0: it exited`],
  [
    'goes back when a service crashes',
    [STABLE, WATCHED],
    { rollout: CRASH },
    `${BACK}: unit web/0: its service crashed: it exited`,
  ],
  ['goes back when it is stuck', [{}, {}], SECOND_LOST, `${BACK}: unit web/1: machine 1 is lost: no route`],
  [
    'goes back when a unit is lost as it takes the revision',
    [STABLE, WATCHED],
    SECOND_LOST,
    expect.stringMatching(`^${BACK}: unit web/1: machine 1 is lost`),
  ],
  [
    'goes back when it reaches no unit',
    [{}, {}],
    { machines: { 0: lostFor(1), 1: lostFor(1) } },
    expect.stringMatching(`^${BACK}: unit web/0: machine 0 is lost`),
  ],
  [
    'goes back when it breaks another application',
    [STABLE, STABLE],
    { units: { 'other/0': { report: FAILED } } },
    `${BACK}: unit other/0: it exited`,
  ],
  [
    'but not for one that was failing before',
    [STABLE, STABLE],
    { units: { 'other/0': { report: FAILED } }, rollout: { failingBefore: ['other/0'] } },
    'ended at 2, good 2',
  ],
  ['nor for one that is lost', [STABLE, STABLE], { machines: { 2: lostFor(1) } }, 'ended at 2, good 2'],
  [
    'nor for a removal that fails',
    [STABLE, STABLE],
    { units: { 'web/2': { removing: true, lastError: 'busy' } } },
    'ended at 2, good 2',
  ],
  ['is not to blame for a failure at the old revision', [{ report: FAILED }, {}], {}, 'running at 2, good 1'],
  [
    'neither ends nor goes back while a person has paused',
    [BROKE, {}],
    { deployment: { paused: true } },
    'running at 2, good 1',
  ],
  [
    'that is going back ends, even if it fails',
    [{ report: FAILED }, {}],
    {
      applications: { web: { revision: 1, preconditionsMet: 1 } },
      deployment: { revision: 1 },
      rollout: { state: 'rolling-back', applications: { web: { from: 1 } } },
    },
    'ended at 1, good 1',
  ],

  [
    'pauses where the blueprint says so',
    [BROKE, {}],
    two({ rollout: { 'on-failure': 'pause' } }),
    expect.stringMatching(/^failed at 2, good 1: unit web.0: it exited; the rollout is paused:/),
  ],
  [
    'pauses once a migration has begun',
    [BROKE, {}],
    { applications: { web: { migrated: true } } },
    expect.stringMatching(/^failed at 2, .* paused, since a migration has begun/),
  ],
  [
    'goes back past a migration where the blueprint says so',
    [BROKE, {}],
    { ...two({ rollout: { 'on-failure': 'rollback' } }), applications: { web: { migrated: true } } },
    expect.stringMatching(`^${BACK}`),
  ],

  ['holds once its canaries have stayed ready', [STABLE, {}], { rollout: CANARY }, 'canary at 2, good 1'],
  ['and not before that', [WATCHED, {}], { rollout: CANARY }, 'running at 2, good 1'],
  [
    'holds although every unit is a canary',
    [STABLE, STABLE],
    { rollout: { applications: { web: { from: 1, canary: 5 } } } },
    'canary at 2, good 1',
  ],
  ['goes back when a canary that it holds crashes', [STABLE, {}], { rollout: { ...HELD, ...CRASH } }, BACK],
])('a rollout %s', async ([, units, rest, expected]) => {
  expect(await outcome(units, rest)).toEqual(expected);
});

test('going back is an operation, with its reason', async () => {
  const tx = after(await stateWith([BROKE, {}], {}), advanceRollouts);
  const operation = tx.get('operations', tx.get('deployments', 'shop').rollout.operation);
  expect(operation).toMatchObject({
    kind: 'rollback',
    summary: 'roll back to revision 1, since unit web/0: it exited',
  });
});

test('an application is not good before the others that the same revision changes', async () => {
  const state = await stateWith([STABLE, STABLE], two({}, { other: server({ env: { A: '1' } }) }));
  expect(after(state, advanceRollouts).get('applications', 'web').good).toBe(1);
});

test.for([
  ['at the new revision counts', 'web/0', 2, {}, true],
  ['of a canary that is held counts', 'web/0', 2, { rollout: HELD }, true],
  ['of what the rollout is replacing does not', 'web/0', 1, {}, false],
  ['in another application does not', 'other/0', 1, {}, false],
  ['while a person has paused does not', 'web/0', 2, { deployment: { paused: true } }, false],
  ['in a first deploy does not', 'web/0', 2, { rollout: { applications: { web: {} } } }, false],
])('a crash %s', async ([, unit, revision, rest, counts]) => {
  const tx = after(await stateWith([WATCHED, {}], rest), (_, tx) =>
    noteCrash(tx, unit, { revision, task: { message: 'x' } }),
  );
  expect(tx.get('deployments', 'shop').rollout.crash?.unit).toBe(counts ? unit : undefined);
});

test.for([
  ['got there', [{}, {}], {}, 'rolled back to revision 1'],
  [
    'did not',
    [STABLE, {}],
    { machines: { 1: lostFor(1) } },
    expect.stringMatching(/^the rollback to revision 1 is unfinished.*web.1.* is lost/),
  ],
])('a failed deploy is told that its rollback %s', async ([, units, rest, expected]) => {
  const state = await stateWith(units, {
    applications: { web: { revision: 1, preconditionsMet: 1 } },
    deployment: { revision: 1 },
    rollout: { state: 'rolling-back', operation: 'op1', applications: { web: { from: 1 } } },
    operations: [{ failure: 'why' }, { kind: 'rollback' }],
    ...rest,
  });
  expect(after(state, concludeRollout).get('operations', 'op0').failure.replace('why; ', '')).toEqual(expected);
});

test.for([
  ['during a rollout is watched, and its crash counts', {}, true],
  ['that was failing before is not', { rollout: { failingBefore: ['other/0'] } }, false],
  ['between rollouts is not', { rollout: null }, false],
])("another application's unit that restarts %s", async ([, rest, counts]) => {
  const tx = after(await stateWith([WATCHED, {}], rest), (_, tx) => {
    noteRestart(tx, tx.get('units', 'other/0'));
    noteCrash(tx, 'other/0', { revision: 1, task: { message: 'x' } });
  });
  const { rollout } = tx.get('deployments', 'shop');
  expect([tx.get('units', 'other/0').watch !== undefined, rollout?.crash !== undefined]).toEqual([counts, counts]);
});

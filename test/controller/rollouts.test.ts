import { expect, test } from 'vitest';
import { nextWatchAction } from '../../src/controller/agents/watch.ts';
import { advanceRollouts } from '../../src/controller/rollouts/rule.ts';
import { observeUnit } from '../../src/controller/transitions/unit.ts';
import { after, draining, FAILED, lifecycles, lostFor, NOW, STOPPED, server, stateOf } from './support.ts';

const web = (rest) => ({ applications: { web: server({ units: 3, ...rest }) } });
const ONE = web();
const restarting = (rest) => web({ env: { VERSION: '2' }, ...rest });
const TWO = restarting();
const QUIET = web({ resources: [{ file: 'note', content: 'new' }] });

const UPDATING = { revision: 2, batchStep: 'updating', ...draining(true) };
const watched = (watch, report) => ({ revision: 2, watch: { starts: 0, ...watch }, report: { starts: 1, ...report } });
const WATCHED = watched({ deadline: NOW + 1 });
const STABLE = watched({ deadline: NOW, result: 'stable' });
const UNDISTURBED = watched({ result: 'not-needed' }, { starts: 0 });
const BY_TWO = { revisions: [ONE, restarting({ rollout: { batch: 2 } })] };
const QUIET_BY_TWO = {
  revisions: [ONE, web({ resources: [{ file: 'note', content: 'new' }], rollout: { batch: 2 } })],
};
const canaries = (canary, rest = BY_TWO) => ({ ...rest, rollout: { applications: { web: { from: 1, canary } } } });
const unitsOf = (units) => Object.fromEntries(units.map((unit, slot) => [`web/${slot}`, unit]));
const step = async (units, rest) =>
  after(await stateOf({ revisions: [ONE, TWO], units: unitsOf(units), ...rest }), advanceRollouts);

test.for([
  ['the first slot drains', [{}, {}, {}], {}, 'draining-to-update@1 steady@1 steady@1'],
  [
    'a batch drains together',
    [{}, {}, {}],
    { revisions: [ONE, restarting({ rollout: { batch: 2, 'stable-for': 0 } })] },
    'draining-to-update@1 draining-to-update@1 steady@1',
  ],
  ['a change that restarts nothing needs no drain', [{}, {}], { revisions: [ONE, QUIET] }, 'updating@2 steady@1'],
  ['a drain is waited for', [{ batchStep: 'draining', ...draining() }, {}], {}, 'draining-to-update@1 steady@1'],
  ['a drained unit gets its revision', [{ batchStep: 'draining', ...draining(true) }, {}], {}, 'updating@2 steady@1'],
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
  ['the next slot follows', [STABLE, {}, {}], {}, 'steady@2 draining-to-update@1 steady@1'],
  ['a unit that is down goes first, and alone', [{}, { report: FAILED }], {}, 'steady@1 updating@2'],
  [
    'no ready unit is taken down while a machine is lost',
    [{}, {}],
    { machines: { 1: lostFor(1) } },
    'steady@1 steady@1',
  ],
  ['a unit that has never started moves at once', [{ revision: 2 }, { report: null }], {}, 'steady@2 steady@2'],
  ['a stopped unit keeps its revision during the rollout', [STOPPED], {}, 'stopped@1'],
  ['and gets the new one afterwards', [STOPPED], { rollout: null }, 'stopped@2'],
  [
    'a failed revision reaches no unit that starts later',
    [{ revision: 2 }, { report: null }],
    { rollout: { state: 'failed', message: 'why' } },
    'steady@2 steady@1',
  ],
  ['a unit that has moved on since the backup stays', [{ newerThanStore: { until: 2 } }], {}, 'steady@1'],
  ['unless it runs what is wanted', [{ newerThanStore: { until: 2 }, report: { revision: 2 } }], {}, 'updating@2'],
  ['nothing moves while paused', [{}, {}], { deployment: { paused: true } }, 'steady@1 steady@1'],
  [
    'a restart goes ahead while paused, at the old revision',
    [{ batchStep: 'draining', restartsAsked: 1, ...draining(true) }],
    { deployment: { paused: true } },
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
  ['the first unit to restart goes alone', [{}, {}, {}], BY_TWO, 'draining-to-update@1 steady@1 steady@1'],
  ['the next waits until it has stayed ready', [WATCHED, {}, {}], BY_TWO, 'steady@2 steady@1 steady@1'],
  ['then whole batches follow', [STABLE, {}, {}], BY_TWO, 'steady@2 draining-to-update@1 draining-to-update@1'],
  ['and those wait for nobody', [STABLE, WATCHED, {}], {}, 'steady@2 steady@2 draining-to-update@1'],
  ['a unit that may reload goes alone too', [{}, {}, {}], QUIET_BY_TWO, 'updating@2 steady@1 steady@1'],
  [
    'units with no service go together',
    [{}, {}],
    { revisions: ['a', 'b'].map((A) => ({ applications: { web: { env: { A }, rollout: { batch: 2 } } } })) },
    'updating@2 updating@2',
  ],
  ['a unit that did reload holds up the next', [WATCHED, {}, {}], QUIET_BY_TWO, 'steady@2 steady@1 steady@1'],
  ['one that did not holds up none', [UNDISTURBED, {}, {}], QUIET_BY_TWO, 'steady@2 updating@2 updating@2'],
  [
    'new endpoints reach a unit that waits',
    [WATCHED, { report: { restartKey: 'old', digest: 'old' } }],
    {},
    'steady@2 updating@1',
  ],
  [
    'a rollback waits for no unit to stay ready',
    [{ revision: 2 }, { revision: 2 }],
    { revisions: [web({ rollout: { batch: 2 } }), TWO], applications: { web: { revision: 1, preconditionsMet: 1 } } },
    'draining-to-update@2 draining-to-update@2',
  ],
  ['a batch is cut down to the canaries', [STABLE, {}, {}], canaries(2), 'steady@2 draining-to-update@1 steady@1'],
  [
    'a canary that is draining counts',
    [STABLE, { batchStep: 'draining', ...draining() }, {}],
    canaries(2),
    'steady@2 draining-to-update@1 steady@1',
  ],
  [
    'a new unit of a revision that was overtaken waits at the one from before',
    [{ revision: 3 }, { revision: 2, report: null }],
    canaries(1, { revisions: [ONE, TWO, web({ env: { VERSION: '3' } })] }),
    'steady@3 steady@1',
  ],
  ['no unit follows the canaries', [STABLE, {}], canaries(1), 'steady@2 steady@1'],
  [
    'not even one that is down, new or stopped',
    [STABLE, { report: FAILED }, { report: null }, STOPPED],
    canaries(1),
    'steady@2 steady@1 steady@1 stopped@1',
  ],
  ['a stopped unit does not use up the batch', [{}, {}, STOPPED], {}, 'draining-to-update@1 steady@1 stopped@1'],
  ['the last ready unit stays while another is stopped', [{}, STOPPED], {}, 'steady@1 stopped@1'],
  ['and while another is lost', [{}, {}], { ...BY_TWO, machines: { 1: lostFor(1) } }, 'steady@1 steady@1'],
  [
    'a batch leaves one up while another is stopped',
    [{ ...STABLE, ...STOPPED }, {}, {}],
    BY_TWO,
    'stopped@2 draining-to-update@1 steady@1',
  ],
  [
    'the last ready unit takes a change that restarts nothing',
    [{}, STOPPED],
    { revisions: [ONE, QUIET] },
    'updating@2 stopped@1',
  ],
  ['the only unit restarts', [{}], {}, 'draining-to-update@1'],
])('%s', async ([, units, rest, expected]) => {
  expect(lifecycles(await step(units, rest)).join(' ')).toBe(expected);
});

test('a unit is out of service from its drain until it is ready again', async () => {
  expect((await step([{}])).get('units', 'web/0').inService).toBe(false);
  expect((await step([UPDATING])).get('units', 'web/0')).toMatchObject({ inService: true, drain: undefined });
});

test('a unit whose restart has failed its check goes back in service', async () => {
  const unharmed = { batchStep: 'updating', ...draining(true), report: { ...FAILED, serving: true } };
  expect((await step([unharmed], { revisions: [ONE] })).get('units', 'web/0')).toMatchObject({ inService: true });
});

test.for([
  ['that restarted must stay ready for stable-for', { starts: 1 }, {}, { deadline: NOW + 10_000 }],
  ['that did not restart need not', { starts: 0 }, {}, { result: 'not-needed' }],
  [
    'need not at a revision that is good',
    { starts: 1 },
    { applications: { web: { good: 2 } } },
    { result: 'not-needed' },
  ],
  ['has no deadline before it is ready', { starts: 1, busy: true }, {}, {}],
])('a unit %s', async ([, report, rest, expected]) => {
  const tx = await step([{ ...UPDATING, ...watched({}, report) }], rest);
  expect(tx.get('units', 'web/0').watch).toEqual({ starts: 0, ...expected });
});

test.for([
  ['waits for its deadline', NOW, {}, { kind: 'wait', until: NOW + 1 }],
  ['then asks the agent', NOW + 1, {}, { kind: 'confirm', deadline: NOW + 1 }],
  ['waits for the agent, and not for its deadline, while that is away', NOW, { disconnected: ['0'] }, undefined],
  ['does not end while the agent is away', NOW + 1, { disconnected: ['0'] }, undefined],
])('a watch %s', async ([, now, rest, expected]) => {
  const state = await stateOf({ revisions: [ONE, TWO], units: unitsOf([WATCHED]), ...rest });
  expect(nextWatchAction(state, 'web/0', now)).toEqual(expected);
});

test.for([
  ['goes on through a report that is ready', {}, NOW + 1],
  ['begins again after one that is not', { state: 'starting' }, undefined],
  ['begins again after a death, however short', { restarts: 1 }, undefined],
])('a watch %s', async ([, report, deadline]) => {
  const state = await stateOf({ revisions: [ONE, TWO], units: unitsOf([WATCHED]) });
  const unit = state.get('units', 'web/0');
  const tx = after(state, (_, tx) => observeUnit(tx, unit, { report: { ...unit.report, ...report } }));
  expect(tx.get('units', 'web/0').watch.deadline).toBe(deadline);
});

test('a unit that missed a rollout catches up in an operation of its own', async () => {
  const tx = await step([{ revision: 2 }, {}], { rollout: null, applications: { web: { good: 2 } } });
  expect(lifecycles(tx)).toEqual(['steady@2', 'draining-to-update@1']);
  expect(tx.all('operations')).toMatchObject([{ kind: 'catch-up', summary: 'bring web/1 to revision 2' }]);
});

test.for([
  ['waits for it', {}, 1],
  ['goes on once it has rolled out', { revision: 2 }, 2],
])('an application that comes after another %s', async ([, api, preconditionsMet]) => {
  const both = (env) => ({ applications: { api: server({ env }), web: server({ env, rollout: { after: ['api'] } }) } });
  const state = await stateOf({
    revisions: [both({}), both({ A: '1' })],
    applications: { web: { preconditionsMet: 1 } },
    units: { 'web/0': {}, 'api/0': api },
  });
  const tx = after(state, advanceRollouts);
  expect([tx.get('applications', 'web').preconditionsMet, ...lifecycles(tx)]).toEqual([preconditionsMet, 'steady@1']);
});

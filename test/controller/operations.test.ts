import { expect, test } from 'vitest';
import { operationsRule } from '../../src/controller/operations/rule.ts';
import { after, FAILED, lostFor, server, stateOf } from './support.ts';

const shop = (env) => ({
  applications: { web: server({ units: 2, env }), lb: { needs: { web: 'optional' } }, other: server() },
  relations: [['lb:web', 'web']],
});
const BUSY = { report: { busy: true } };
const restart = { kind: 'restart', scope: { units: ['web/0'], machines: [] } };
const behind = { revisions: [shop(), shop({ A: '1' })] };
const OTHER_FAILED = { 'other/0': { report: FAILED } };

test.for([
  ['a deploy ends once all is ready', {}, {}, {}, 'done'],
  ['a deploy waits for any busy unit', {}, { 'other/0': BUSY }, {}, 'running'],
  ['a deploy fails with a failed unit', {}, { 'web/1': { report: FAILED } }, {}, 'failed: unit web/1: it exited'],
  ['a failure waits for what is still busy', {}, { 'web/0': BUSY, 'web/1': { report: FAILED } }, {}, 'running'],
  [
    'a deploy fails with a unit that is left waiting',
    {},
    { 'web/0': { report: { state: 'waiting', message: 'needs a licence' } } },
    {},
    'failed: unit web/0: needs a licence',
  ],
  [
    'a deploy says why no batch starts',
    {},
    { 'web/1': { stopped: true, revision: 2, report: { stopped: true, state: 'stopped' } } },
    { ...behind, rollout: null },
    'failed: unit web/0: waiting for its batch, which does not start while web/1 is stopped',
  ],
  ['a deploy that a person has paused waits', {}, {}, { ...behind, deployment: { paused: true } }, 'running'],
  [
    'a deploy lasts as long as its rollout',
    {},
    { 'web/0': { revision: 2 }, 'web/1': { revision: 2 } },
    behind,
    'running',
  ],
  [
    'a deploy ends well when it holds for canaries',
    {},
    { 'web/0': { revision: 2 } },
    { ...behind, rollout: { state: 'canary', operation: undefined, message: 'held' } },
    'done: held',
  ],
  ['a deploy does not fail with what is excused', { excused: ['unit other/0'] }, OTHER_FAILED, {}, 'done'],
  ['a deploy that was rolled back fails once all is ready', { failure: 'rolled back' }, {}, {}, 'failed: rolled back'],
  [
    'a deploy ignores what could not be removed earlier',
    {},
    { 'web/0': { removing: true } },
    { machines: { 0: { releasing: true, ...lostFor(1) } } },
    'done',
  ],
  [
    'a destroy does not',
    { kind: 'destroy' },
    { 'web/0': { removing: true } },
    { machines: { 0: { releasing: true, ...lostFor(1) } } },
    expect.stringMatching(/^failed: machine 0: no route; unit web\/0: .*--force$/),
  ],
  ['a restart waits for its consumers', restart, { 'lb/0': BUSY }, {}, 'running'],
  ['a restart does not wait for others', restart, { 'other/0': BUSY }, {}, 'done'],
  ["a restart does not take on a consumer's old failure", restart, { 'lb/0': { report: FAILED } }, {}, 'done'],
  [
    'a job that outlived its controller fails',
    { kind: 'exec', scope: undefined },
    {},
    {},
    'failed: the controller stopped while it ran, so its outcome is unknown',
  ],
])('%s', async ([, operation, units, rest, expected]) => {
  const all = { 'web/0': {}, 'web/1': {}, 'lb/0': {}, 'other/0': {}, ...units };
  const live = await stateOf({ revisions: [shop()], units: all, operations: [operation], ...rest });
  const rule = operationsRule(live, () => false);
  const { state, message } = after(live, rule).get('operations', 'op0');
  expect([state, message].filter(Boolean).join(': ')).toEqual(expected);
});

test('an operation does not end in a step in which another rule has written', async () => {
  const live = await stateOf({ revisions: [shop()], units: { 'web/0': {} }, operations: [{}] });
  const tx = after(live, (state, tx) => {
    tx.patch('applications', 'web', { scaledTo: 1 });
    operationsRule(live, () => false)(state, tx);
  });
  expect(tx.get('operations', 'op0').state).toBe('running');
});

test('a restart that could not begin does not happen later', async () => {
  const units = { 'web/0': { restartsAsked: 1 }, 'web/1': {} };
  const live = await stateOf({ revisions: [shop()], units, machines: { 1: lostFor(1) }, operations: [restart] });
  const tx = after(
    live,
    operationsRule(live, () => false),
  );
  expect([tx.get('operations', 'op0').state, tx.get('units', 'web/0').restartsAsked]).toEqual(['failed', 0]);
});

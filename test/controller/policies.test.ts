import { expect, test } from 'vitest';
import { nextHealingAction } from '../../src/controller/policies/healing.ts';
import { nextDeregistration } from '../../src/controller/policies/lost-endpoints.ts';
import { decideCount, decideScaling, nextScalingAction } from '../../src/controller/policies/scaling.ts';
import { FAILED, lostFor, MINUTE, NOW, server, stateOf } from './support.ts';

const three = (first = {}) => ({ 'web/0': first, 'web/1': {}, 'web/2': {} });
const healing = (rest) => ({ applications: { web: server({ units: 3, heal: { after: '5m' }, ...rest }) } });
const unhealthy = (minutes) => ({ unhealthySince: NOW - minutes * MINUTE });
const failed = (minutes) => ({ report: FAILED, ...unhealthy(minutes) });
const lost = (...ids) => ({ machines: Object.fromEntries(ids.map((id) => [id, lostFor(MINUTE)])) });
const clocks = (start, stop) => ({ kind: 'set-clocks', start, stop });
const replace = (units, machines) => ({ kind: 'replace', unit: 'web/0', edit: { kind: 'replace', units, machines } });
const PROTECTED = { applications: { web: { protected: true } } };
const PAUSED = { deployment: { paused: true } };

test.for([
  ['is ready', {}, {}, undefined],
  ['has just failed', { report: FAILED }, {}, clocks(['web/0'], [])],
  ['has failed for a minute', failed(1), {}, { kind: 'wait', until: NOW + 4 * MINUTE }],
  ['has failed for long enough', failed(5), {}, replace(['web/0'], [])],
  ['is in the middle of a retry', { ...unhealthy(9), report: { state: 'starting', busy: true } }, {}, undefined],
  ['has recovered', unhealthy(9), {}, clocks([], ['web/0'])],
  ['was stopped', { ...failed(9), stopped: true }, {}, clocks([], ['web/0'])],
  ['is protected', failed(9), PROTECTED, undefined],
  ['has failed, with no policy', failed(9), { revisions: [healing({ heal: undefined })] }, undefined],
  ['has failed during a rollout', failed(9), { revisions: [healing(), healing({ env: { A: '1' } })] }, undefined],
  ['has failed while paused', failed(9), PAUSED, undefined],
  ['has failed during an operation', failed(9), { operations: [{}] }, undefined],
  ['has been lost for long enough', unhealthy(5), lost(0), replace([], ['0'])],
  ['is lost and protected', unhealthy(9), { ...lost(0), ...PROTECTED }, undefined],
  ['is lost with its host', { ...unhealthy(9), machine: '0/lxd/0' }, lost(0, '0/lxd/0'), replace([], ['0'])],
  ['is lost with most others', unhealthy(9), lost(0, 1), clocks([], ['web/0'])],
  ['is lost with most others, and has no clock', {}, lost(0, 1), undefined],
  ['is lost, now that the others are back', {}, lost(0), clocks(['web/0'], [])],
  ['is lost while paused', unhealthy(9), { ...lost(0), ...PAUSED }, undefined],
  [
    'has failed after five replacements in the hour',
    failed(9),
    { deployment: { healedAt: [50, 40, 30, 20, 10].map((minutes) => NOW - minutes * MINUTE) } },
    { kind: 'wait', until: NOW + 10 * MINUTE },
  ],
])('healing, for a unit that %s', async ([, unit, rest, expected]) => {
  const state = await stateOf({ revisions: [healing()], units: three(unit), ...rest });
  expect(nextHealingAction(state, 'shop', NOW)).toEqual(expected);
});

test.for([
  ['one machine for 4 minutes', { 0: 4 }, [], { kind: 'wait', until: NOW + MINUTE }],
  ['one machine for 5 minutes', { 0: 5 }, [], { kind: 'deregister', units: ['web/0'] }],
  ['most machines for an hour', { 0: 60, 1: 60 }, [], undefined],
  ['one machine, while another has not been tried', { 0: 6 }, ['2'], undefined],
])('endpoints, after the loss of %s', async ([, minutes, uncontacted, expected]) => {
  const machines = Object.fromEntries(Object.entries(minutes).map(([id, count]) => [id, lostFor(count * MINUTE)]));
  const state = await stateOf({ revisions: [healing()], units: three(), machines, uncontacted });
  expect(nextDeregistration(state, 'shop', NOW)).toEqual(expected);
});

const SCALE = { min: 2, max: 4, metric: 'load', above: 10, below: 2 };
const scaling = (env) => ({
  applications: {
    web: server({
      units: 3,
      env,
      metrics: { load: { command: 'load', every: '2s' } },
      scale: { ...SCALE, cooldown: '1m' },
    }),
  },
});

test.for([
  ['at rest', {}, 'sample'],
  ['in its cool-down', { applications: { web: { scaledAt: NOW - 1 } } }, 'wait'],
  ['after its cool-down', { applications: { web: { scaledAt: NOW - MINUTE } } }, 'sample'],
  ['during a rollout', { revisions: [scaling(), scaling({ A: '1' })] }, undefined],
  ['during an operation', { operations: [{}] }, undefined],
  ['while paused', PAUSED, undefined],
  ['before every agent has been tried', { uncontacted: ['1'] }, undefined],
])('scaling, %s', async ([, rest, expected]) => {
  const state = await stateOf({ revisions: [scaling()], units: three(), ...rest });
  expect(nextScalingAction(state, 'web', NOW)?.kind).toBe(expected);
});

test.for([
  ['removes one', {}, {}, 2],
  ['keeps a protected unit', {}, PROTECTED, undefined],
  ['waits while a unit is stopped', { stopped: true }, {}, undefined],
  ['waits while a unit is down', { report: FAILED }, {}, undefined],
])('with no load, scaling %s', async ([, unit, rest, expected]) => {
  const state = await stateOf({ revisions: [scaling()], units: three(unit), ...rest });
  const metrics = Object.fromEntries(Object.keys(three()).map((name) => [name, { load: 0 }]));
  expect(decideScaling(state, 'web', SCALE, metrics)?.count).toBe(expected);
});

test.for([
  { count: 2, values: [30, 0], to: 3 },
  { count: 2, values: [30, undefined] },
  { count: 3, values: [0, 0, undefined] },
  { count: 3, values: [0, 0] },
  { count: 2, values: [] },
  { count: 2, values: [0, 0] },
  { count: 4, values: [99, 99, 99, 99] },
  { count: 1, values: [], to: 2 },
  { count: 6, values: [], to: 4 },
])('$count units that read $values scale to $to', ({ count, values, to }) => {
  expect(decideCount(SCALE, count, values)?.count).toBe(to);
});

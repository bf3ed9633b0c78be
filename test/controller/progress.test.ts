import { expect, test } from 'vitest';
import { deploymentState } from '../../src/controller/views/status.ts';
import { draining, FAILED, lostFor, NOW, progressOf, server, stateOf } from './support.ts';

const ONE = { applications: { web: server() } };
const TWO = { applications: { web: server({ env: { VERSION: '2' } }) } };
const BROKEN = { applications: { web: server({ env: { A: '{{ peers[7].name }}' } }) } };
const NEEDY = {
  applications: { db: server(), web: server({ needs: { db: 'required' } }) },
  relations: [['web:db', 'db']],
};
const UNCREATED = { instance: undefined, agent: undefined };
const STOPPED = { stopped: true, state: 'stopped', serving: false };

test.for([
  ['is ready', {}, {}, 'ready, done'],
  ['has no machine yet', { report: null }, { machines: { 0: UNCREATED } }, 'pending, blocked, waiting for machine 0'],
  ['has not reported yet', { report: null }, {}, 'pending, busy'],
  [
    'was stopped before it had a machine',
    { report: null, stopped: true },
    { machines: { 0: UNCREATED } },
    'stopped, done',
  ],
  [
    'lacks a required need',
    { report: null },
    { revisions: [NEEDY] },
    'waiting, blocked, waiting for a ready unit of db',
  ],
  ['is converging', { report: { busy: true, state: 'installing' } }, {}, 'installing, busy'],
  ['has failed', { report: FAILED }, {}, 'failed, failed, it exited'],
  ['has failed and is being retried', { report: { ...FAILED, digest: 'old' } }, {}, 'pending, busy'],
  ['was refused by its agent', { lastError: 'no space' }, {}, 'failed, failed, no space'],
  ['has a new assignment on its way', { report: { digest: 'old', message: 'fine' } }, {}, 'ready, busy, fine'],
  ['is on a machine that is reconnecting', {}, { disconnected: ['0'] }, 'ready, busy'],
  ['is on a lost machine', {}, { machines: { 0: lostFor(1) } }, 'lost, failed, machine 0 is lost: no route'],
  [
    'is on a lost machine that a new operation tries again',
    {},
    { machines: { 0: lostFor(1) }, operations: [{ startedAt: NOW + 1 }] },
    'lost, busy, machine 0 is lost: no route',
  ],
  ['is behind its application', {}, { revisions: [ONE, TWO] }, 'ready, blocked, waiting for its batch'],
  ['is to be restarted', { restartsAsked: 1 }, {}, 'ready, blocked, waiting for its batch'],
  [
    'has a spec that is held back',
    { report: { digest: 'old', restartKey: 'old' } },
    {},
    'ready, blocked, waiting for its batch',
  ],
  ['is draining for an update', { batchStep: 'draining', ...draining() }, {}, 'stopping, busy, draining'],
  ['is draining for a stop', { stopped: true, ...draining() }, {}, 'stopping, busy, draining'],
  ['has stopped', { stopped: true, ...draining(true), report: STOPPED }, {}, 'stopped, done'],
  ['is draining for its removal', { removing: true, ...draining() }, {}, 'removing, busy, draining'],
  ['is being removed', { removing: true }, {}, 'removing, busy'],
  ['cannot be removed', { removing: true, lastError: 'a mount' }, {}, 'removing, failed, a mount'],
  [
    'is being removed from a lost machine',
    { removing: true },
    { machines: { 0: lostFor(1) } },
    'removing, failed, machine 0 is lost: no route',
  ],
  [
    'is newer than the backup',
    { newerThanStore: true },
    {},
    'ready, blocked, it runs a revision that is newer than the backup; deploy again',
  ],
  [
    'has a template that cannot be filled in',
    { revision: 2, report: { revision: 1 } },
    { revisions: [ONE, BROKEN] },
    expect.stringMatching(/^failed, failed, .*peers/),
  ],
])('the progress of a unit that %s', async ([, unit, rest, expected]) => {
  const state = await stateOf({ revisions: [ONE], units: { 'web/0': unit }, ...rest });
  expect(progressOf(state.units, 'web/0')).toEqual(expected);
});

const transient = { lastError: { message: 'throttled', since: NOW, refused: false, transient: true } };
const rejected = { lastError: { message: 'no quota', since: NOW, refused: true } };
const inCloud = (firewall) => ({ createRequest: { account: 'a', sharedToken: 'f', checkpoint: {}, firewall } });
const retrying = { operations: [{ startedAt: NOW + 1 }] };

test.for([
  ['is connected', {}, {}, 'running, done'],
  ['is being created', UNCREATED, {}, 'provisioning, busy'],
  ['has no agent yet', { agent: undefined }, {}, 'starting, busy'],
  ['has a transient error', { ...UNCREATED, ...transient }, {}, 'provisioning, busy, throttled'],
  [
    'was rejected, even if an operation has begun since',
    { ...UNCREATED, ...rejected },
    retrying,
    'failed, failed, no quota',
  ],
  ['is lost', lostFor(1), {}, 'lost, failed, no route'],
  ['was lost before this controller started', lostFor(1), { uncontacted: ['0'] }, 'lost, busy, no route'],
  [
    'was terminated, even if an operation has begun since',
    { ...lostFor(1), terminated: true },
    retrying,
    'lost, failed, no route',
  ],
  ['is being released', { releasing: true }, {}, 'releasing, busy'],
  ['still holds a unit', { releasing: true }, { units: { 'web/0': { removing: true } } }, 'releasing, blocked'],
  ['cannot be released', { releasing: true, ...lostFor(1) }, {}, 'releasing, failed, no route'],
  ['has a port to close', inCloud({ ports: [80] }), {}, 'running, busy'],
  [
    'cannot set its firewall',
    inCloud({ since: 0, failure: { message: 'denied', tried: NOW, transient: false } }),
    {},
    'running, failed, denied',
  ],
])('the progress of a machine that %s', async ([, machine, rest, expected]) => {
  const state = await stateOf({ revisions: [ONE], machines: { 0: machine }, ...rest });
  expect(progressOf(state.machines, '0')).toBe(expected);
});

const stopped = { stopped: true, ...draining(true), report: STOPPED };

test.for([
  ['ready', [{}, {}], {}],
  ['stopped', [stopped, stopped], {}],
  ['degraded', [{}, stopped], {}],
  ['degraded', [{}, { report: FAILED }], {}],
  ['failed', [{}, { report: FAILED }], { deployment: { lastDeployFailed: true } }],
  ['failed', [{ report: FAILED }, { report: FAILED }], {}],
  ['deploying', [{}, {}], { operations: [{}] }],
  ['ready', [{}, {}], { operations: [{ kind: 'exec', scope: undefined }] }],
  ['paused', [{}, {}], { deployment: { paused: true }, operations: [{}] }],
  ['destroying', [{}, {}], { deployment: { destroying: true, paused: true } }],
])('a deployment is %s (case %#)', async ([expected, [first, second], rest]) => {
  const state = await stateOf({ revisions: [ONE], units: { 'web/0': first, 'web/1': second }, ...rest });
  expect(deploymentState(state)).toBe(expected);
});

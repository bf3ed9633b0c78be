import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { nextDrainAction } from '../../src/controller/agents/drain.ts';
import { nextUnitAction } from '../../src/controller/agents/unit-reconciler.ts';
import * as unit from '../../src/controller/transitions/unit.ts';
import { desiredOf } from '../../src/controller/views/unit/assignment.ts';
import { DRIVERS } from '../../src/drivers/control-drivers.ts';
import { Drivers } from '../../src/drivers/driver.ts';
import { after, draining, envOf, FAILED, LOCATION, lifecycles, lostFor, NOW, server, stateOf } from './support.ts';

const ONE = { applications: { web: server(), twin: server(), other: server({ ports: { main: 9000 } }) } };

const STATES = {
  steady: {},
  'draining-to-update': { batchStep: 'draining', ...draining() },
  updating: { batchStep: 'updating', ...draining(true) },
  'draining-to-stop': { stopped: true, ...draining() },
  stopped: { stopped: true, ...draining(true) },
  'draining-to-remove': { removing: true, ...draining() },
  removing: { removing: true, inService: false },
};
const EVENTS = {
  stop: (tx, env) => unit.stopUnit(tx, env, 'web/0'),
  start: (tx) => unit.startUnit(tx, 'web/0'),
  drained: (tx) => unit.finishDrain(tx, 'web/0', NOW + 1000),
  remove: (tx, env) => unit.removeUnits(tx, ['web/0'], { drain: env }),
  destroy: (tx) => unit.removeUnits(tx, ['web/0'], {}),
};

// biome-ignore format: a table
test.for([
  ['steady', 'draining-to-stop', 'steady', 'steady', 'draining-to-remove', 'removing'],
  ['draining-to-update', 'draining-to-stop', 'draining-to-update', 'draining-to-update', 'draining-to-remove', 'removing'],
  ['updating', 'stopped', 'updating', 'updating', 'removing', 'removing'],
  ['draining-to-stop', 'draining-to-stop', 'steady', 'stopped', 'draining-to-remove', 'removing'],
  ['stopped', 'stopped', 'steady', 'stopped', 'removing', 'removing'],
  ['draining-to-remove', 'draining-to-remove', 'draining-to-remove', 'removing', 'draining-to-remove', 'removing'],
  ['removing', 'removing', 'removing', 'removing', 'removing', 'removing'],
])('from %s, the events lead to %s, %s, %s, %s and %s', async ([from, ...expected]) => {
  const state = await stateOf({ revisions: [ONE], units: { 'web/0': STATES[from] } });
  const reached = Object.values(EVENTS).map((event) => lifecycles(after(state, ({ env }, tx) => event(tx, env)))[0]);
  expect(reached).toEqual(expected.map((name) => `${name}@1`));
});

test('a move that the lifecycle does not have is refused', async () => {
  const state = await stateOf({ revisions: [ONE], units: { 'web/0': STATES['draining-to-update'] } });
  expect(() => after(state, (_, tx) => unit.finishUpdate(tx, 'web/0'))).toThrow(
    'cannot go from draining-to-update to steady',
  );
});

test('a unit whose stop is called off while it drains goes straight back into service', async () => {
  const listedAfterStart = async (from) => {
    const state = await stateOf({ revisions: [ONE], units: { 'web/0': STATES[from] } });
    return after(state, (_, tx) => EVENTS.start(tx)).get('units', 'web/0').inService;
  };
  expect([await listedAfterStart('draining-to-stop'), await listedAfterStart('stopped')]).toEqual([true, false]);
});

test('a protected unit is removed only with consent', async () => {
  const state = await stateOf({ revisions: [ONE], applications: { web: { protected: true } }, units: { 'web/0': {} } });
  const remove = (deleteData) => after(state, (_, tx) => unit.removeUnits(tx, ['web/0'], { deleteData }));
  expect(() => remove(false)).toThrow('cannot remove web/0: it is protected');
  expect(lifecycles(remove(true))).toEqual(['removing@1']);
});

test('one module writes the records of units', () => {
  const sources = new URL('../../src/', import.meta.url);
  const writers = readdirSync(sources, { recursive: true })
    .filter((path) => path.endsWith('.ts'))
    .filter((path) => /\.(put|patch|delete)\(\s*'units'/.test(readFileSync(new URL(path, sources), 'utf8')));
  expect(writers).toEqual(['controller/transitions/unit.ts']);
});

const NEW = { report: null, machine: '0' };
const leaving = (fields) => ({ removing: true, machine: '0', ...fields });
const stuck = (report) => leaving({ lastError: 'something is mounted', report });

test.for([
  ['has its assignment', {}, {}, undefined],
  ['is new', NEW, {}, 'send'],
  ['is new, on a machine that is not connected', NEW, { disconnected: ['0'] }, undefined],
  ['has ports to be checked', { ...NEW, portsTentative: true }, {}, 'check-ports'],
  ['has an error that no longer holds', { lastError: 'no space' }, {}, 'clear-error'],
  ['has a spec that would restart it', { report: { restartKey: 'old', digest: 'old' } }, {}, undefined],
  ['is draining for its removal', STATES['draining-to-remove'], {}, undefined],
  ['is to be removed', STATES.removing, {}, 'remove'],
  ['is to be removed from a lost machine', STATES.removing, { machines: { 0: lostFor(1) } }, undefined],
  ['is to be removed from a machine with no agent', leaving(NEW), { machines: { 0: { agent: undefined } } }, 'remove'],
  ['is new, beside one that is being removed', NEW, { others: { 'other/0': leaving() } }, undefined],
  ['is new, beside a failed removal on another port', NEW, { others: { 'other/0': stuck({ pid: 7 }) } }, 'send'],
  ['is new, beside a failed removal whose service has ended', NEW, { others: { 'twin/0': stuck({}) } }, 'send'],
  ['is new, beside a failed removal that holds its port', NEW, { others: { 'twin/0': stuck({ pid: 7 }) } }, undefined],
])('what is done for a unit that %s', async ([, fields, { others, ...rest }, expected]) => {
  const state = await stateOf({ revisions: [ONE], units: { 'web/0': fields, ...others }, ...rest });
  expect(nextUnitAction(state, 'web/0')?.kind).toBe(expected);
});

const list = '{% for unit in needs.web %}{{ unit.name }} {% endfor %}';
const balanced = (need) => ({
  applications: {
    web: server({ units: 2 }),
    lb: { needs: { web: need }, resources: [{ file: 'list', content: list }] },
  },
  relations: [['lb:web', 'web']],
});

test.for([
  ['its consumers have converged', {}, {}, 'await-connections'],
  ['a consumer has not taken the new endpoints', { report: { digest: 'old' } }, {}, 'wait'],
  ['a consumer is converging', { report: { busy: true } }, {}, 'wait'],
  ['the consumer that is behind has failed', { report: { ...FAILED, digest: 'old' } }, {}, 'await-connections'],
  [
    'the consumer that is behind is lost',
    { report: { busy: true } },
    { machines: { 1: lostFor(1) } },
    'await-connections',
  ],
  ['its own machine is reconnecting', {}, { disconnected: ['0'] }, 'wait'],
  ['its own machine is lost', { report: { busy: true } }, { machines: { 0: lostFor(1) } }, 'finish'],
  ['its time is up', { report: { busy: true } }, { now: NOW + 1000 }, 'finish'],
])('a drain, when %s', async ([, lb, { now = NOW, ...rest }, expected]) => {
  const units = { 'web/0': STATES['draining-to-stop'], 'lb/0': lb };
  const state = await stateOf({ revisions: [balanced('optional')], units, ...rest });
  expect(nextDrainAction(state, 'web/0', now).kind).toBe(expected);
});

test.for([
  ['optional', ['web/0'], 'web/1 '],
  ['optional', ['web/0', 'web/1'], ''],
  ['required', ['web/0'], 'web/1 '],
  ['required', ['web/1', 'web/0'], 'web/0 '],
  ['placed', ['web/0'], 'web/0 web/1 '],
])('with a need that is %s and %s out of service, a running consumer sees "%s"', async ([need, out, expected]) => {
  const state = await stateOf({ revisions: [balanced(need)], units: { 'web/0': {}, 'web/1': {}, 'lb/0': {} } });
  await state.update((tx) => {
    for (const name of out) unit.deregister(tx, name);
  });
  expect(desiredOf(state, 'lb/0').assignment.spec.workload.resources[0].parameters.content).toBe(expected);
});

test('a new kind of unit needs only its driver', async () => {
  const timer = {
    kind: 'timer',
    declarations: () => ({ label: 'a timer', ports: [], actions: {}, metrics: {}, migrates: false }),
    render: (_view, _vault, { slot }, { every }) => ({ kind: 'spec', spec: { ports: [], options: { every, slot } } }),
    exposedPorts: () => [],
  };
  const application = { units: 1, to: [], definition: { kind: 'timer', every: 5 } };
  const state = await stateOf({
    env: envOf({ drivers: new Drivers([...DRIVERS.all, timer]) }),
    revisions: [{ location: LOCATION, applications: { tick: application }, relations: [] }],
    units: { 'tick/3': NEW },
  });
  expect(nextUnitAction(state, 'tick/3').kind).toBe('send');
  expect(desiredOf(state, 'tick/3').assignment.spec).toMatchObject({ revision: 1, options: { every: 5, slot: 3 } });
});

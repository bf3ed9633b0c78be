import { expect, test } from 'vitest';
import { nextUnitAction } from '../../src/controller/agents/unit-reconciler.ts';
import { advanceRollouts } from '../../src/controller/rollouts/rule.ts';
import { after, draining, FAILED, lifecycles, lostFor, progressOf, STOPPED, server, stateOf } from './support.ts';

/** web requires db through a pool, and lb can do without web. */
const SHOP = {
  applications: {
    db: server(),
    pool: server({ needs: { db: 'required' } }),
    web: server({ units: 2, needs: { pool: 'required' } }),
    lb: server({ needs: { web: 'optional' } }),
  },
  relations: [
    ['pool:db', 'db'],
    ['web:pool', 'pool'],
    ['lb:web', 'web'],
  ],
};
const stateWith = (units, rest) =>
  stateOf({
    revisions: [SHOP],
    units: { 'web/0': {}, 'web/1': {}, 'pool/0': {}, 'db/0': {}, 'lb/0': {}, ...units },
    ...rest,
  });

const STOPPING = { stopped: true, ...draining(true) };
const REMOVING = { removing: true, inService: false };

test.for([
  ['a stop waits for a consumer that is stopping', { 'db/0': STOPPING, 'pool/0': STOPPING }, {}, 'pool'],
  ['a removal waits for a consumer that is being removed', { 'db/0': REMOVING, 'pool/0': REMOVING }, {}, 'pool'],
  ["a stop waits for a consumer's consumer", { 'db/0': STOPPING, 'pool/0': STOPPED, 'web/1': STOPPING }, {}, 'web'],
  ['a stop goes ahead once they have stopped', { 'db/0': STOPPING, 'pool/0': STOPPED }, {}, undefined],
  ['a stop does not wait for a consumer that stays', { 'db/0': STOPPING }, {}, undefined],
  ['nor for one that can do without it', { 'db/0': STOPPING, 'lb/0': STOPPING }, {}, undefined],
  ['nor for one that is lost', { 'db/0': REMOVING, 'pool/0': REMOVING }, { machines: { 2: lostFor(1) } }, undefined],
  [
    'nor for a removal that has failed',
    { 'db/0': REMOVING, 'pool/0': { ...REMOVING, lastError: 'busy' } },
    {},
    undefined,
  ],
])('%s', async ([, units, rest, awaited]) => {
  const state = await stateWith(units, rest);
  expect(nextUnitAction(state, 'db/0') === undefined).toBe(awaited !== undefined);
  expect(/waiting for (\w+) to stop/.exec(progressOf(state.units, 'db/0'))?.[1]).toBe(awaited);
});

const ASKED = { restartsAsked: 1 };
const RESTARTING = { batchStep: 'updating', ...draining(true), restart: 1, restartsAsked: 1, report: { busy: true } };

test.for([
  ['waits for a consumer that is to restart', { 'web/0': ASKED }, 'steady@1'],
  ['waits for a consumer that is restarting', { 'web/0': RESTARTING, 'web/1': ASKED }, 'steady@1'],
  ['goes ahead once they are done', {}, 'draining-to-update@1'],
  [
    'goes ahead if they cannot go on',
    { 'web/0': { ...RESTARTING, report: FAILED }, 'web/1': ASKED },
    'draining-to-update@1',
  ],
  ['goes first if it is down', { 'web/0': ASKED, 'db/0': { ...ASKED, report: FAILED } }, 'updating@1'],
])('the restart of a database %s', async ([, units, expected]) => {
  expect(lifecycles(after(await stateWith({ 'db/0': ASKED, ...units }), advanceRollouts), 'db')).toEqual([expected]);
});

import { expect, test } from 'vitest';
import { defaultRevision } from '../../src/controller/commands/rollback/default-revision.ts';
import { after, server, stateOf } from './support.ts';

/** A revision is written as the versions of web and api. */
const shop = ([web, api]) => ({ applications: { web: server({ env: { web } }), api: server({ env: { api } }) } });
const QUEUED = { operations: [{ queued: { revision: 3 } }], deployment: { revision: 2, goodRevisions: [1, 2] } };

test.for([
  ['the one before', 'aa bb cc', {}, {}, undefined, 2],
  ['one that is good', 'aa bb cc', {}, { deployment: { goodRevisions: [1, 3] } }, undefined, 1],
  ['the last good one, from one that is not', 'aa bb cc', {}, { deployment: { goodRevisions: [2, 1] } }, undefined, 1],
  ['not one that was rolled back from', 'aa bb cc', { 3: { previous: 1 } }, {}, undefined, 1],
  ['nor one that the last rollback left', 'aa bb cc bb', { 4: { rollback: { to: 2 } } }, {}, undefined, 1],
  ['the last in which the application differs', 'aa bb bc', {}, {}, 'web', 1],
  [
    "not the application's own that was rolled back from",
    'aa bb cc bc',
    { 4: { rollback: { to: 2, application: 'web' } } },
    {},
    'web',
    1,
  ],
  [
    "past another application's rollback",
    'aa bb bc ac',
    { 4: { rollback: { to: 1, application: 'web' } } },
    {},
    'api',
    2,
  ],
  ['what ran before a rollout', 'aa bb cc', {}, { rollout: {} }, undefined, 1],
  [
    'the same one, while a rollback is under way',
    'aa bb cc',
    {},
    { rollout: {}, operations: [{ kind: 'rollback' }] },
    undefined,
    3,
  ],
  ['what runs, while a deploy is queued', 'aa bb cc', {}, QUEUED, undefined, 2],
  [
    'the same one, while a unit has yet to get back to it',
    'aa bb cc',
    {},
    { deployment: QUEUED.deployment, applications: { web: { revision: 2 } }, units: { 'web/0': { revision: 3 } } },
    undefined,
    2,
  ],
])('a rollback goes to %s', async ([, history, links, rest, application, expected]) => {
  const revisions = history.split(' ').map(shop);
  const deployment = { goodRevisions: revisions.map((_, index) => index + 1), ...rest.deployment };
  const state = await stateOf({ revisions, rollout: null, ...rest, deployment });
  const view = after(state, (_, tx) => {
    for (const [id, fields] of Object.entries(links)) tx.patch('revisions', id, fields);
  });
  expect(defaultRevision(view, state.env, view.get('deployments', 'shop'), { application })).toBe(expected);
});

import Driver from 'libsql';
import { expect, onTestFinished, test } from 'vitest';
import { migrate } from '../../src/store/migrations/migrate.ts';
import { openSqlite } from '../../src/store/sqlite/sqlite.ts';

const revision = (id) => ({
  id: String(id),
  blueprint: { applications: { web: { definition: { secrets: { key: id }, workload: { hooks: {} } } } } },
});
const DEPLOY = { id: 'op', kind: 'deploy', state: 'running', startedAt: 1 };

/** Stores a deployment in format 001, whose revision 2 has a new secret, and gives its records in the latest format. */
async function upgraded(deployment, web, operations = []) {
  const db = openSqlite(Driver, ':memory:');
  onTestFinished(() => db.destroy());
  await migrate(db, { to: '001' });
  const rows = {
    deployments: [{ id: 'shop', revision: web.revision, goodRevisions: [1], ...deployment }],
    revisions: [revision(1), revision(2)],
    applications: [{ id: 'web', good: 1, ...web }],
    secrets: [1, 2].map((version) => ({ id: `key@${version}`, name: 'key', version })),
    operations,
  };
  for (const [table, records] of Object.entries(rows)) {
    for (const record of records) {
      const columns = table === 'operations' && { running: 1, started_at: 1 };
      const row = { deployment: 'shop', id: record.id, record: JSON.stringify(record), ...columns };
      await db.insertInto(table).values(row).execute();
    }
  }
  await migrate(db);
  const first = async (table) =>
    JSON.parse((await db.selectFrom(table).select('record').executeTakeFirst())?.record ?? '{}');
  return { ...(await first('deployments')), queued: (await first('operations')).queued };
}

const TO_TWO = { from: { revision: 1, secrets: { key: 1 } }, applications: { web: { from: 1 } }, failingBefore: [] };
const PERSON = { paused: { by: 'person', message: 'on request' } };

test.for([
  ['none', { goodRevisions: [1, 2] }, { revision: 2, good: 2 }, [], undefined],
  ['one that is under way', {}, { revision: 2 }, [DEPLOY], { ...TO_TWO, state: 'running', operation: 'op' }],
  ['one that a person has paused', PERSON, { revision: 2 }, [DEPLOY], { ...TO_TWO, state: 'running', operation: 'op' }],
  [
    'one that a failure has paused',
    { paused: { by: 'failure', message: 'why' } },
    { revision: 2 },
    [],
    { ...TO_TWO, state: 'failed', message: 'why' },
  ],
  [
    'one that is going back',
    {},
    { revision: 1 },
    [{ ...DEPLOY, failure: 'why' }],
    { ...TO_TWO, applications: {}, state: 'rolling-back', operation: 'op' },
  ],
  [
    'one that has outlived its deploy',
    {},
    { revision: 2 },
    [],
    { ...TO_TWO, state: 'failed', message: expect.stringContaining('revision 2 was not rolled out whole') },
  ],
  ['one of a deployment that is being destroyed', { destroying: true }, { revision: 2 }, [], undefined],
])('format 001 is upgraded with a rollout: %s', async ([, deployment, web, operations, expected]) => {
  const { rollout, paused } = await upgraded(deployment, web, operations);
  expect(rollout).toEqual(expected);
  expect(paused).toBe(deployment === PERSON || undefined);
});

test("the value of a secret that failed is not kept, but a queued deploy's is", async () => {
  expect((await upgraded({}, { revision: 1 })).secrets).toEqual({ key: 1 });
  const waiting = await upgraded(PERSON, { revision: 1 }, [{ ...DEPLOY, queued: { revision: 2, options: {} } }]);
  expect(waiting).toMatchObject({ secrets: { key: 1 }, queued: { revision: 2, secrets: { key: 2 } } });
  expect(waiting.rollout).toBeUndefined();
});

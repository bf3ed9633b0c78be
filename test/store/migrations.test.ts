import Driver from 'libsql';
import { expect, onTestFinished, test } from 'vitest';
import { migrate } from '../../src/store/migrations/migrate.ts';
import { openSqlite } from '../../src/store/sqlite/sqlite.ts';

const PLAIN = { protect: false, definition: { workload: { hooks: {} } } };
const PROTECTED = { ...PLAIN, protect: true };
const MIGRATING = { ...PLAIN, definition: { workload: { hooks: { migrate: {} } } } };

/** Stores db in format 001, with one unit at each of `units`, and gives its record in the latest format. */
async function upgraded(written, application, units) {
  const db = openSqlite(Driver, ':memory:');
  onTestFinished(() => db.destroy());
  await migrate(db, { to: '001' });
  const rows = {
    deployments: [{ id: 'shop', goodRevisions: [] }],
    revisions: written.map((one, index) => ({ id: `${index + 1}`, blueprint: { applications: { db: one } } })),
    applications: [{ id: 'db', ...application }],
    units: units.map((revision, index) => ({ id: `db/${index}`, revision, listed: true })),
  };
  for (const [table, records] of Object.entries(rows)) {
    const values = records.map((record) => ({ deployment: 'shop', id: record.id, record: JSON.stringify(record) }));
    await db.insertInto(table).values(values).execute();
  }
  await migrate(db);
  return JSON.parse((await db.selectFrom('applications').select('record').executeTakeFirstOrThrow()).record);
}

test.for([
  ['never protected', [PLAIN], 1, [1], undefined],
  ['protected', [PROTECTED], 1, [1], true],
  ['protected by a rollout that has reached one unit', [PLAIN, PROTECTED], 2, [2, 1], true],
  ['protected by a deploy that is queued or was rolled back', [PLAIN, PROTECTED], 1, [1], true],
  ['losing its protection halfway through a rollout', [PROTECTED, PLAIN], 2, [2, 1], true],
  ['no longer protected', [PROTECTED, PLAIN], 2, [2], undefined],
])('format 001 is upgraded with an application that is %s', async ([, written, revision, units, expected]) => {
  expect((await upgraded(written, { revision }, units)).protected).toBe(expected);
});

const of = (revision, done) => ({ unit: 'db/0', revision, done });

test.for([
  ['that is good', { revision: 2, good: 2, cleared: 2, migration: of(2, true) }, [2], undefined],
  ['that has not been ordered', { revision: 2, good: 1, cleared: 1, migration: of(2, false) }, [1], undefined],
  ['that has been ordered', { revision: 2, good: 1, cleared: 1, migration: of(2, false) }, [2], true],
  ['of a revision that was overtaken', { revision: 3, good: 1, cleared: 2, migration: of(2, true) }, [2], true],
])('format 001 is upgraded with a migration %s', async ([, application, units, expected]) => {
  expect((await upgraded([MIGRATING, MIGRATING, MIGRATING], application, units)).migrated).toBe(expected);
});

test('the tombstone of a deployment that is gone is upgraded too', async () => {
  const db = openSqlite(Driver, ':memory:');
  onTestFinished(() => db.destroy());
  await migrate(db, { to: '001' });
  const [common, machine] = [
    { id: 'token', deployment: 'gone', since: 1 },
    { id: '0', token: 'token' },
  ];
  const record = JSON.stringify({ ...common, machine });
  await db.insertInto('tombstones').values({ deployment: 'gone', id: 'token', record }).execute();
  await migrate(db);
  const row = await db.selectFrom('tombstones').select('record').executeTakeFirstOrThrow();
  expect(JSON.parse(row.record)).toEqual({ ...common, kind: 'machines', resource: machine });
});

test("a cloud machine's record keeps all that prevents a leak, under the fields' present names", async () => {
  const db = openSqlite(Driver, ':memory:');
  onTestFinished(() => db.destroy());
  await migrate(db, { to: '001' });
  const rejection = { outcome: 'spent', reason: 'late' };
  // What a provider or a machine has named stays as it is.
  const theirs = { notes: 1, gone: 2 };
  const machine = {
    id: '0',
    gone: true,
    trouble: { message: 'no', passing: true },
    attempt: { fleet: 'f', notes: theirs, verdict: rejection, firewall: { failure: { passing: false } } },
    agent: { facts: theirs },
  };
  const unit = { id: 'db/0', attempt: 3, listed: true, turn: 'changing', holdings: 'sealed', trouble: 'no' };
  const rows = {
    machines: machine,
    tombstones: { id: 'token', borrows: true, obstacle: 'no', machine },
    units: unit,
    applications: { id: 'db', cleared: 1, holdings: 'sealed', lastListed: { unit, machine } },
  };
  for (const [table, record] of Object.entries(rows))
    await db
      .insertInto(table)
      .values({ deployment: 'shop', id: record.id, record: JSON.stringify(record) })
      .execute();
  await migrate(db);

  const read = async (table) =>
    JSON.parse((await db.selectFrom(table).select('record').executeTakeFirstOrThrow()).record);
  const renamed = {
    machine: {
      id: '0',
      terminated: true,
      lastError: { message: 'no', transient: true },
      createRequest: { sharedToken: 'f', checkpoint: theirs, rejection, firewall: { failure: { transient: false } } },
      agent: { facts: theirs },
    },
    unit: { id: 'db/0', attempt: 3, inService: true, batchStep: 'updating', charmData: 'sealed', lastError: 'no' },
  };
  expect(await Promise.all(Object.keys(rows).map(read))).toEqual([
    renamed.machine,
    { id: 'token', needsCredentials: true, lastError: 'no', kind: 'machines', resource: renamed.machine },
    renamed.unit,
    { id: 'db', preconditionsMet: 1, charmData: 'sealed', lastEndpoint: renamed },
  ]);
});

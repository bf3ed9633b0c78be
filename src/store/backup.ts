// A backup is a JSON value to a line: a header, each row of each table, and an end. It names no database's dialect.
import { sql } from 'kysely';
import { BilletError } from '../model/errors.ts';
import { appliedMigrations, migrate } from './migrations/migrate.ts';
import type { DeploymentRecord, TombstoneRecord } from './records.ts';
import type { Database, Schema } from './schema.ts';
import type { PinsLease } from './tables/leases.ts';

const FORMAT = 1;
const KIND = 'billet backup';
const ROWS_AT_ONCE = 500;

export interface BackupHeader {
  kind: typeof KIND;
  format: number;
  /** The migration that the backup's rows are laid out for. */
  schema: string;
  deployments: string[];
  /** Where the secrets key was. The key itself is never in a backup. */
  key: { path: string; fingerprint: string };
}

type Line = { table: keyof Schema; row: Record<string, unknown> } | { end: true };

/** Writes a backup. It reads in one transaction, so it sees one moment however much is written meanwhile. */
export function dump(
  db: Database,
  key: BackupHeader['key'],
  write: (lines: AsyncIterable<string>) => Promise<void>,
): Promise<void> {
  return db
    .transaction()
    .setIsolationLevel('repeatable read')
    .execute((snapshot) => write(linesOf(snapshot, key)));
}

async function* linesOf(db: Database, key: BackupHeader['key']): AsyncGenerator<string> {
  const line = (value: BackupHeader | Line): string => `${JSON.stringify(value)}\n`;
  const deployments = (await db.selectFrom('deployments').select('id').orderBy('id').execute()).map(({ id }) => id);
  yield line({ kind: KIND, format: FORMAT, schema: (await appliedMigrations(db)).at(-1) ?? '', deployments, key });
  for (const { name } of await db.introspection.getTables()) {
    const table = name as keyof Schema;
    if (table === 'blob_chunks' || table === 'controllers') continue;
    for await (const row of db.selectFrom(table).selectAll().stream(ROWS_AT_ONCE)) yield line({ table, row });
  }
  // Chunks are read one at a time, since they are large and a driver may read ahead.
  for (const { upload, position } of await db.selectFrom('blob_chunks').select(['upload', 'position']).execute()) {
    const row = await db
      .selectFrom('blob_chunks')
      .selectAll()
      .where('upload', '=', upload)
      .where('position', '=', position)
      .executeTakeFirstOrThrow();
    yield line({ table: 'blob_chunks', row: { ...row, bytes: Buffer.from(row.bytes).toString('base64') } });
  }
  yield line({ end: true });
}

export async function readHeader(lines: AsyncIterator<string>): Promise<BackupHeader> {
  const header: BackupHeader = JSON.parse((await lines.next()).value ?? '{}');
  if (header.kind !== KIND) throw new BilletError('invalid', 'it is not a backup');
  if (header.format > FORMAT) throw new BilletError('conflict', 'a newer billet wrote it; upgrade this one');
  return header;
}

/**
 * Fills an empty database, all or nothing, brings it up to date, and raises its epoch so that agents turn from the
 * old controller. In a shared store, `leaseHolder` is the controller that gets the leases.
 */
export function load(
  empty: Database,
  header: BackupHeader,
  lines: AsyncIterable<string>,
  { leaseHolder, now, pinsLease }: { leaseHolder?: string; now: number; pinsLease: PinsLease },
): Promise<void> {
  return atomically(empty, async (db) => {
    await migrate(db, { to: header.schema, inTransaction: true });
    await fill(db, lines);
    await migrate(db, { inTransaction: true });
    await markUnitsRestored(db);
    const before = await db.selectFrom('identity').select('epoch').executeTakeFirstOrThrow();
    // The epoch is taken from the clock, so that it also outranks the leases and restores of which this backup knows
    // nothing.
    const epoch = Math.max(before.epoch + 1, now);
    await db.updateTable('identity').set({ epoch, key_fingerprint: header.key.fingerprint }).execute();
    if (leaseHolder) await assignLeases(db, leaseHolder, epoch, pinsLease);
    else await db.deleteFrom('leases').execute();
  });
}

/**
 * Runs `work` in a transaction that is opened by hand, since Kysely's migrator refuses to run in one of Kysely's own
 * transactions.
 */
function atomically(db: Database, work: (db: Database) => Promise<void>): Promise<void> {
  return db.connection().execute(async (connection) => {
    await sql`begin`.execute(connection);
    try {
      await work(connection);
      await sql`commit`.execute(connection);
    } catch (error) {
      await sql`rollback`.execute(connection);
      throw error;
    }
  });
}

async function fill(db: Database, lines: AsyncIterable<string>): Promise<void> {
  for await (const text of lines) {
    const line: Line = JSON.parse(text);
    if ('end' in line) return;
    const { table, row } = line;
    const bytes = table === 'blob_chunks' && { bytes: Buffer.from(String(row.bytes), 'base64') };
    await db
      .insertInto(table)
      .values({ ...row, ...bytes })
      .execute();
  }
  throw new BilletError('invalid', 'its end is missing');
}

/** An agent may have moved on since the backup, which the controller must not take for a change still to be sent. */
async function markUnitsRestored(db: Database): Promise<void> {
  for (const { deployment, id, record } of await db.selectFrom('units').selectAll().execute()) {
    await db
      .updateTable('units')
      .set({ record: JSON.stringify({ ...JSON.parse(record), restored: true }) })
      .where('deployment', '=', deployment)
      .where('id', '=', id)
      .execute();
  }
}

/**
 * Gives every lease to `holder`, except that a deployment which is pinned to a controller stays with that controller.
 */
async function assignLeases(db: Database, holder: string, epoch: number, pins: PinsLease): Promise<void> {
  await db.deleteFrom('leases').where('pinned', '=', 0).execute();
  await db.updateTable('leases').set({ epoch }).execute();
  for (const table of ['deployments', 'tombstones'] as const) {
    for (const { deployment, record } of await db.selectFrom(table).select(['deployment', 'record']).execute()) {
      const { location }: DeploymentRecord | TombstoneRecord = JSON.parse(record);
      await db
        .insertInto('leases')
        .values({ deployment, holder, epoch, pinned: Number(pins(location)) })
        .onConflict((conflict) => conflict.doNothing())
        .execute();
    }
  }
}

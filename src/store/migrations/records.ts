// Reads and rewrites JSON records for a migration, which states their shapes itself, as they were in its format.
import type { Kysely } from 'kysely';

export type RecordDatabase = Kysely<Record<string, { deployment: string; id: string; record: string }>>;

export async function readRecords<Shape>(db: RecordDatabase, table: string, deployment: string): Promise<Shape[]> {
  const rows = await db.selectFrom(table).select('record').where('deployment', '=', deployment).execute();
  return rows.map(({ record }) => JSON.parse(record));
}

export async function writeRecord(
  db: RecordDatabase,
  table: string,
  deployment: string,
  record: { id: string },
): Promise<void> {
  await db
    .updateTable(table)
    .set({ record: JSON.stringify(record) })
    .where('deployment', '=', deployment)
    .where('id', '=', record.id)
    .execute();
}

export async function deploymentsIn(db: RecordDatabase): Promise<string[]> {
  const rows = await db.selectFrom('deployments').select('deployment').execute();
  return rows.map(({ deployment }) => deployment);
}

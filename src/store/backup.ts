// A backup is a JSON value to a line: a header, each row of each table, and an end. It names no database's dialect.
import { BilletError } from '../model/errors.ts';
import { appliedMigrations, migrate } from './migrate.ts';
import type { Database, Schema } from './schema.ts';

const FORMAT = 1;
const KIND = 'billet backup';
const ROWS_AT_ONCE = 500;

export interface BackupHeader {
  kind: typeof KIND;
  format: number;
  /** The migration that its rows are laid out for. */
  schema: string;
  deployments: string[];
  /** Where the secrets key was. The key itself is never in a backup. */
  key: { path: string; fingerprint: string };
}

type Line = { table: keyof Schema; row: Record<string, unknown> } | { end: true };

/** Reads in one transaction, so it sees one moment however much is written meanwhile. */
export function dump(
  db: Database,
  key: BackupHeader['key'],
  write: (lines: AsyncIterable<string>) => Promise<void>,
): Promise<void> {
  return db.transaction().execute((snapshot) => write(linesOf(snapshot, key)));
}

async function* linesOf(db: Database, key: BackupHeader['key']): AsyncGenerator<string> {
  const line = (value: BackupHeader | Line): string => `${JSON.stringify(value)}\n`;
  const deployments = (await db.selectFrom('deployments').select('id').orderBy('id').execute()).map(({ id }) => id);
  yield line({ kind: KIND, format: FORMAT, schema: (await appliedMigrations(db)).at(-1) ?? '', deployments, key });
  for (const { name } of await db.introspection.getTables()) {
    const table = name as keyof Schema;
    if (table === 'blob_chunks') continue;
    for await (const row of db.selectFrom(table).selectAll().stream(ROWS_AT_ONCE)) yield line({ table, row });
  }
  // One at a time, since a driver may read ahead and these are large.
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

/** Fills an empty database, brings it up to date, and raises its epoch so that agents turn from the old controller. */
export async function load(db: Database, lines: AsyncIterableIterator<string>, now: number): Promise<BackupHeader> {
  const header: BackupHeader = JSON.parse((await lines.next()).value ?? '{}');
  if (header.kind !== KIND) throw new BilletError('invalid', 'it is not a backup');
  if (header.format > FORMAT) throw new BilletError('conflict', 'a newer billet wrote it; upgrade this one');
  await migrate(db, header.schema);
  await db.transaction().execute(async (filling) => {
    for await (const text of lines) {
      const line: Line = JSON.parse(text);
      if ('end' in line) return;
      const { table, row } = line;
      const bytes = table === 'blob_chunks' && { bytes: Buffer.from(String(row.bytes), 'base64') };
      await filling
        .insertInto(table)
        .values({ ...row, ...bytes })
        .execute();
    }
    throw new BilletError('invalid', 'its end is missing');
  });
  await migrate(db);
  // By the clock, so that it also outranks an earlier restore of which this backup knows nothing.
  const { epoch } = await db.selectFrom('identity').select('epoch').executeTakeFirstOrThrow();
  await db
    .updateTable('identity')
    .set({ epoch: Math.max(Number(epoch) + 1, now) })
    .execute();
  return header;
}

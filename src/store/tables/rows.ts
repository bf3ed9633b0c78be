// Writes records as rows.
import { CompiledQuery, sql } from 'kysely';
import type { Records, Table, Write } from '../records.ts';
import type { Database } from '../schema.ts';
import { inPieces } from './chunks.ts';

type Row = { deployment: string; id: string; record: string };

/** The record as JSON, beside the few columns that queries need. */
function toRow(deployment: string, record: Records[Table]): Row {
  const row = { deployment, id: record.id, record: JSON.stringify(record) };
  if ('task' in record) return Object.assign(row, { operation: record.operation });
  if (!('startedAt' in record)) return row;
  return Object.assign(row, { running: Number(record.state === 'running'), started_at: record.startedAt });
}

/** Writes to one database. It keeps its statements, since building one costs more than running it. */
export class RowWriter {
  /** The statements, by table and count of rows. */
  readonly #upserts = new Map<string, string>();

  async write(db: Database, deployment: string, writes: Write[]): Promise<void> {
    for (const table of new Set(writes.map((write) => write.table))) {
      const own = writes.filter((write) => write.table === table);
      for (const ids of inPieces(own.filter(({ after }) => !after).map(({ id }) => id)))
        await db.deleteFrom(table).where('deployment', '=', deployment).where('id', 'in', ids).execute();
      for (const records of inPieces(own.flatMap(({ after }) => after ?? []))) {
        const rows = records.map((record) => toRow(deployment, record));
        await db.executeQuery(CompiledQuery.raw(this.#upsert(db, table, rows), rows.flatMap(Object.values)));
      }
    }
  }

  #upsert(db: Database, table: Table, rows: Row[]): string {
    const key = `${table} ${rows.length}`;
    const text =
      this.#upserts.get(key) ??
      db
        .insertInto(table)
        .values(rows)
        .onConflict((conflict) =>
          conflict.columns(['deployment', 'id']).doUpdateSet({
            record: sql`excluded.record`,
            ...(table === 'operations' && { running: sql`excluded.running` }),
          }),
        )
        .compile().sql;
    this.#upserts.set(key, text);
    return text;
  }
}

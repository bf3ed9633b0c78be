import { sql } from 'kysely';
import Driver from 'libsql';
import { openSqlite } from '../../src/store/sqlite/sqlite.ts';
import { Store } from '../../src/store/store.ts';

const db = openSqlite(Driver, ':memory:');
let tables: string[] | undefined;

/** The real store, on SQLite in memory. Emptying it is quicker than migrating another. */
export async function emptyStore(): Promise<Store> {
  if (!tables) {
    await Store.open(db);
    tables = (await db.introspection.getTables()).map(({ name }) => name).filter((name) => name !== 'identity');
  }
  for (const table of tables) await sql`delete from ${sql.table(table)}`.execute(db);
  await db.updateTable('identity').set({ id: 'simulated', epoch: 1 }).execute();
  return Store.open(db);
}

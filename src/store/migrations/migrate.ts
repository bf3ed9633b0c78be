import { type Migration, Migrator } from 'kysely';
import { BilletError } from '../../model/errors.ts';
import type { Database } from '../schema.ts';
import * as tables from './001-tables.ts';
import * as protection from './002-protection.ts';
import * as rollouts from './003-rollouts.ts';
import * as fieldNames from './004-field-names.ts';

/** The names are the format's versions. A released migration is never edited. */
const MIGRATIONS: Record<string, Migration> = { '001': tables, '002': protection, '003': rollouts, '004': fieldNames };
const KNOWN = Object.keys(MIGRATIONS);

export async function appliedMigrations(db: Database): Promise<string[]> {
  const tables = await db.introspection.getTables({ withInternalKyselyTables: true });
  if (!tables.some(({ name }) => name === 'kysely_migration')) return [];
  const rows = await db
    .withTables<{ kysely_migration: { name: string } }>()
    .selectFrom('kysely_migration')
    .select('name')
    .execute();
  return rows.map(({ name }) => name).sort();
}

export function refuseNewer(formats: string[]): void {
  const unknown = formats.find((name) => !KNOWN.includes(name));
  if (unknown === undefined) return;
  throw new BilletError(
    'conflict',
    `cannot open the database: a newer billet wrote it (format ${unknown}); upgrade this one`,
  );
}

/** Brings the database to the named format, by default the latest. A newer database is refused untouched. */
export async function migrate(
  db: Database,
  { to: wanted = KNOWN.at(-1) ?? '', inTransaction = false } = {},
): Promise<void> {
  // The tables are read before the migrations, since another controller may make billet's own tables at any moment.
  const [table] = await db.introspection.getTables();
  const applied = await appliedMigrations(db);
  refuseNewer([...applied, wanted]);
  if (applied.at(-1) === wanted) return;
  if (table && applied.length === 0) {
    throw new BilletError(
      'conflict',
      `cannot open the database: it has a table "${table.name}" that is not billet's; give billet an empty one`,
    );
  }
  const provider = { getMigrations: async () => MIGRATIONS };
  const { error } = await new Migrator({ db, provider, disableTransactions: inTransaction }).migrateTo(wanted);
  if (error) throw error;
}

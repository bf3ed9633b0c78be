import { Migrator } from 'kysely';
import { BilletError } from '../model/errors.ts';
import { type Database, migrations } from './schema.ts';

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

/** Brings the database to the named format, by default the latest. One that is newer is refused untouched. */
export async function migrate(db: Database, target?: string): Promise<void> {
  const known = migrations('blob');
  const applied = await appliedMigrations(db);
  const wanted = target ?? Object.keys(known).at(-1) ?? '';
  const unknown = [...applied, wanted].find((name) => !Object.hasOwn(known, name));
  if (unknown !== undefined) {
    throw new BilletError(
      'conflict',
      `cannot open the database: a newer billet wrote it (format ${unknown}); upgrade this one`,
    );
  }
  if (applied.at(-1) === wanted) return;
  const { error } = await new Migrator({ db, provider: { getMigrations: async () => known } }).migrateTo(wanted);
  if (error) throw error;
}

// Opens a database directly, for what no controller can do: joining a shared store, backups and restores.
import { existsSync, mkdirSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname } from 'node:path';
import { BilletError } from '../../model/errors.ts';
import { checkStandsAlone, describe } from '../../store/postgres/address.ts';
import { openPostgres } from '../../store/postgres/postgres.ts';
import type { Database } from '../../store/schema.ts';
import { openHomeDatabase } from '../../store/sqlite/home-database.ts';
import { openSqlite } from '../../store/sqlite/sqlite.ts';
import { Store } from '../../store/store.ts';
import { endLockHolder } from '../../system/files/lock.ts';
import { membershipFile } from '../../system/home/membership.ts';
import { controllerName, sqliteFiles, sqlitePath } from '../../system/home/store-files.ts';

/** A PostgreSQL URL, a SQLite file, or a controller's directory, which stands for the SQLite database in it. */
export type DatabaseAddress = { url: string } | { path: string } | { directory: string };

async function open(address: DatabaseAddress): Promise<Database> {
  if ('url' in address) return openPostgres(address.url, 'billet');
  const Driver = createRequire(__filename)('libsql');
  return 'path' in address
    ? openSqlite(Driver, address.path)
    : openHomeDatabase(Driver, sqliteFiles(address.directory));
}

export async function withDatabase<T>(address: DatabaseAddress, work: (db: Database) => Promise<T>): Promise<T> {
  const db = await open(address);
  return work(db).finally(() => db.destroy());
}

export function makeControllerDirectory(directory: string): void {
  mkdirSync(dirname(directory), { recursive: true });
  mkdirSync(directory, { recursive: true, mode: 0o700 });
}

export async function deploymentsIn(directory: string): Promise<string[]> {
  if (!existsSync(sqlitePath(directory))) return [];
  return withDatabase({ directory }, async (db) => (await Store.open(db)).deploymentNames());
}

/**
 * Moves the home onto a PostgreSQL database, and stops its controller. Refuses if the home would lose its deployments.
 */
export async function join(directory: string, url: string): Promise<void> {
  checkStandsAlone(url, process.env);
  const file = membershipFile(directory);
  const known = file.read();
  const refuse = (why: string): BilletError => new BilletError('conflict', `cannot use ${describe(url)}: ${why}`);
  const own = known ? [] : await deploymentsIn(directory);
  if (own.length > 0) {
    throw refuse(
      `this home keeps ${own.join(', ')} in SQLite; move there with "billet controller backup FILE" and "billet controller restore FILE", or unset BILLET_DATABASE_URL`,
    );
  }
  const store = await withDatabase({ url }, async (db) => {
    if (known && (await Store.idIn(db)) !== known.store)
      throw refuse(`it lacks this home's store, which is in ${describe(known.url)}; use another BILLET_HOME for it`);
    return (await Store.open(db)).identity.id;
  });
  makeControllerDirectory(directory);
  // A command that raced this one may be using the controller already.
  if (file.read()?.url === url) return;
  file.write({ url, store, name: known?.name ?? controllerName(directory) });
  await endLockHolder(directory);
}

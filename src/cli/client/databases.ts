// The command line's own way into a store, for what no controller can do: joining one, backups and restores.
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

/** `folder` is a controller's, and stands for the SQLite database there. */
export type Place = { url: string } | { path: string } | { folder: string };

async function open(place: Place): Promise<Database> {
  if ('url' in place) return openPostgres(place.url, 'billet');
  const Driver = createRequire(__filename)('libsql');
  return 'path' in place ? openSqlite(Driver, place.path) : openHomeDatabase(Driver, sqliteFiles(place.folder));
}

export async function using<T>(place: Place, work: (db: Database) => Promise<T>): Promise<T> {
  const db = await open(place);
  return work(db).finally(() => db.destroy());
}

export function makeControllerFolder(folder: string): void {
  mkdirSync(dirname(folder), { recursive: true });
  mkdirSync(folder, { recursive: true, mode: 0o700 });
}

export async function deploymentsIn(folder: string): Promise<string[]> {
  if (!existsSync(sqlitePath(folder))) return [];
  return using({ folder }, async (db) => (await Store.open(db)).deploymentNames());
}

/** Puts the home on the database, unless that would make it forget what it has. Its controller is stopped. */
export async function join(folder: string, url: string): Promise<void> {
  checkStandsAlone(url, process.env);
  const file = membershipFile(folder);
  const known = file.read();
  const refuse = (why: string): BilletError => new BilletError('conflict', `cannot use ${describe(url)}: ${why}`);
  const own = known ? [] : await deploymentsIn(folder);
  if (own.length > 0) {
    throw refuse(
      `this home keeps ${own.join(', ')} in SQLite; move there with "billet controller backup FILE" and "billet controller restore FILE", or unset BILLET_DATABASE_URL`,
    );
  }
  const store = await using({ url }, async (db) => {
    if (known && (await Store.idIn(db)) !== known.store)
      throw refuse(`it lacks this home's store, which is in ${describe(known.url)}; use another BILLET_HOME for it`);
    return (await Store.open(db)).identity.id;
  });
  makeControllerFolder(folder);
  // A command that raced this one may be using the controller already.
  if (file.read()?.url === url) return;
  file.write({ url, store, name: known?.name ?? controllerName(folder) });
  await endLockHolder(folder);
}

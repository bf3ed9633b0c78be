// Opens this home's store: its own SQLite file, or a shared PostgreSQL database.
import { createRequire } from 'node:module';
import { hostname } from 'node:os';
import type { ClusterMember } from '../../controller/controller.ts';
import { BilletError } from '../../model/errors.ts';
import type { Vault } from '../../model/vault.ts';
import { describe } from '../../store/postgres/address.ts';
import type { Bus } from '../../store/postgres/bus.ts';
import { openHomeDatabase } from '../../store/sqlite/home-database.ts';
import { shrinkSqlite } from '../../store/sqlite/shrink.ts';
import { Store } from '../../store/store.ts';
import type { PinsLease } from '../../store/tables/leases.ts';
import { type Membership, membershipFile } from '../../system/home/membership.ts';
import { sqliteFiles, sqlitePath } from '../../system/home/store-files.ts';
import { openStoreVault } from './store-vault.ts';

interface OpenStore {
  store: Store;
  vault: Vault;
  /** This and `bus` exist only on PostgreSQL. */
  member?: ClusterMember;
  bus?: Bus;
}

/** `installed` is a file of the package, from which the native SQLite driver is found. */
export async function openStore(directory: string, installed: string, pinsLease: PinsLease): Promise<OpenStore> {
  const membership = membershipFile(directory).read();
  if (membership) return openShared(directory, membership, pinsLease);
  const load = createRequire(installed);
  const db = await openHomeDatabase(load('libsql'), sqliteFiles(directory));
  const store = await Store.open(db, { shrink: () => shrinkSqlite(load('libsql/promise'), db, sqlitePath(directory)) });
  return { store, vault: await openStoreVault(store, directory, 'put a copy back there') };
}

async function openShared(
  directory: string,
  { url, store: id, name }: Membership,
  pinsLease: PinsLease,
): Promise<OpenStore> {
  const { disconnect, openPostgres, PostgresBus } = await import('./postgres-part.ts');
  const clientOf = (controller: string): string => `billet ${controller}`;
  const db = openPostgres(url, clientOf(name));
  if ((await Store.idIn(db)) !== id) {
    const advice = `restore a backup there, or move ${directory} away to start afresh`;
    throw new BilletError('conflict', `${describe(url)} no longer holds this home's store; ${advice}`);
  }
  // Ends the connections of this home's last controller. If its host crashed, the server still holds its locks.
  await disconnect(db, clientOf(name));
  const store = await Store.open(db, { pinsLease });
  const vault = await openStoreVault(
    store,
    directory,
    "copy controller/secrets.key there from another controller's home",
  );
  const bus = await PostgresBus.open(url, clientOf(name));
  const member: ClusterMember = {
    name,
    host: hostname(),
    session: () => bus.session(),
    disconnect: (other) => disconnect(db, clientOf(other)),
  };
  return { store, vault, member, bus };
}

import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Driver from 'libsql';
import { expect, onTestFinished, test } from 'vitest';
import { openStoreVault } from '../../src/api/startup/store-vault.ts';
import { openVault } from '../../src/api/startup/vault.ts';
import { openSqlite } from '../../src/store/sqlite/sqlite.ts';
import { Store } from '../../src/store/store.ts';
import { scratch } from '../support/billet.ts';

/** A home with one deployment and one secret. Without `hasFingerprint`, its store is as 0.1.0 left it. */
async function usedHome(hasFingerprint: boolean) {
  const directory = scratch();
  const db = openSqlite(Driver, join(directory, 'billet.db'));
  const store = await Store.open(db);
  onTestFinished(() => store.close());
  const open = () => openStoreVault(store, directory, 'put it back');
  const sealed = (await open()).seal('hunter2');
  await db.insertInto('deployments').values({ deployment: 'app', id: 'app', record: '{}' }).execute();
  if (!hasFingerprint) await db.updateTable('identity').set({ key_fingerprint: null }).execute();
  return { db, directory, key: join(directory, 'secrets.key'), open, sealed };
}

test.for([true, false])('a missing or different key is refused (fingerprint on record: %s)', async (hasFingerprint) => {
  const { key, open, sealed } = await usedHome(hasFingerprint);
  const copy = readFileSync(key);
  rmSync(key);
  await expect(open()).rejects.toThrow(/secrets.key is missing; put it back.*accept-new-key/);
  expect(existsSync(key)).toBe(false);

  writeFileSync(key, copy);
  expect((await open()).open(sealed)).toBe('hunter2');
  rmSync(key);
  openVault(key);
  await expect(open()).rejects.toThrow("is not the key to the database's secrets");
});

test('accept-new-key gives up a lost key, once, with the exports that would block a destroy', async () => {
  const { db, directory, key, open, sealed: exports } = await usedHome(true);
  const record = JSON.stringify({ id: 'web/0', exports });
  await db.insertInto('units').values({ deployment: 'app', id: 'web/0', record }).execute();
  rmSync(key);
  writeFileSync(join(directory, 'accept-new-key'), '');
  const sealed = (await open()).seal('new');
  expect((await open()).open(sealed)).toBe('new');
  expect(await db.selectFrom('units').select('record').execute()).toEqual([{ record: '{"id":"web/0"}' }]);
  rmSync(key);
  await expect(open()).rejects.toThrow('is missing');
});

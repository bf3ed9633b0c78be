// Checks a home's secrets key against its store, which records the key's fingerprint and never the key.
import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { BilletError } from '../../model/errors.ts';
import type { Vault } from '../../model/vault.ts';
import type { Store } from '../../store/store.ts';
import { keyFingerprint, keyPath } from '../../system/home/store-files.ts';
import { openVault } from './vault.ts';

/**
 * Opens the vault with the key that the store's secrets were sealed with, and makes a key for a new store. Throws for
 * a missing or different key, with `remedy`, unless the operator has made the file `accept-new-key`.
 */
export async function openStoreVault(store: Store, directory: string, remedy: string): Promise<Vault> {
  const path = keyPath(directory);
  const consent = join(directory, 'accept-new-key');
  if (existsSync(consent)) {
    openVault(path);
    const accepted = keyFingerprint(path) as string;
    if (accepted !== (await store.keyFingerprint())) await store.replaceKey(accepted);
    rmSync(consent);
  }
  // A store that 0.1.0 kept in SQLite has no fingerprint, and gets that of the key beside it.
  const isNew = !(await store.keyFingerprint()) && (await store.deploymentNames()).length === 0;
  if (isNew) openVault(path);
  const own = keyFingerprint(path);
  const recorded = await store.keyFingerprint(own);
  if (own && own === recorded) return openVault(path);

  const what = own ? "is not the key to the database's secrets" : 'is missing';
  const lastResort = `If every copy is lost, run "touch ${consent}": deployments can then be destroyed, but their secrets are gone`;
  throw new BilletError('conflict', `${path} ${what}; ${remedy}. ${lastResort}`);
}

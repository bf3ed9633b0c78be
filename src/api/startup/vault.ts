import { createCipheriv, createDecipheriv, createHmac, hkdfSync, randomBytes } from 'node:crypto';
import { BilletError } from '../../model/errors.ts';
import type { Vault } from '../../model/vault.ts';
import { StateFile } from '../../system/files/files.ts';

const CIPHER = 'aes-256-gcm';
const NONCE_SIZE = 12;
const TAG_SIZE = 16;

/**
 * Opens the vault that encrypts secrets. Its key is a file beside the database, made on first use, so that the database
 * alone gives no secret away.
 */
export function openVault(keyPath: string): Vault {
  const file = new StateFile<{ key: string }>(keyPath, 1);
  let stored = file.read();
  if (!stored) {
    stored = { key: randomBytes(32).toString('hex') };
    file.write(stored);
  }
  const master = Buffer.from(stored.key, 'hex');
  const derive = (purpose: string): Buffer => Buffer.from(hkdfSync('sha256', master, '', purpose, 32));
  const sealKey = derive('seal');
  const digestKey = derive('digest');

  return {
    seal(text) {
      const nonce = randomBytes(NONCE_SIZE);
      const cipher = createCipheriv(CIPHER, sealKey, nonce);
      return Buffer.concat([nonce, cipher.update(text, 'utf8'), cipher.final(), cipher.getAuthTag()]).toString(
        'base64',
      );
    },
    open(sealed) {
      const bytes = Buffer.from(sealed, 'base64');
      const decipher = createDecipheriv(CIPHER, sealKey, bytes.subarray(0, NONCE_SIZE)).setAuthTag(
        bytes.subarray(-TAG_SIZE),
      );
      try {
        return Buffer.concat([decipher.update(bytes.subarray(NONCE_SIZE, -TAG_SIZE)), decipher.final()]).toString(
          'utf8',
        );
      } catch {
        throw new BilletError(
          'conflict',
          `cannot read a secret: ${keyPath} is not the key that it was stored with; restore that file`,
        );
      }
    },
    digest: (text) => createHmac('sha256', digestKey).update(text).digest('base64url').slice(0, 22),
  };
}

// SSH keys that are derived from the controller's secret key, so that none of them has to be stored.
import { createHash, createPrivateKey, createPublicKey } from 'node:crypto';
import type { Sealer } from './cloud.ts';

/** Both keys are in OpenSSH's formats. */
interface KeyPair {
  publicKey: string;
  privateKey: string;
}

const TYPE = 'ssh-ed25519';
/** What comes before the seed in an Ed25519 key in PKCS #8 (RFC 8410). */
const PKCS8_PREFIX = Buffer.from('302e020100300506032b657004220420', 'hex');

function uint32(value: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(value);
  return bytes;
}

function fields(...values: (string | Buffer)[]): Buffer {
  return Buffer.concat(values.flatMap((value) => [uint32(Buffer.byteLength(value)), Buffer.from(value)]));
}

/**
 * Derives a key pair. The `login` key belongs to a shared token. A machine starts with its `boot` key as its host key,
 * and is given its `host` key at the first login.
 */
export function keyPair(sealer: Sealer, use: 'login' | 'boot' | 'host', token: string): KeyPair {
  const seed = createHash('sha256')
    .update(sealer.digest(`\0ssh ${use} key ${token}`))
    .digest();
  const key = createPrivateKey({ key: Buffer.concat([PKCS8_PREFIX, seed]), format: 'der', type: 'pkcs8' });
  const point = createPublicKey(key).export({ format: 'der', type: 'spki' }).subarray(-32);
  const blob = fields(TYPE, point);
  const secret = Buffer.concat([uint32(0), uint32(0), blob, fields(Buffer.concat([seed, point]), '')]);
  const padding = Buffer.from([1, 2, 3, 4, 5, 6, 7]).subarray(0, -secret.length & 7);
  const file = Buffer.concat([
    Buffer.from('openssh-key-v1\0'),
    fields('none', 'none', ''),
    uint32(1),
    fields(blob, Buffer.concat([secret, padding])),
  ]);
  const lines = file.toString('base64').replace(/.{1,70}/g, '$&\n');
  return {
    publicKey: `${TYPE} ${blob.toString('base64')}`,
    privateKey: `-----BEGIN OPENSSH PRIVATE KEY-----\n${lines}-----END OPENSSH PRIVATE KEY-----\n`,
  };
}

/** The cloud-init user data that installs the host key. It is written as JSON, which is valid YAML. */
export function userDataFor({ publicKey, privateKey }: KeyPair): string {
  const config = { ssh_deletekeys: true, ssh_keys: { ed25519_private: privateKey, ed25519_public: publicKey } };
  return `#cloud-config\n${JSON.stringify(config)}\n`;
}

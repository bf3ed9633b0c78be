import type { Env } from '../../controller/controller.ts';
import type { Keyring } from '../../providers/common/ssh/shared-logins.ts';

const HOST_KEYS = 'host keys';

/**
 * Keeps SSH host keys and identities in the store, encrypted, for all controllers. `name` is this controller's name.
 */
export function keyringOf({ store, vault, clock }: Pick<Env, 'store' | 'vault' | 'clock'>, name: string): Keyring {
  const get = async (host: string, key: string): Promise<string[]> =>
    (await store.logins.get(host, key)).map((sealed) => vault.open(sealed));
  const put = (host: string, key: string, source: string, text: string): Promise<void> =>
    store.logins.put({ host, key, source, sealed: vault.seal(text) }, clock.now());
  return {
    hostKeys: async (host) => (await get(host, HOST_KEYS))[0],
    putHostKeys: (host, lines) => put(host, HOST_KEYS, '', lines),
    identities: (host, path) => get(host, `identity ${path}`),
    putIdentity: (host, path, key) => put(host, `identity ${path}`, name, key),
  };
}

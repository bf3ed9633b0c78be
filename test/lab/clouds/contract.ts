// Lets the providers' contract suite call a cloud, by keeping the records that a controller would keep.
import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { openVault } from '../../../src/api/startup/vault.ts';
import { providers } from '../../../src/providers/providers.ts';
import { scratch } from '../../support/billet.ts';

/** Gives the `open` that `providerContract` takes. Each token is a fleet of its own. */
export function openWithAttempts(location, credentials) {
  const home = scratch();
  const open = providers({ home }, openVault(join(home, 'key')));
  const attempts = new Map();
  return () => {
    const provider = open(location, () => credentials);
    const recorded = async (request) => {
      const account = await provider.cloud.account(new AbortController().signal);
      const notes = {};
      const keep = async (more) => void Object.assign(notes, more);
      if (!attempts.has(request.token))
        attempts.set(request.token, { account, fleet: randomBytes(16).toString('hex'), notes, keep });
      return { ...request, attempt: attempts.get(request.token) };
    };
    return {
      ...provider,
      create: async (request, signal) => provider.create(await recorded(request), signal),
      async release(request, signal) {
        await provider.release(await recorded(request), signal);
        await provider.cloud.releaseFleet(await recorded(request), signal);
      },
    };
  };
}

// Lets the providers' contract suite call a cloud, by keeping the records that a controller would keep.
import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { openVault } from '../../../src/api/startup/vault.ts';
import { LOCATION_TYPES } from '../../../src/providers/location-types.ts';
import { providers } from '../../../src/providers/providers.ts';
import { scratch } from '../../support/billet.ts';

/** Gives the `open` that `providerContract` takes. Each machine has shared resources of its own. */
export function openWithRecords(location, credentials) {
  const home = scratch();
  const open = providers(LOCATION_TYPES, { home, sealer: openVault(join(home, 'key')) });
  const records = new Map();
  return async () => {
    const { machines, cloud } = await open(location, () => credentials);
    const recorded = async (request) => {
      const account = await cloud.account(new AbortController().signal);
      const checkpoint = {};
      const saveCheckpoint = async (fields) => void Object.assign(checkpoint, fields);
      if (!records.has(request.token))
        records.set(request.token, {
          account,
          sharedToken: randomBytes(16).toString('hex'),
          checkpoint,
          saveCheckpoint,
        });
      return { ...request, record: records.get(request.token) };
    };
    const create = async (request, signal) => machines.create(await recorded(request), signal);
    const release = async (request, signal) => {
      await machines.release(await recorded(request), signal);
      await cloud.releaseSharedResources(await recorded(request), signal);
    };
    return { machines: { ...machines, create, release } };
  };
}

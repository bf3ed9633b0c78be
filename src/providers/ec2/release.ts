// Deletes all that carries a token. An empty listing proves nothing, since listings lag and requests arrive late.
import { isBilletError } from '../../model/errors.ts';
import type { CloudRequest, Recorded, Sealer } from '../common/cloud/cloud.ts';
import { MAX_LAG_MS, waitUntil } from '../common/cloud/waiting.ts';
import { type Api, AwsError, ignoring } from './client/api.ts';
import { findInstances, machineOwner, send, sharedOwner, storedRequest } from './launch.ts';
import { listGroups, listKeyPairs, listVolumes } from './listings.ts';
import { isOwnedBy, type Owner, ownedBy } from './tags.ts';

/** An instance that is known to have been launched, and until when EC2 may still deny that. */
interface Launched {
  id: string;
  hiddenUntil: number;
}

/**
 * Releases a machine, with its own security group as the fence. EC2 deletes that group only while no instance uses it,
 * and from then on rejects a request that names it. That settles a create even when its replay is rejected. But EC2
 * also says "no such group" of a group that is too new, so for some minutes only a successful delete counts.
 */
export async function release(api: Api, request: CloudRequest, sealer: Sealer, signal: AbortSignal): Promise<void> {
  const owner = machineOwner(request);
  const { record } = request;
  const groups = await groupsOf(api, owner, signal);
  const fence = storedRequest(request)?.NetworkInterfaces?.[0]?.Groups?.[0];
  const isFenceNew = (): boolean => Date.now() < Number(record.checkpoint.preparedAt) + MAX_LAG_MS;
  const mayStart = fence !== undefined && (groups.includes(fence) || isFenceNew());
  let launched = await settle(api, request, mayStart, sealer, signal);
  let isAnswered = launched !== undefined;

  const isClear = async (): Promise<boolean> => {
    const instances = await findInstances(api, request, signal);
    const hidden = launched && Date.now() < launched.hiddenUntil && instances.length === 0 ? launched.id : undefined;
    if (!hidden) launched = undefined;
    isAnswered ||= instances.length > 0;
    const live = instances.filter(({ State }) => State?.Name !== 'terminated');
    if (hidden) await terminate(api, hidden, signal);
    for (const { InstanceId, State } of live) {
      if (InstanceId && State?.Name !== 'shutting-down') await terminate(api, InstanceId, signal);
    }
    if (hidden || live.length > 0) return false;
    const deletion = fence && (await deleteGroup(api, fence, signal));
    if (deletion === 'in use' || (deletion === 'not found' && !isAnswered && isFenceNew())) return false;
    return deleteGroups(
      api,
      groups.filter((id) => id !== fence),
      signal,
    );
  };
  await waitUntil(
    isClear,
    `its instance has not ended, or the security group ${owner.name} cannot be deleted yet`,
    signal,
  );
  if (fence && !record.checkpoint.instance) await record.saveCheckpoint({ request: undefined });

  for (const volume of await listVolumes(api, ownedBy(owner), signal)) {
    if (!isOwnedBy(volume, owner) || volume.State !== 'available') continue;
    const { VolumeId } = volume;
    await api
      .idempotent(`delete ${VolumeId}`, (ec2, options) => ec2.deleteVolume({ VolumeId }, options), signal)
      .catch(ignoring(/^InvalidVolume\.NotFound$/));
  }
}

/**
 * Learns the outcome of the launch request, by sending it again if need be. That may start an instance only to end it.
 */
async function settle(
  api: Api,
  request: CloudRequest,
  mayStart: boolean,
  sealer: Sealer,
  signal: AbortSignal,
): Promise<Launched | undefined> {
  const { instance, launchedAt } = request.record.checkpoint;
  if (instance) return { id: instance, hiddenUntil: Number(launchedAt) + MAX_LAG_MS };
  const stored = storedRequest(request);
  if (!stored || !mayStart || (await findInstances(api, request, signal)).length > 0) return undefined;
  const id = await send(api, stored, sealer, signal).catch((error) => {
    if (!isBilletError(error) || error.code === 'unavailable') throw error;
  });
  return id ? { id, hiddenUntil: Date.now() + MAX_LAG_MS } : undefined;
}

async function terminate(api: Api, id: string, signal: AbortSignal): Promise<void> {
  await api
    .idempotent(`terminate ${id}`, (ec2, options) => ec2.terminateInstances({ InstanceIds: [id] }, options), signal)
    .catch(ignoring(/^InvalidInstanceID\.NotFound$/));
}

async function groupsOf(api: Api, owner: Owner, signal: AbortSignal): Promise<string[]> {
  const groups = await listGroups(api, ownedBy(owner), signal);
  return groups.filter((group) => isOwnedBy(group, owner)).flatMap(({ GroupId }) => GroupId ?? []);
}

async function deleteGroup(
  api: Api,
  GroupId: string,
  signal: AbortSignal,
): Promise<'deleted' | 'not found' | 'in use'> {
  try {
    await api.idempotent(`delete ${GroupId}`, (ec2, options) => ec2.deleteSecurityGroup({ GroupId }, options), signal);
    return 'deleted';
  } catch (error) {
    if (error instanceof AwsError && error.aws === 'InvalidGroup.NotFound') return 'not found';
    if (error instanceof AwsError && error.aws === 'DependencyViolation') return 'in use';
    throw error;
  }
}

/** Deletes the groups, and returns whether all are gone. It stops at a group that is in use. */
async function deleteGroups(api: Api, ids: string[], signal: AbortSignal): Promise<boolean> {
  for (const id of ids) if ((await deleteGroup(api, id, signal)) === 'in use') return false;
  return true;
}

export async function releaseSharedResources(api: Api, request: Recorded, signal: AbortSignal): Promise<void> {
  const owner = sharedOwner(request);
  const groups = await groupsOf(api, owner, signal);
  await waitUntil(
    () => deleteGroups(api, groups, signal),
    `something else uses the security group ${owner.name}`,
    signal,
  );
  for (const pair of await listKeyPairs(api, ownedBy(owner), signal)) {
    const { KeyName } = pair;
    if (isOwnedBy(pair, owner))
      await api.idempotent(
        `delete the key pair ${KeyName}`,
        (ec2, options) => ec2.deleteKeyPair({ KeyName }, options),
        signal,
      );
  }
}

// The `ec2` location: machines from Amazon EC2.

import type { Instance } from '@aws-sdk/client-ec2';
import type { Location } from '../../model/blueprint/blueprint.ts';
import type { Credentials } from '../../model/machines/credentials.ts';
import type { Cloud, InstanceState, Sealer } from '../common/cloud/cloud.ts';
import { openCloud } from '../common/cloud/cloud-provider.ts';
import type { ProviderContext } from '../location-type.ts';
import type { Inventory, InventoryEntry, Provider } from '../provider.ts';
import { Api } from './client/api.ts';
import { allowSsh, exposePorts } from './firewall.ts';
import { findInstances, launch, machineOwner, sharedOwner, storedRequest } from './launch.ts';
import { listGroups, listInstances, listKeyPairs, listVolumes } from './listings.ts';
import { release, releaseSharedResources } from './release.ts';
import { filter, STORE, type Tagged, TOKEN, tagOf } from './tags.ts';

function connectEc2(location: Location, credentials: Credentials, sealer: Sealer): Cloud {
  let opened: Promise<Api> | undefined;
  const api = (): Promise<Api> => (opened ??= Api.open(location.region as string | undefined, credentials));
  return {
    user: 'admin',
    account: async (signal) => (await api()).account(signal),
    launch: async (request, signal) => launch(await api(), location, request, sealer, signal),
    async observe(request, id, signal) {
      const instances = await findInstances(await api(), request, signal);
      const isPublic = storedRequest(request)?.NetworkInterfaces?.[0]?.AssociatePublicIpAddress === true;
      return stateOf(
        instances.find(({ InstanceId }) => InstanceId === id),
        isPublic,
      );
    },
    exposePorts: async (request, ports, signal) => exposePorts(await api(), machineOwner(request), ports, signal),
    allowSsh: async (request, sshFrom, signal) => allowSsh(await api(), sharedOwner(request), sshFrom, signal),
    release: async (request, signal) => release(await api(), request, sealer, signal),
    releaseSharedResources: async (request, signal) => releaseSharedResources(await api(), request, signal),
    list: async (store, signal) => list(await api(), store, signal),
  };
}

function hasEnded({ State }: Instance): boolean {
  return State?.Name === 'terminated' || State?.Name === 'shutting-down';
}

function stateOf(instance: Instance | undefined, isPublic: boolean): InstanceState {
  if (!instance) return { state: 'absent' };
  const { State, StateReason, PrivateIpAddress: address, PublicIpAddress } = instance;
  const reason = StateReason?.Message || `it is ${State?.Name}`;
  if (hasEnded(instance)) return { state: 'terminated', reason };
  if (State?.Name === 'stopped' || State?.Name === 'stopping') return { state: 'stopped', reason };
  const sshAddress = isPublic ? PublicIpAddress : address;
  return State?.Name === 'running' && address && sshAddress
    ? { state: 'running', address, sshAddress }
    : { state: 'pending' };
}

async function list(api: Api, store: string, signal: AbortSignal): Promise<Omit<Inventory, 'unreachable'>> {
  const ours = filter(`tag:${STORE}`, store);
  const [instances, volumes, groups, pairs] = await Promise.all([
    listInstances(api, ours, signal),
    listVolumes(api, ours, signal),
    listGroups(api, ours, signal),
    listKeyPairs(api, ours, signal),
  ]);
  const isOurs = (thing: Tagged): boolean => tagOf(thing, STORE) === store;
  const entry = (thing: Tagged, id = ''): InventoryEntry => ({ token: tagOf(thing, TOKEN) ?? '', id });
  return {
    resources: instances
      .filter((instance) => isOurs(instance) && !hasEnded(instance))
      .map(({ ClientToken: token = '', InstanceId: id = '' }) => ({ token, id })),
    auxiliary: [
      ...volumes.filter(isOurs).map((volume) => entry(volume, volume.VolumeId)),
      ...groups.filter(isOurs).map((group) => entry(group, group.GroupId)),
      ...pairs.filter(isOurs).map((pair) => entry(pair, `key pair ${pair.KeyName}`)),
    ],
  };
}

export function openEc2(location: Location, context: ProviderContext): Provider {
  return openCloud(location, context, connectEc2);
}

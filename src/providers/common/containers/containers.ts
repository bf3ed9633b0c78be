// Containers and virtual machines on the hosts of any location, made by an LXD on each host.

import { messageOf } from '../../../model/errors.ts';
import type { Instance } from '../../../model/machines/instance.ts';
import { isContainer } from '../../../model/names.ts';
import type { Value } from '../../../model/value.ts';
import { KeyedMutex } from '../../../system/mutex.ts';
import type { Creation, Inventory, MachineRequest, Machines, Provider } from '../../provider.ts';
import { type Api, isRejection, rejection, withApi } from '../lxd/api.ts';
import { type Config, type Devices, type InstanceDefaults, isRootDisk, TAGS } from '../lxd/definition.ts';
import { type Image, parseImage } from '../lxd/image-name.ts';
import { createInstance, listInstances, removeInstance } from '../lxd/instances.ts';
import { lxcExec } from '../lxd/lxc.ts';
import { type ContainerHost, connectThrough, nameOfHost } from './remote.ts';
import { findLxd, setUpLxd } from './setup.ts';
import { devicesOf, subnetOf } from './subnets.ts';
import { setTunnel } from './tunnel.ts';

interface ContainerDetails {
  parent: Instance;
  socket: string;
}

const POOL = 'billet';

/** Serialises the changes that a host's containers share: setting up LXD, and adding or deleting the bridge. */
const hostLocks = new KeyedMutex();

/**
 * The host and bridge of each create under way, by token. A release must keep that bridge, although LXD does not yet
 * count the new container among its users.
 */
const underWay = new Map<string, string>();

function containerDetailsOf({ details }: Instance): ContainerDetails | undefined {
  return details?.container as ContainerDetails | undefined;
}

/** Extends a provider of hosts so that it also creates containers on them, from the image that the setting names. */
export function withContainers(provider: Provider, imageSetting: Value | undefined): Provider {
  const image = parseImage(imageSetting);
  const hosts = provider.machines;
  const hostAt = (instance: Instance): ContainerHost => ({ machines: hosts, instance });
  const machines: Machines = {
    async create(request, signal) {
      if (!request.parent) return hosts.create(request, signal);
      return createContainer(hostAt(request.parent), request, image, signal);
    },
    async release(request, signal) {
      if (!isContainer(request.machine)) return releaseHost(hosts, request, signal);
      if (!request.parent) return;
      const host = hostAt(request.parent);
      await releaseContainer(host, request, signal).catch(async (error) => {
        if (!(await isGone(host, request, signal))) throw error;
      });
    },
    async list(store, recorded, signal) {
      const own = await hosts.list(store, recorded, signal);
      // A host that its cloud has deleted is missing, not unreachable, so it is not searched.
      const present = recorded.filter((host) => !provider.cloud || own.resources.some(({ id }) => id === host.id));
      const onHosts = present.map((instance) => listContainers(hostAt(instance), store, signal));
      const parts = [own, ...(await Promise.all(onHosts))];
      return {
        auxiliary: own.auxiliary,
        resources: parts.flatMap(({ resources }) => resources),
        unreachable: parts.flatMap(({ unreachable }) => unreachable),
      };
    },
    exec(instance, argv, signal) {
      const container = containerDetailsOf(instance);
      if (!container) return hosts.exec(instance, argv, signal);
      return hosts.exec(container.parent, lxcExec(container.socket, instance.id, argv), signal);
    },
    shell(instance, argv, terminal) {
      const container = containerDetailsOf(instance);
      if (!container) return hosts.shell(instance, argv, terminal);
      return hosts.shell(container.parent, lxcExec(container.socket, instance.id, argv, terminal), terminal);
    },
    isDisposable: (request) => isContainer(request.machine) || (hosts.isDisposable?.(request) ?? false),
    instanceStatus: hosts.instanceStatus?.bind(hosts),
  };
  return {
    ...provider,
    machines,
    network: { setPeers: (request, signal) => setTunnel(hostAt(request.instance), request, signal) },
  };
}

function keyOf({ instance }: ContainerHost): string {
  return `${instance.id} ${instance.address}`;
}

function withHostApi<T>(
  host: ContainerHost,
  socket: string,
  signal: AbortSignal,
  work: (api: Api) => Promise<T>,
): Promise<T> {
  return withApi(() => connectThrough(host, socket), signal, work);
}

async function createContainer(
  host: ContainerHost,
  request: MachineRequest,
  image: Image,
  signal: AbortSignal,
): Promise<Creation<Instance>> {
  const key = keyOf(host);
  let daemon: { socket: string; isNested: boolean };
  try {
    daemon = await hostLocks.run(key, () => setUpLxd(host, signal));
  } catch (error) {
    if (isRejection(error)) return { outcome: 'rejected', reason: error.message };
    throw error;
  }
  underWay.set(request.token, `${key} ${devicesOf(request).bridge}`);
  try {
    const creation = await withHostApi(host, daemon.socket, signal, (api) => {
      const defaults = (): Promise<InstanceDefaults> =>
        hostLocks.run(key, () => prepare(api, request, daemon.isNested));
      return createInstance(api, request, { daemon: key, image, defaults });
    });
    if (creation.outcome !== 'created') return creation;
    const container = { parent: host.instance, socket: daemon.socket } satisfies ContainerDetails as unknown as Value;
    return { ...creation, resource: { ...creation.resource, details: { container } } };
  } finally {
    underWay.delete(request.token);
  }
}

async function prepare(api: Api, request: MachineRequest, isNested: boolean): Promise<InstanceDefaults> {
  return {
    // No profiles, since the host's own may join the container to networks that other hosts cannot reach.
    profiles: [],
    // A nested container is privileged, since an unprivileged host has no range of ids to spare. Its root is then the
    // host's root, who has no rights outside the host.
    config: isNested ? { 'security.privileged': 'true' } : {},
    devices: {
      root: { type: 'disk', path: '/', pool: await ensurePool(api) },
      eth0: { type: 'nic', name: 'eth0', network: await ensureBridge(api, request) },
    },
  };
}

/** Returns the storage pool of the default profile. If there is none, it creates a `dir` pool. */
async function ensurePool(api: Api): Promise<string> {
  const { devices } = await api.get<{ devices: Devices }>('/profiles/default');
  const pool = Object.values(devices).find(isRootDisk)?.pool;
  if (pool) return pool;
  if (!(await api.find(`/storage-pools/${POOL}`)))
    await api.change('POST', '/storage-pools', { name: POOL, driver: 'dir' });
  return POOL;
}

interface Bridge {
  config: Config;
  used_by: string[] | null;
}

async function ensureBridge(api: Api, request: MachineRequest): Promise<string> {
  const { bridge } = devicesOf(request);
  const found = await api.find<Bridge>(`/networks/${bridge}`);
  if (found?.config[TAGS.store] === request.store) return bridge;
  if (found) throw rejection(`the host has a network named ${bridge}, which billet did not make`);
  const config = {
    'ipv4.address': `${subnetOf(request, request.machine)}.1/24`,
    'ipv4.nat': 'true',
    'ipv6.address': 'none',
    [TAGS.store]: request.store,
    [TAGS.deployment]: request.deployment,
  };
  await api.change('POST', '/networks', { name: bridge, type: 'bridge', config });
  return bridge;
}

/**
 * Releases a host. One that outlives its release first loses its tunnel, which it would otherwise raise at every boot.
 */
async function releaseHost(machines: Machines, request: MachineRequest, signal: AbortSignal): Promise<void> {
  const instance = request.resource;
  if (instance && !machines.isDisposable?.(request))
    await setTunnel({ machines, instance }, { ...request, instance, peers: [] }, signal);
  await machines.release(request, signal);
}

async function releaseContainer(host: ContainerHost, request: MachineRequest, signal: AbortSignal): Promise<void> {
  const socket = await findLxd(host, signal);
  if (!socket) return;
  const [key, { bridge }] = [keyOf(host), devicesOf(request)];
  await withHostApi(host, socket, signal, async (api) => {
    await removeInstance(api, request);
    await hostLocks.run(key, async () => {
      if ([...underWay.values()].includes(`${key} ${bridge}`)) return;
      const found = await api.find<Bridge>(`/networks/${bridge}`);
      const isSpare = found?.config[TAGS.store] === request.store && !found.used_by?.length;
      if (isSpare) await api.change('DELETE', `/networks/${bridge}`);
    });
  });
}

/** Whether the host has been deleted, and its containers with it. */
async function isGone(
  { machines, instance }: ContainerHost,
  request: MachineRequest,
  signal: AbortSignal,
): Promise<boolean> {
  if (!machines.isDisposable?.(request)) return false;
  const { resources, unreachable } = await machines.list(request.store, [instance], signal);
  return unreachable.length === 0 && !resources.some(({ id }) => id === instance.id);
}

async function listContainers(host: ContainerHost, store: string, signal: AbortSignal): Promise<Inventory> {
  try {
    const socket = await findLxd(host, signal);
    const resources = socket ? await withHostApi(host, socket, signal, (api) => listInstances(api, store)) : [];
    return { resources, unreachable: [] };
  } catch (error) {
    return { resources: [], unreachable: [{ place: nameOfHost(host), reason: messageOf(error) }] };
  }
}

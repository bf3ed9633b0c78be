// Containers and virtual machines on the hosts of any location, made by an LXD on each host.
import type { Location } from '../../model/blueprint/blueprint.ts';
import { messageOf } from '../../model/errors.ts';
import type { Instance } from '../../model/machines/instance.ts';
import { isContainer } from '../../model/names.ts';
import type { Value } from '../../model/value.ts';
import type { Creation, Inventory, MachineRequest, Provider } from '../provider.ts';
import { inTurn } from '../turns.ts';
import { type Api, isRefusal, refusal, withApi } from './api.ts';
import { type Config, type Devices, isRootDisk, type Surroundings, TAGS } from './definition.ts';
import { type Image, parseImage } from './image.ts';
import { createInstance, listInstances, removeInstance } from './instances.ts';
import { lxcExec } from './lxc.ts';
import { connectThrough, type Host, nameOfHost } from './remote.ts';
import { findLxd, setUpLxd } from './setup.ts';
import { devicesOf, subnetOf } from './subnets.ts';
import { setTunnel } from './tunnel.ts';

interface Whereabouts {
  parent: Instance;
  socket: string;
}

const POOL = 'billet';

/** The creates under way, by token. Each needs its bridge before LXD counts it among the bridge's users. */
const underWay = new Map<string, string>();

function whereaboutsOf({ details }: Instance): Whereabouts | undefined {
  return details?.container as Whereabouts | undefined;
}

export function withContainers(provider: Provider, location: Location): Provider {
  const image = parseImage(location['container-image'] ?? (location.type === 'lxd' ? location.image : undefined));
  return {
    async create(request, signal) {
      if (!request.parent) return provider.create(request, signal);
      return createContainer({ provider, instance: request.parent }, request, image, signal);
    },
    async release(request, signal) {
      if (!isContainer(request.machine)) await releaseHost(provider, request, signal);
      else if (request.parent) {
        const host = { provider, instance: request.parent };
        await releaseContainer(host, request, signal).catch(async (error) => {
          if (!(await isGone(host, request, signal))) throw error;
        });
      }
    },
    isDisposable: (request) => isContainer(request.machine) || (provider.isDisposable?.(request) ?? false),
    async list(store, hosts, signal) {
      const own = await provider.list(store, hosts, signal);
      // One that its cloud has deleted is missing, and not out of reach.
      const there = hosts.filter(({ id }) => !provider.cloud || own.machines.some(({ instance }) => instance === id));
      const onHosts = there.map((instance) => listContainers({ provider, instance }, store, signal));
      const parts = [own, ...(await Promise.all(onHosts))];
      return {
        sideObjects: own.sideObjects,
        machines: parts.flatMap(({ machines }) => machines),
        unseen: parts.flatMap(({ unseen }) => unseen),
      };
    },
    cloud: provider.cloud,
    check: provider.check?.bind(provider),
    survey: provider.survey?.bind(provider),
    shell(instance, argv, terminal) {
      const place = whereaboutsOf(instance);
      if (!place) return provider.shell(instance, argv, terminal);
      return provider.shell(place.parent, lxcExec(place.socket, instance.id, argv, terminal), terminal);
    },
    exec(instance, argv, signal) {
      const place = whereaboutsOf(instance);
      if (!place) return provider.exec(instance, argv, signal);
      return provider.exec(place.parent, lxcExec(place.socket, instance.id, argv), signal);
    },
    network: (request, signal) => setTunnel({ provider, instance: request.instance }, request, signal),
  };
}

function keyOf({ instance }: Host): string {
  return `${instance.id} ${instance.address}`;
}

function withHostApi<T>(host: Host, socket: string, signal: AbortSignal, work: (api: Api) => Promise<T>): Promise<T> {
  return withApi(() => connectThrough(host, socket), signal, work);
}

async function createContainer(
  host: Host,
  request: MachineRequest,
  image: Image,
  signal: AbortSignal,
): Promise<Creation> {
  const key = keyOf(host);
  let daemon: { socket: string; isNested: boolean };
  try {
    daemon = await inTurn(key, () => setUpLxd(host, signal));
  } catch (error) {
    if (isRefusal(error)) return { outcome: 'refused', reason: error.message };
    throw error;
  }
  underWay.set(request.token, `${key} ${devicesOf(request).bridge}`);
  try {
    const creation = await withHostApi(host, daemon.socket, signal, (api) => {
      const surroundings = (): Promise<Surroundings> => inTurn(key, () => prepare(api, request, daemon.isNested));
      return createInstance(api, request, { daemon: key, image, surroundings });
    });
    if (creation.outcome !== 'made') return creation;
    const container = { parent: host.instance, socket: daemon.socket } satisfies Whereabouts as unknown as Value;
    return { ...creation, instance: { ...creation.instance, details: { container } } };
  } finally {
    underWay.delete(request.token);
  }
}

async function prepare(api: Api, request: MachineRequest, isNested: boolean): Promise<Surroundings> {
  return {
    // The host's own profiles may join it to networks that other hosts cannot reach.
    profiles: [],
    // An unprivileged host has no range of ids to spare. Its root, and so theirs, is nobody outside it.
    config: isNested ? { 'security.privileged': 'true' } : {},
    devices: {
      root: { type: 'disk', path: '/', pool: await ensurePool(api) },
      eth0: { type: 'nic', name: 'eth0', network: await ensureBridge(api, request) },
    },
  };
}

/** The pool of the default profile, or else a plain folder. */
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
  if (found) throw refusal(`the host has a network named ${bridge}, which billet did not make`);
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

/** A host that outlives its release would keep its tunnel, and raise it at every boot. */
async function releaseHost(provider: Provider, request: MachineRequest, signal: AbortSignal): Promise<void> {
  const { instance } = request;
  if (instance && !provider.isDisposable?.(request))
    await setTunnel({ provider, instance }, { ...request, instance, peers: [] }, signal);
  await provider.release(request, signal);
}

async function releaseContainer(host: Host, request: MachineRequest, signal: AbortSignal): Promise<void> {
  const socket = await findLxd(host, signal);
  if (!socket) return;
  const [key, { bridge }] = [keyOf(host), devicesOf(request)];
  await withHostApi(host, socket, signal, async (api) => {
    await removeInstance(api, request);
    await inTurn(key, async () => {
      if ([...underWay.values()].includes(`${key} ${bridge}`)) return;
      const found = await api.find<Bridge>(`/networks/${bridge}`);
      const isSpare = found?.config[TAGS.store] === request.store && !found.used_by?.length;
      if (isSpare) await api.change('DELETE', `/networks/${bridge}`);
    });
  });
}

/** A host that has been deleted has taken its containers with it. */
async function isGone({ provider, instance }: Host, request: MachineRequest, signal: AbortSignal): Promise<boolean> {
  if (!provider.isDisposable?.(request)) return false;
  const { machines, unseen } = await provider.list(request.store, [instance], signal);
  return unseen.length === 0 && !machines.some((machine) => machine.instance === instance.id);
}

async function listContainers(host: Host, store: string, signal: AbortSignal): Promise<Inventory> {
  try {
    const socket = await findLxd(host, signal);
    const machines = socket ? await withHostApi(host, socket, signal, (api) => listInstances(api, store)) : [];
    return { machines, unseen: [] };
  } catch (error) {
    return { machines: [], unseen: [{ place: nameOfHost(host), reason: messageOf(error) }] };
  }
}

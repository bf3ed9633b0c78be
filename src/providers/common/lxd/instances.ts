// Makes and removes LXD instances so that none is leaked, and none but billet's own is touched.
//
// LXD cannot cancel a create, and one that was sent may not show yet. So every create names an empty profile of its
// own, the permit. LXD refuses a create whose profile is missing, and keeps a profile that an instance uses: once
// the permit is deleted, nothing more can come of any create that was ever sent.

import { BilletError } from '../../../model/errors.ts';
import { architectureOf } from '../../../model/machines/architectures.ts';
import { parseConstraints } from '../../../model/machines/constraints.ts';
import type { Instance } from '../../../model/machines/instance.ts';
import { poll, retry } from '../../../system/retry.ts';
import type { Creation, Inventory, MachineRequest } from '../../provider.ts';
import { type Api, isFinished, isRejection, type Operation, rejection } from './api.ts';
import { type Config, type Devices, define, type InstanceDefaults, nameOf, TAGS, tagsOf } from './definition.ts';
import { sourceOf } from './image.ts';
import { type Image, parseImage } from './image-name.ts';

interface LxdInstance {
  name: string;
  status: string;
  config: Config;
  profiles: string[];
  devices: Devices;
}

interface State {
  status: string;
  network: Record<string, { hwaddr: string; addresses: { family: string; scope: string; address: string }[] }> | null;
}

/** One LXD, and how instances are made there. */
interface LxdTarget {
  /** Tells one LXD from another. */
  daemon: string;
  image: Image;
  defaults(): Promise<InstanceDefaults>;
}

/**
 * The config key of the instance's address. It is set last, so an instance without it may be half unpacked, and no unit
 * has ever reached it.
 */
const ADDRESS = 'user.billet.address';
const HOME = '/var/lib/billet';
const ADDRESS_POLLING = { firstDelayMs: 200, maxDelayMs: 200, timeoutMs: 180_000 };
const REMOVAL_RETRIES = { firstDelayMs: 100, maxDelayMs: 200, attempts: 3 };

const permitOf = (request: MachineRequest): string => `billet-${request.token}`;
const pathOf = (request: MachineRequest): string => `/instances/${nameOf(request)}`;
const isOurs = ({ config }: { config: Config }, { token, store }: MachineRequest): boolean =>
  config[TAGS.token] === token && config[TAGS.store] === store;

export async function createInstance(
  api: Api,
  request: MachineRequest,
  target: LxdTarget,
): Promise<Creation<Instance>> {
  await awaitTasks(api, request);
  const found = await api.find<LxdInstance>(pathOf(request));
  if (found && !isOurs(found, request)) {
    return {
      outcome: 'rejected',
      reason: `LXD already has an instance named ${found.name}, which is not this machine`,
    };
  }
  let address = found?.config[ADDRESS];
  try {
    if (found && !address) await deleteInstance(api, request);
    address ??= await createAndStart(api, request, target);
  } catch (error) {
    if (!isRejection(error)) throw error;
    // An earlier create has arrived meanwhile. The next attempt waits for it to end.
    if (/already exists|is busy running/.test(error.message)) throw new BilletError('unavailable', error.message);
    await removeInstance(api, request);
    return { outcome: 'rejected', reason: error.message };
  }
  await withdrawPermit(api, request);
  return { outcome: 'created', resource: instanceOf(nameOf(request), address) };
}

function instanceOf(id: string, address: string): Instance {
  const directories = { agentDir: `${HOME}/agent`, unitsDir: `${HOME}/units`, runtimesDir: `${HOME}/runtimes` };
  return { id, address, sharesHost: false, boots: true, ...directories };
}

async function createAndStart(api: Api, request: MachineRequest, target: LxdTarget): Promise<string> {
  const { 'image-id': image, arch } = parseConstraints(request.constraints);
  if (arch) await checkArchitecture(api, arch);
  const definition = define(request, await target.defaults());
  const source = await sourceOf(api, image ? imageOf(image) : target.image, target.daemon);
  const [path, permit] = [pathOf(request), permitOf(request)];
  if (!(await api.find(`/profiles/${permit}`))) {
    const description = `Lets billet create ${definition.name}`;
    await api.change('POST', '/profiles', { name: permit, description, config: tagsOf(request) });
  }
  await api.change('POST', '/instances', { ...definition, source, profiles: [...definition.profiles, permit] });
  await api.change('PUT', `${path}/state`, { action: 'start' });

  const { nic, address } = await awaitAddress(api, path);
  const device = definition.devices[nic];
  const network = device?.network && (await api.find<{ type: string }>(`/networks/${device.network}`));
  // On a bridge whose DHCP is LXD's own, the address is made permanent, since units are told each other's addresses.
  const devices = network && network.type === 'bridge' ? { [nic]: { ...device, 'ipv4.address': address } } : {};
  await api.change('PATCH', path, { profiles: definition.profiles, config: { [ADDRESS]: address }, devices });
  return address;
}

function imageOf(text: string): Image {
  try {
    return parseImage(text);
  } catch (error) {
    throw rejection((error as BilletError).message);
  }
}

async function checkArchitecture(api: Api, wanted: string): Promise<void> {
  const { environment } = await api.get<{ environment: { kernel_architecture: string } }>('');
  const actual = architectureOf(environment.kernel_architecture);
  if (actual !== wanted) throw rejection(`cannot meet arch=${wanted}: LXD runs on ${actual}`);
}

/**
 * Waits for an IPv4 address on one of LXD's own interfaces, and not on a bridge that something in the image has made.
 */
async function awaitAddress(api: Api, path: string): Promise<{ nic: string; address: string }> {
  const { config } = await api.get<LxdInstance>(path);
  const nics = Object.entries(config).flatMap(([key, mac]) => {
    const nic = /^volatile\.(.+)\.hwaddr$/.exec(key)?.[1];
    return nic ? [{ nic, mac }] : [];
  });
  const findAddress = async (): Promise<{ nic: string; address: string } | undefined> => {
    const { status, network } = await api.get<State>(`${path}/state`);
    if (status === 'Stopped') throw rejection('it stopped right after its start; check that its image boots');
    for (const { nic, mac } of nics) {
      const addresses = Object.values(network ?? {}).find(({ hwaddr }) => hwaddr === mac)?.addresses;
      const address = addresses?.find(({ family, scope }) => family === 'inet' && scope === 'global')?.address;
      if (address) return { nic, address };
    }
    return undefined;
  };
  const found = await poll(findAddress, { ...ADDRESS_POLLING, signal: api.signal });
  if (found) return found;
  throw rejection('it got no IPv4 address; check that its image asks for one, and that no firewall blocks DHCP');
}

export async function listInstances(api: Api, store: string): Promise<Inventory['resources']> {
  const instances = await api.get<LxdInstance[]>('/instances?recursion=1');
  return instances
    .filter(({ config }) => config[TAGS.store] === store)
    .map(({ name, config }) => ({ token: config[TAGS.token] ?? '', id: name }));
}

export async function removeInstance(api: Api, request: MachineRequest): Promise<void> {
  const remove = async (): Promise<void> => {
    await deleteInstance(api, request);
    await withdrawPermit(api, request);
  };
  // LXD rejects a step if a create has arrived in between, or if somebody else has stopped or deleted the instance.
  await retry(remove, { ...REMOVAL_RETRIES, shouldRetry: isRejection, signal: api.signal });
}

async function deleteInstance(api: Api, request: MachineRequest): Promise<void> {
  const path = pathOf(request);
  const seen = await api.find<LxdInstance>(path);
  if (!seen || !isOurs(seen, request)) return;
  // An instance that is still being created already shows as stopped, and deleting it fails.
  await awaitTasks(api, request);
  const found = await api.find<LxdInstance>(path);
  if (!found || !isOurs(found, request)) return;
  if (found.status !== 'Stopped') await api.change('PUT', `${path}/state`, { action: 'stop', force: true });
  await api.change('DELETE', path);
}

async function withdrawPermit(api: Api, request: MachineRequest): Promise<void> {
  const path = `/profiles/${permitOf(request)}`;
  if (await api.find(path)) await api.change('DELETE', path);
}

/**
 * Waits for LXD's tasks on the instance to end. It does not wait for commands in the instance, which may run for ever.
 */
async function awaitTasks(api: Api, request: MachineRequest): Promise<void> {
  const byStatus = await api.get<Record<string, (Operation & { class: string })[]> | null>('/operations?recursion=1');
  for (const operation of Object.values(byStatus ?? {}).flat()) {
    const concerns = operation.resources?.instances?.some((url) => url.split('?')[0] === `/1.0${pathOf(request)}`);
    if (concerns && operation.class === 'task' && !isFinished(operation)) await api.outcome(operation);
  }
}

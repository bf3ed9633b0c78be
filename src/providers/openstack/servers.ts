// Making and deleting a server. Nova cannot tell a repeated request from a new one, so a token boots at most once, and
// on a port that is made beforehand: once that port is deleted, a request that is still under way can start nothing.
import type { Location } from '../../model/blueprint/blueprint.ts';
import { BilletError } from '../../model/errors.ts';
import type { CloudRequest, InstanceState, Launch } from '../common/cloud/cloud.ts';
import { waitUntil } from '../common/cloud/waiting.ts';
import { machineName } from '../provider.ts';
import { type Choices, choose } from './choices.ts';
import type { Api } from './client/api.ts';
import { asClause } from './client/http.ts';
import { sharedGroups } from './groups.ts';
import {
  ADDRESS,
  isGone,
  KEY_PAIR,
  markOf,
  ownedBy,
  PORT,
  type Port,
  SERVER,
  type Server,
  serversOf,
  tagsOf,
  tokenOn,
} from './objects.ts';

/** The statuses in which a server stays until somebody acts. */
const STOPPED = ['SHUTOFF', 'PAUSED', 'SUSPENDED', 'SHELVED', 'SHELVED_OFFLOADED', 'RESCUE'];

async function boot(api: Api, location: Location, request: Launch): Promise<string> {
  const { record, constraints, zone, publicKey, userData } = request;
  const [name, mark] = [machineName(request), markOf(request)];
  const choices = await choose(api, location, constraints);
  const groups = await sharedGroups(api, request);

  await record.saveCheckpoint({ choices });
  const fields = { name, description: mark, network_id: choices.network, security_groups: groups };
  const port = await api.create<Port>(PORT, fields);
  const floating =
    choices.floatingNetwork &&
    (await api.create<{ floating_ip_address: string }>(ADDRESS, {
      description: mark,
      floating_network_id: choices.floatingNetwork,
      port_id: port.id,
    }));
  await api.create(KEY_PAIR, { name: mark, public_key: publicKey });

  const server = {
    name,
    imageRef: choices.image,
    flavorRef: choices.flavor,
    networks: [{ port: port.id }],
    key_name: mark,
    tags: tagsOf(request),
    ...(zone && { availability_zone: zone }),
  };
  await record.saveCheckpoint({ server, ...(floating && { floating: floating.floating_ip_address }) });
  return (await api.create<Server>(SERVER, { ...server, user_data: Buffer.from(userData).toString('base64') })).id;
}

/** Boots the server. After an interrupted attempt, it only looks for that attempt's server, and requests no other. */
export async function launch(api: Api, location: Location, request: Launch): Promise<string | undefined> {
  const isFresh = !request.record.checkpoint.choices;
  const id = isFresh ? await boot(api, location, request) : (await serversOf(api, request))[0]?.id;
  // Nova has copied the key, so the key pair goes now. It belongs to this user, so a colleague who releases the machine
  // could not delete it.
  if (id) await api.delete(KEY_PAIR, markOf(request));
  return id;
}

export async function observe(api: Api, { record }: CloudRequest, id: string): Promise<InstanceState> {
  const server = await api.find<Server>(SERVER, id);
  // Nova knows a server from the moment that it tells its id.
  if (isGone(server) || server.status === 'DELETED')
    return { state: 'terminated', reason: 'the cloud no longer has it' };
  const { status, fault, addresses = {} } = server;
  if (status === 'ERROR')
    return { state: 'stopped', reason: asClause(fault?.message ?? 'it is in ERROR, with no reason given') };
  if (STOPPED.includes(status)) return { state: 'stopped', reason: `its status is ${status}` };
  const fixed = Object.values(addresses)
    .flat()
    .filter((address) => address['OS-EXT-IPS:type'] !== 'floating');
  if (status !== 'ACTIVE' || fixed.length === 0) return { state: 'pending' };
  const address = fixed.find(({ version }) => version === 4)?.addr;
  if (!address) return { state: 'stopped', reason: 'it has no IPv4 address; set the location\'s "network" to another' };
  return { state: 'running', address, sshAddress: record.checkpoint.floating?.toString() ?? address };
}

export async function release(api: Api, request: CloudRequest): Promise<void> {
  const { store, token, record } = request;
  const { choices, server: sent, instance } = record.checkpoint;
  if (!choices) return;
  const ports = await ownedBy<Port>(api, PORT, request);
  // Known servers are fetched by id: a list silently skips a cell that is down, and a fetch does not.
  const ids = new Set([instance, ...ports.map(({ device_id }) => device_id)].flatMap((id) => id || []));

  /** Deletes the machine's servers, and returns whether any was left. */
  const deleteServers = async (): Promise<boolean> => {
    if (sent && !instance) for (const { id } of await serversOf(api, request)) ids.add(id);
    for (const id of ids) {
      const server = await api.find<Server>(SERVER, id);
      if (isGone(server)) ids.delete(id);
      else if (tokenOn(server, store) === token) {
        if (server.status !== 'DELETED' && server['OS-EXT-STS:task_state'] !== 'deleting') await api.delete(SERVER, id);
      } else if (id === instance) {
        const advice = `delete it yourself, or give it the tags ${tagsOf(request).join(' and ')} again`;
        throw new BilletError('conflict', `the server ${id} no longer carries billet's tags; ${advice}`);
      } else ids.delete(id);
    }
    return ids.size > 0;
  };

  // The servers go first, so that a server that is locked, or has been taken over, keeps its addresses.
  if (ids.size > 0) await deleteServers();
  if ((choices as Choices).floatingNetwork)
    for (const { id } of await ownedBy(api, ADDRESS, request)) await api.delete(ADDRESS, id);
  for (const { id } of ports) await api.delete(PORT, id);
  await api.delete(KEY_PAIR, markOf(request));
  await waitUntil(async () => !(await deleteServers()), 'the cloud is still deleting its server', api.signal);
}

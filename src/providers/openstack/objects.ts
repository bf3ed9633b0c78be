// What billet creates in a project, and the marks by which it recognises those objects.
import type { Api, Kind } from './client/api.ts';

export const SERVER: Kind = { service: 'compute', path: '/servers', name: 'server', noun: 'server' };
export const KEY_PAIR: Kind = { service: 'compute', path: '/os-keypairs', name: 'keypair', noun: 'key pair' };
export const PORT: Kind = { service: 'network', path: '/ports', name: 'port', noun: 'port' };
export const ADDRESS: Kind = { service: 'network', path: '/floatingips', name: 'floatingip', noun: 'floating address' };
export const GROUP: Kind = {
  service: 'network',
  path: '/security-groups',
  name: 'security_group',
  noun: 'security group',
};

export interface Server {
  id: string;
  name: string;
  status: string;
  'OS-EXT-STS:task_state'?: string | null;
  tags?: string[];
  fault?: { message: string };
  addresses?: Record<string, { addr: string; version: number; 'OS-EXT-IPS:type'?: string }[]>;
}

/** Any of Neutron's objects. */
export interface Described {
  id: string;
  name?: string;
  project_id: string;
  description: string;
  revision_number?: number;
}

export interface Port extends Described {
  device_id: string;
  security_groups: string[];
}

/** The store's id, and a machine's token or a shared token. */
export interface Owner {
  store: string;
  token: string;
}

/**
 * The mark for an object with no tags. It is the description of a Neutron object, which takes no tags as it is created,
 * and the name of a key pair.
 */
export function markOf({ store, token }: Owner): string {
  return `billet-${store}-${token}`;
}

export function tokenIn(mark: string, store: string): string | undefined {
  const prefix = markOf({ store, token: '' });
  return mark.startsWith(prefix) ? mark.slice(prefix.length) : undefined;
}

/** A server's tags. There are two, since a tag has room for only 60 characters. */
export function tagsOf({ store, token }: Owner): [string, string] {
  return [`billet-store=${store}`, `billet-token=${token}`];
}

export function tokenOn({ tags = [] }: Server, store: string): string | undefined {
  const [storeTag, prefix] = tagsOf({ store, token: '' });
  return tags.includes(storeTag) ? tags.find((tag) => tag.startsWith(prefix))?.slice(prefix.length) : undefined;
}

export async function serversOf(api: Api, owner: Owner): Promise<Server[]> {
  const listed = await api.list<Server>(SERVER, { tags: tagsOf(owner).join() });
  return listed.filter((server) => tokenOn(server, owner.store) === owner.token);
}

/**
 * Lists this project's objects. An administrator's lists, and lists of shared things, hold other projects' objects too.
 */
export async function inProject<T extends Described>(api: Api, kind: Kind, filters = {}): Promise<T[]> {
  const { project } = await api.session();
  return (await api.list<T>(kind, { project_id: project, ...filters })).filter((one) => one.project_id === project);
}

export async function ownedBy<T extends Described>(api: Api, kind: Kind, owner: Owner): Promise<T[]> {
  const description = markOf(owner);
  return (await inProject<T>(api, kind, { description })).filter((one) => one.description === description);
}

/**
 * Whether the server counts as deleted. Nova may keep a SOFT_DELETED server for days, but is still clearing away a
 * DELETED one.
 */
export function isGone(server: Server | undefined): server is undefined {
  return !server || server.status === 'SOFT_DELETED';
}

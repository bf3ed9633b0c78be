// A deployment's security groups: one for all its machines, and one for each set of exposed ports. A group for each
// machine would be simpler, but a project's usual quota is ten.
import { createHash } from 'node:crypto';
import { BilletError } from '../../model/errors.ts';
import { same } from '../../model/value.ts';
import { KeyedMutex } from '../../system/mutex.ts';
import {
  ANYWHERE,
  type CloudRequest,
  type Launch,
  type Recorded,
  SSH_PORT,
  sharedName,
} from '../common/cloud/cloud.ts';
import { type Api, ignoring, type Kind } from './client/api.ts';
import { type Described, GROUP, markOf, type Owner, ownedBy, PORT, type Port } from './objects.ts';

const RULE: Kind = { service: 'network', path: '/security-group-rules', name: 'security_group_rule', noun: 'rule' };

interface IngressRule {
  protocol: string | null;
  port_range_min: number | null;
  port_range_max: number | null;
  remote_ip_prefix: string | null;
  remote_group_id: string | null;
}

interface Group extends Described {
  name: string;
  security_group_rules: (IngressRule & { id: string; direction: string })[];
}

/** Neutron's names have room for 255 characters. */
const MAX_NAME_LENGTH = 255;

/** Serialises the changes to the groups of one shared token, since Neutron would create a name twice. */
const groupLocks = new KeyedMutex();

function sharedOwner({ store, record }: Recorded): Owner {
  return { store, token: record.sharedToken };
}

function tcp(port: number, range: string): IngressRule {
  return {
    protocol: 'tcp',
    port_range_min: port,
    port_range_max: port,
    remote_ip_prefix: range,
    remote_group_id: null,
  };
}

function members({ id }: Group): IngressRule {
  return { protocol: null, port_range_min: null, port_range_max: null, remote_ip_prefix: null, remote_group_id: id };
}

function isRuleFor(rule: IngressRule, opening: IngressRule): boolean {
  return Object.entries(opening).every(([key, value]) => rule[key as keyof IngressRule] === value);
}

async function addRules(api: Api, { id, security_group_rules: rules }: Group, openings: IngressRule[]): Promise<void> {
  for (const opening of openings.filter((one) => !rules.some((rule) => isRuleFor(rule, one)))) {
    const fields = { ...opening, security_group_id: id, direction: 'ingress', ethertype: 'IPv4' };
    await api.create(RULE, fields).catch(ignoring('SecurityGroupRuleExists'));
  }
}

/**
 * Finds or creates the group of that name, and adds its rules. A request that arrived late may have created a
 * duplicate. All duplicates are returned, so that any two machines have a group in common.
 */
async function ensureGroups(
  api: Api,
  shared: Owner,
  known: Group[],
  name: string,
  openings: (group: Group) => IngressRule[],
): Promise<string[]> {
  const groups = known.filter((group) => group.name === name);
  if (groups.length === 0) groups.push(await api.create<Group>(GROUP, { name, description: markOf(shared) }));
  for (const group of groups) await addRules(api, group, openings(group));
  return groups.map(({ id }) => id);
}

/** Returns the ids of the groups that allow SSH, and traffic between the deployment's machines. */
export function sharedGroups(api: Api, launch: Launch): Promise<string[]> {
  const shared = sharedOwner(launch);
  const openings = (group: Group): IngressRule[] => [
    members(group),
    ...launch.sshFrom.map((range) => tcp(SSH_PORT, range)),
  ];
  return groupLocks.run(shared.token, async () =>
    ensureGroups(api, shared, await ownedBy(api, GROUP, shared), sharedName(launch), openings),
  );
}

export function allowSsh(api: Api, request: CloudRequest, sshFrom: string[]): Promise<void> {
  const shared = sharedOwner(request);
  return groupLocks.run(shared.token, async () => {
    const groups = (await ownedBy<Group>(api, GROUP, shared)).filter(({ name }) => name === sharedName(request));
    for (const group of groups) {
      await addRules(
        api,
        group,
        sshFrom.map((range) => tcp(SSH_PORT, range)),
      );
      for (const rule of group.security_group_rules) {
        const { id, direction, remote_ip_prefix: range } = rule;
        const isSsh = direction === 'ingress' && range !== null && isRuleFor(rule, tcp(SSH_PORT, range));
        if (isSsh && !sshFrom.includes(range)) await api.delete(RULE, id);
      }
    }
  });
}

function exposingName(request: CloudRequest, ports: number[]): string {
  const name = `${sharedName(request)}-tcp-${ports.join('-')}`;
  const digest = createHash('sha256').update(name).digest('hex');
  return name.length > MAX_NAME_LENGTH ? `${sharedName(request)}-tcp-${digest}` : name;
}

/** Puts the machine's port in the group for these TCP ports. Groups that somebody else has put on the port stay. */
export function exposePorts(api: Api, request: CloudRequest, ports: number[]): Promise<void> {
  const shared = sharedOwner(request);
  return groupLocks.run(shared.token, async () => {
    const [port] = await ownedBy<Port>(api, PORT, request);
    if (!port) throw new BilletError('failed', 'its port has been deleted');
    const known = await ownedBy<Group>(api, GROUP, shared);
    const openings = (): IngressRule[] => ports.map((number) => tcp(number, ANYWHERE));
    const wanted =
      ports.length > 0 ? await ensureGroups(api, shared, known, exposingName(request, ports), openings) : [];
    const exposing = known.filter(({ name }) => name.startsWith(`${sharedName(request)}-tcp-`)).map(({ id }) => id);
    // Stale groups that are not on the port count too: an earlier change may have taken one off, and lost its reply.
    // Neutron refuses to delete a group that is in use.
    const stale = exposing.filter((id) => !wanted.includes(id));
    const groups = [...new Set([...port.security_groups, ...wanted])].filter((id) => !stale.includes(id));
    if (!same(groups, port.security_groups)) await api.update(PORT, port, { security_groups: groups });
    for (const id of stale) await api.delete(GROUP, id).catch(ignoring('SecurityGroupInUse'));
  });
}

export async function deleteGroups(api: Api, request: Recorded): Promise<void> {
  for (const { id } of await ownedBy(api, GROUP, sharedOwner(request))) await api.delete(GROUP, id);
}

// A fleet's security groups: one for all its machines, and one for each set of exposed ports. A group for each machine
// would be simpler, but a project's usual quota is ten.
import { createHash } from 'node:crypto';
import { BilletError } from '../../model/errors.ts';
import { same } from '../../model/value.ts';
import { KeyedMutex } from '../../system/mutex.ts';
import { ANYWHERE, type CloudRequest, fleetName, type Launch, type Recorded, SSH_PORT } from '../common/cloud/cloud.ts';
import { type Api, ignoring, type Kind } from './client/api.ts';
import { type Described, GROUP, markOf, type Owner, ownedBy, PORT, type Port } from './objects.ts';

const RULE: Kind = { service: 'network', path: '/security-group-rules', name: 'security_group_rule', noun: 'rule' };

interface Opening {
  protocol: string | null;
  port_range_min: number | null;
  port_range_max: number | null;
  remote_ip_prefix: string | null;
  remote_group_id: string | null;
}

interface Group extends Described {
  name: string;
  security_group_rules: (Opening & { id: string; direction: string })[];
}

/** Neutron's names have room for 255 characters. */
const LONGEST_NAME = 255;

/** Serialises the changes to the groups of one shared token, since Neutron would create a name twice. */
const groupLocks = new KeyedMutex();

function fleetOf({ store, record }: Recorded): Owner {
  return { store, token: record.sharedToken };
}

function tcp(port: number, range: string): Opening {
  return {
    protocol: 'tcp',
    port_range_min: port,
    port_range_max: port,
    remote_ip_prefix: range,
    remote_group_id: null,
  };
}

function members({ id }: Group): Opening {
  return { protocol: null, port_range_min: null, port_range_max: null, remote_ip_prefix: null, remote_group_id: id };
}

function isRuleFor(rule: Opening, opening: Opening): boolean {
  return Object.entries(opening).every(([key, value]) => rule[key as keyof Opening] === value);
}

async function addRules(api: Api, { id, security_group_rules: rules }: Group, openings: Opening[]): Promise<void> {
  for (const opening of openings.filter((one) => !rules.some((rule) => isRuleFor(rule, one)))) {
    const fields = { ...opening, security_group_id: id, direction: 'ingress', ethertype: 'IPv4' };
    await api.create(RULE, fields).catch(ignoring('SecurityGroupRuleExists'));
  }
}

/** A request that arrived late may have made a twin. All count, so any two machines have one of them in common. */
async function ensureGroups(
  api: Api,
  fleet: Owner,
  known: Group[],
  name: string,
  openings: (group: Group) => Opening[],
): Promise<string[]> {
  const groups = known.filter((group) => group.name === name);
  if (groups.length === 0) groups.push(await api.create<Group>(GROUP, { name, description: markOf(fleet) }));
  for (const group of groups) await addRules(api, group, openings(group));
  return groups.map(({ id }) => id);
}

/** Gives the ids of the groups that let in SSH and the fleet's own machines. */
export function fleetGroups(api: Api, launch: Launch): Promise<string[]> {
  const fleet = fleetOf(launch);
  const openings = (group: Group): Opening[] => [
    members(group),
    ...launch.sshFrom.map((range) => tcp(SSH_PORT, range)),
  ];
  return groupLocks.run(fleet.token, async () =>
    ensureGroups(api, fleet, await ownedBy(api, GROUP, fleet), fleetName(launch), openings),
  );
}

export function admitSsh(api: Api, request: CloudRequest, sshFrom: string[]): Promise<void> {
  const fleet = fleetOf(request);
  return groupLocks.run(fleet.token, async () => {
    const groups = (await ownedBy<Group>(api, GROUP, fleet)).filter(({ name }) => name === fleetName(request));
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
  const name = `${fleetName(request)}-tcp-${ports.join('-')}`;
  const digest = createHash('sha256').update(name).digest('hex');
  return name.length > LONGEST_NAME ? `${fleetName(request)}-tcp-${digest}` : name;
}

/** Groups that somebody else has put on the machine's port stay. */
export function exposePorts(api: Api, request: CloudRequest, ports: number[]): Promise<void> {
  const fleet = fleetOf(request);
  return groupLocks.run(fleet.token, async () => {
    const [port] = await ownedBy<Port>(api, PORT, request);
    if (!port) throw new BilletError('failed', 'its port has been deleted');
    const known = await ownedBy<Group>(api, GROUP, fleet);
    const openings = (): Opening[] => ports.map((number) => tcp(number, ANYWHERE));
    const wanted =
      ports.length > 0 ? await ensureGroups(api, fleet, known, exposingName(request, ports), openings) : [];
    const exposing = known.filter(({ name }) => name.startsWith(`${fleetName(request)}-tcp-`)).map(({ id }) => id);
    // Not only those on the port: an earlier change may have taken one off, and lost its reply. Neutron keeps those in use.
    const stale = exposing.filter((id) => !wanted.includes(id));
    const groups = [...new Set([...port.security_groups, ...wanted])].filter((id) => !stale.includes(id));
    if (!same(groups, port.security_groups)) await api.update(PORT, port, { security_groups: groups });
    for (const id of stale) await api.delete(GROUP, id).catch(ignoring('SecurityGroupInUse'));
  });
}

export async function deleteGroups(api: Api, request: Recorded): Promise<void> {
  for (const { id } of await ownedBy(api, GROUP, fleetOf(request))) await api.delete(GROUP, id);
}

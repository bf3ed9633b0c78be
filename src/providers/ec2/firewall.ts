// Security groups. The shared group allows SSH and traffic between the deployment's machines. Each machine's own group
// allows its exposed ports.
import type { IpPermission, SecurityGroup } from '@aws-sdk/client-ec2';
import { BilletError } from '../../model/errors.ts';
import { same } from '../../model/value.ts';
import { ANYWHERE, SSH_PORT } from '../common/cloud/cloud.ts';
import { type Api, ignoring } from './client/api.ts';
import { listGroups } from './listings.ts';
import { isOwnedBy, type Owner, ownedBy, tagsFor } from './tags.ts';

type IngressRule = { port: number; range: string };

function tcp(port: number, ranges: string[]): IpPermission {
  return { IpProtocol: 'tcp', FromPort: port, ToPort: port, IpRanges: ranges.map((CidrIp) => ({ CidrIp })) };
}

async function findGroup(api: Api, owner: Owner, signal: AbortSignal): Promise<SecurityGroup | undefined> {
  return (await listGroups(api, ownedBy(owner), signal)).find((group) => isOwnedBy(group, owner));
}

/**
 * Finds or creates the owner's group. A group takes no client token, but its name is unique, so a request that arrives
 * twice creates only one.
 */
export async function ensureGroup(
  api: Api,
  owner: Owner,
  VpcId: string | undefined,
  signal: AbortSignal,
): Promise<SecurityGroup> {
  const found = await findGroup(api, owner, signal);
  if (found) return found;
  const group = { GroupName: owner.name, Description: `billet deployment ${owner.deployment}`, VpcId };
  const made = await api
    .create(
      `make the security group ${owner.name}`,
      (ec2, options) =>
        ec2.createSecurityGroup({ ...group, TagSpecifications: tagsFor(owner, 'security-group') }, options),
      signal,
    )
    .catch(ignoring(/^InvalidGroup\.Duplicate$/));
  const other = made ? { GroupId: made.GroupId } : await findGroup(api, owner, signal);
  if (!other)
    throw new BilletError('unavailable', `the security group ${owner.name} exists, but is not listed as billet's`);
  return other;
}

async function allow(
  api: Api,
  { GroupId }: SecurityGroup,
  IpPermissions: IpPermission[],
  signal: AbortSignal,
): Promise<void> {
  await api
    .create(
      `add rules to ${GroupId}`,
      (ec2, options) => ec2.authorizeSecurityGroupIngress({ GroupId, IpPermissions }, options),
      signal,
    )
    .catch(ignoring(/^InvalidPermission\.Duplicate$/));
}

/** The group's rules for single TCP ports, with one entry for each range. */
function rulesOf({ IpPermissions = [] }: SecurityGroup): IngressRule[] {
  const singlePorts = IpPermissions.filter(
    ({ IpProtocol, FromPort = 0, ToPort }) => IpProtocol === 'tcp' && FromPort === ToPort,
  );
  return singlePorts.flatMap(({ FromPort: port = 0, IpRanges = [] }) =>
    IpRanges.map(({ CidrIp: range = '' }) => ({ port, range })),
  );
}

function without(some: IngressRule[], others: IngressRule[]): IngressRule[] {
  return some.filter((one) => !others.some((other) => same(one, other)));
}

/** Adds the missing rules one at a time, since a duplicate that a stale listing hid would fail the whole request. */
async function open(api: Api, group: SecurityGroup, openings: IngressRule[], signal: AbortSignal): Promise<void> {
  for (const { port, range } of without(openings, rulesOf(group)))
    await allow(api, group, [tcp(port, [range])], signal);
}

/** Adds the wanted rules to the owner's group, and removes the other rules that `isOurs` picks. */
async function setRules(
  api: Api,
  owner: Owner,
  isOurs: (opening: IngressRule) => boolean,
  wanted: IngressRule[],
  signal: AbortSignal,
): Promise<void> {
  const group = await findGroup(api, owner, signal);
  if (!group) throw new BilletError('unavailable', `its security group ${owner.name} is not listed`);
  await open(api, group, wanted, signal);
  for (const { port, range } of without(rulesOf(group).filter(isOurs), wanted)) {
    const rule = { GroupId: group.GroupId, IpPermissions: [tcp(port, [range])] };
    await api
      .idempotent(`close port ${port}`, (ec2, options) => ec2.revokeSecurityGroupIngress(rule, options), signal)
      .catch(ignoring(/^InvalidPermission\.NotFound$/));
  }
}

function sshRules(sshFrom: string[]): IngressRule[] {
  return sshFrom.map((range) => ({ port: SSH_PORT, range }));
}

/**
 * Adds the shared group's rules. The first rules go in one request, so a group that has any rule already allows traffic
 * between the machines.
 */
export function addSharedRules(api: Api, group: SecurityGroup, sshFrom: string[], signal: AbortSignal): Promise<void> {
  if (group.IpPermissions?.length) return open(api, group, sshRules(sshFrom), signal);
  const rules = [tcp(SSH_PORT, sshFrom), { IpProtocol: '-1', UserIdGroupPairs: [{ GroupId: group.GroupId }] }];
  return allow(api, group, rules, signal);
}

export function allowSsh(api: Api, shared: Owner, sshFrom: string[], signal: AbortSignal): Promise<void> {
  return setRules(api, shared, ({ port }) => port === SSH_PORT, sshRules(sshFrom), signal);
}

export function exposePorts(api: Api, owner: Owner, ports: number[], signal: AbortSignal): Promise<void> {
  const wanted = ports.map((port) => ({ port, range: ANYWHERE }));
  return setRules(api, owner, ({ range }) => range === ANYWHERE, wanted, signal);
}

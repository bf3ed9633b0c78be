// Security groups: the fleet's lets in SSH and its own machines, and each machine's lets in its exposed ports.
import type { IpPermission, SecurityGroup } from '@aws-sdk/client-ec2';
import { BilletError } from '../../model/errors.ts';
import { same } from '../../model/value.ts';
import { ANYWHERE, SSH_PORT } from '../common/cloud/cloud.ts';
import { type Api, ignoring } from './client/api.ts';
import { listGroups } from './listings.ts';
import { isOwnedBy, type Owner, ownedBy, tagsFor } from './tags.ts';

type Opening = { port: number; range: string };

function tcp(port: number, ranges: string[]): IpPermission {
  return { IpProtocol: 'tcp', FromPort: port, ToPort: port, IpRanges: ranges.map((CidrIp) => ({ CidrIp })) };
}

async function findGroup(api: Api, owner: Owner, signal: AbortSignal): Promise<SecurityGroup | undefined> {
  return (await listGroups(api, ownedBy(owner), signal)).find((group) => isOwnedBy(group, owner));
}

/** A group takes no token, but its name is unique, so a request that arrives twice makes one. */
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
    .make(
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
    .make(
      `add rules to ${GroupId}`,
      (ec2, options) => ec2.authorizeSecurityGroupIngress({ GroupId, IpPermissions }, options),
      signal,
    )
    .catch(ignoring(/^InvalidPermission\.Duplicate$/));
}

/** The rules that name one TCP port, a range at a time. */
function openingsOf({ IpPermissions = [] }: SecurityGroup): Opening[] {
  const singlePorts = IpPermissions.filter(
    ({ IpProtocol, FromPort = 0, ToPort }) => IpProtocol === 'tcp' && FromPort === ToPort,
  );
  return singlePorts.flatMap(({ FromPort: port = 0, IpRanges = [] }) =>
    IpRanges.map(({ CidrIp: range = '' }) => ({ port, range })),
  );
}

function without(some: Opening[], others: Opening[]): Opening[] {
  return some.filter((one) => !others.some((other) => same(one, other)));
}

/** One at a time, since one rule that a stale listing hid would fail the others too. */
async function open(api: Api, group: SecurityGroup, openings: Opening[], signal: AbortSignal): Promise<void> {
  for (const { port, range } of without(openings, openingsOf(group)))
    await allow(api, group, [tcp(port, [range])], signal);
}

/** Of the owner's rules that `isOurs` picks, leaves only those wanted. */
async function setOpenings(
  api: Api,
  owner: Owner,
  isOurs: (opening: Opening) => boolean,
  wanted: Opening[],
  signal: AbortSignal,
): Promise<void> {
  const group = await findGroup(api, owner, signal);
  if (!group) throw new BilletError('unavailable', `its security group ${owner.name} is not listed`);
  await open(api, group, wanted, signal);
  for (const { port, range } of without(openingsOf(group).filter(isOurs), wanted)) {
    const rule = { GroupId: group.GroupId, IpPermissions: [tcp(port, [range])] };
    await api
      .read(`close port ${port}`, (ec2, options) => ec2.revokeSecurityGroupIngress(rule, options), signal)
      .catch(ignoring(/^InvalidPermission\.NotFound$/));
  }
}

function sshOpenings(sshFrom: string[]): Opening[] {
  return sshFrom.map((range) => ({ port: SSH_PORT, range }));
}

/** The first rules go in one request, so a group that has any lets in the fleet's own machines. */
export function admitFleet(api: Api, group: SecurityGroup, sshFrom: string[], signal: AbortSignal): Promise<void> {
  if (group.IpPermissions?.length) return open(api, group, sshOpenings(sshFrom), signal);
  const rules = [tcp(SSH_PORT, sshFrom), { IpProtocol: '-1', UserIdGroupPairs: [{ GroupId: group.GroupId }] }];
  return allow(api, group, rules, signal);
}

export function admitSsh(api: Api, fleet: Owner, sshFrom: string[], signal: AbortSignal): Promise<void> {
  return setOpenings(api, fleet, ({ port }) => port === SSH_PORT, sshOpenings(sshFrom), signal);
}

export function exposePorts(api: Api, owner: Owner, ports: number[], signal: AbortSignal): Promise<void> {
  const wanted = ports.map((port) => ({ port, range: ANYWHERE }));
  return setOpenings(api, owner, ({ range }) => range === ANYWHERE, wanted, signal);
}

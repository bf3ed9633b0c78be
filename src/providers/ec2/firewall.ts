// Security groups: the fleet's lets in SSH and its own machines, and each machine's lets in its exposed ports.
import type { IpPermission, SecurityGroup } from '@aws-sdk/client-ec2';
import { BilletError } from '../../model/errors.ts';
import { type Api, ignoring } from './api.ts';
import { listGroups } from './listings.ts';
import { isOwnedBy, type Owner, ownedBy, tagsFor } from './tags.ts';

const ANYWHERE = '0.0.0.0/0';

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
  await api.make(
    `add rules to ${GroupId}`,
    (ec2, options) => ec2.authorizeSecurityGroupIngress({ GroupId, IpPermissions }, options),
    signal,
  );
}

/** All the rules go in one request, so a group that has any has been set up, and a person's changes to it stand. */
export async function admitFleet(
  api: Api,
  group: SecurityGroup,
  sshFrom: string[],
  signal: AbortSignal,
): Promise<void> {
  if (group.IpPermissions?.length) return;
  const rules = [tcp(22, [...new Set(sshFrom)]), { IpProtocol: '-1', UserIdGroupPairs: [{ GroupId: group.GroupId }] }];
  await allow(api, group, rules, signal).catch(ignoring(/^InvalidPermission\.Duplicate$/));
}

export async function exposePorts(api: Api, owner: Owner, ports: number[], signal: AbortSignal): Promise<void> {
  const group = await findGroup(api, owner, signal);
  if (!group) throw new BilletError('unavailable', `its security group ${owner.name} is not listed`);
  const open = (group.IpPermissions ?? []).flatMap(({ IpProtocol, FromPort = 0, ToPort, IpRanges }) =>
    IpProtocol === 'tcp' && FromPort === ToPort && IpRanges?.some(({ CidrIp }) => CidrIp === ANYWHERE)
      ? [FromPort]
      : [],
  );
  // One at a time, since one rule that a stale listing hid would fail the others too.
  for (const port of ports.filter((one) => !open.includes(one)))
    await allow(api, group, [tcp(port, [ANYWHERE])], signal).catch(ignoring(/^InvalidPermission\.Duplicate$/));
  for (const port of open.filter((one) => !ports.includes(one))) {
    const rule = { GroupId: group.GroupId, IpPermissions: [tcp(port, [ANYWHERE])] };
    await api
      .read(`close port ${port}`, (ec2, options) => ec2.revokeSecurityGroupIngress(rule, options), signal)
      .catch(ignoring(/^InvalidPermission\.NotFound$/));
  }
}

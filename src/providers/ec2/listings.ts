import type { Filter, Instance, KeyPairInfo, SecurityGroup, Volume } from '@aws-sdk/client-ec2';
import type { Api } from './client/api.ts';

export async function listInstances(api: Api, by: Filter, signal: AbortSignal): Promise<Instance[]> {
  const pages = await api.pages(
    'list instances',
    (NextToken) => (ec2, options) => ec2.describeInstances({ Filters: [by], MaxResults: 1000, NextToken }, options),
    signal,
  );
  return pages.flatMap(({ Reservations = [] }) => Reservations).flatMap(({ Instances = [] }) => Instances);
}

export async function listGroups(api: Api, by: Filter, signal: AbortSignal): Promise<SecurityGroup[]> {
  const pages = await api.pages(
    'list security groups',
    (NextToken) => (ec2, options) =>
      ec2.describeSecurityGroups({ Filters: [by], MaxResults: 1000, NextToken }, options),
    signal,
  );
  return pages.flatMap(({ SecurityGroups = [] }) => SecurityGroups);
}

export async function listVolumes(api: Api, by: Filter, signal: AbortSignal): Promise<Volume[]> {
  const pages = await api.pages(
    'list volumes',
    (NextToken) => (ec2, options) => ec2.describeVolumes({ Filters: [by], MaxResults: 500, NextToken }, options),
    signal,
  );
  return pages
    .flatMap(({ Volumes = [] }) => Volumes)
    .filter(({ State }) => State !== 'deleting' && State !== 'deleted');
}

export async function listKeyPairs(api: Api, by: Filter, signal: AbortSignal): Promise<KeyPairInfo[]> {
  const { KeyPairs = [] } = await api.idempotent(
    'list key pairs',
    (ec2, options) => ec2.describeKeyPairs({ Filters: [by] }, options),
    signal,
  );
  return KeyPairs;
}

// Asks for an instance. EC2 answers a repeated token with the first instance, but only if the request is the same.
import type { BlockDeviceMapping, Image, Instance, RunInstancesRequest } from '@aws-sdk/client-ec2';
import type { Location } from '../../model/blueprint/blueprint.ts';
import { isBilletError } from '../../model/errors.ts';
import { parseConstraints } from '../../model/machines/constraints.ts';
import type { Value } from '../../model/value.ts';
import { type CloudRequest, type Launch, type Recorded, type Sealer, sharedName } from '../common/cloud/cloud.ts';
import { machineName } from '../provider.ts';
import { choose } from './choices.ts';
import { type Api, ignoring } from './client/api.ts';
import { addSharedRules, ensureGroup } from './firewall.ts';
import { listInstances, listKeyPairs } from './listings.ts';
import { filter, type Owner, ownedBy, tagsFor } from './tags.ts';

export function machineOwner(request: CloudRequest): Owner {
  return { ...request, name: `billet-${machineName(request)}` };
}

export function sharedOwner(request: Recorded): Owner {
  return { ...request, token: request.record.sharedToken, name: sharedName(request) };
}

/**
 * The RunInstances request that may have been sent, with its user data sealed. It is dropped once it can start nothing.
 */
export function storedRequest({ record }: CloudRequest): RunInstancesRequest | undefined {
  return record.checkpoint.request as RunInstancesRequest | undefined;
}

/** Finds the machine's instances by client token. A copy of the instance ("launch more like this") has its tags too. */
export async function findInstances(api: Api, { token }: CloudRequest, signal: AbortSignal): Promise<Instance[]> {
  const instances = await listInstances(api, filter('client-token', token), signal);
  return instances.filter(({ ClientToken }) => ClientToken === token);
}

/** Sends the stored request. Returns the instance's id, or nothing if the token's instance has been terminated. */
export async function send(
  api: Api,
  stored: RunInstancesRequest,
  sealer: Sealer,
  signal: AbortSignal,
): Promise<string | undefined> {
  const UserData = Buffer.from(sealer.open(stored.UserData ?? '')).toString('base64');
  const answer = await api
    .create(
      `start a ${stored.InstanceType} instance`,
      (ec2, options) => ec2.runInstances({ ...stored, UserData }, options),
      signal,
    )
    .catch(ignoring(/^IdempotentInstanceTerminated$/));
  return answer?.Instances?.[0]?.InstanceId;
}

export async function launch(
  api: Api,
  location: Location,
  request: Launch,
  sealer: Sealer,
  signal: AbortSignal,
): Promise<string | undefined> {
  const earlier = storedRequest(request);
  if (earlier) {
    // Look before repeating the request, since EC2 does not say for how long it remembers a token.
    const [found] = await findInstances(api, request, signal);
    return found?.InstanceId ?? send(api, earlier, sealer, signal);
  }
  const stored = { ...(await prepare(api, location, request, signal)), UserData: sealer.seal(request.userData) };
  await request.record.saveCheckpoint({ request: stored as unknown as Value, preparedAt: Date.now() });
  try {
    return await send(api, stored, sealer, signal);
  } catch (error) {
    // The only request that was ever sent has been rejected, so the release has nothing to replay.
    if (isBilletError(error) && error.code === 'failed') await request.record.saveCheckpoint({ request: undefined });
    throw error;
  }
}

async function prepare(
  api: Api,
  location: Location,
  request: Launch,
  signal: AbortSignal,
): Promise<RunInstancesRequest> {
  const { image, type, subnet } = await choose(api, location, request, signal);
  const [shared, machine] = [sharedOwner(request), machineOwner(request)];
  await ensureKeyPair(api, shared, request.publicKey, signal);
  const sharedGroup = await ensureGroup(api, shared, subnet.VpcId, signal);
  await addSharedRules(api, sharedGroup, request.sshFrom, signal);
  const ownGroup = await ensureGroup(api, machine, subnet.VpcId, signal);

  const constraints = parseConstraints(request.constraints);
  const role = constraints['instance-role'];
  return {
    ClientToken: request.token,
    MinCount: 1,
    MaxCount: 1,
    ImageId: image.ImageId,
    InstanceType: type as RunInstancesRequest['InstanceType'],
    KeyName: shared.name,
    NetworkInterfaces: [
      {
        DeviceIndex: 0,
        SubnetId: subnet.SubnetId,
        Groups: [ownGroup, sharedGroup].flatMap(({ GroupId }) => GroupId ?? []),
        AssociatePublicIpAddress: constraints['allocate-public-ip'] ?? location['public-address'] !== false,
        DeleteOnTermination: true,
      },
    ],
    BlockDeviceMappings: disksFor(image, constraints['root-disk']),
    MetadataOptions: { HttpTokens: 'required' },
    ...(role && { IamInstanceProfile: { Name: role } }),
    TagSpecifications: tagsFor(machine, 'instance', 'volume', 'network-interface'),
  };
}

/**
 * Sizes the root disk, and has every volume deleted with the instance, although an image may ask for them to be kept.
 */
function disksFor({ BlockDeviceMappings = [], RootDeviceName }: Image, mebibytes = 0): BlockDeviceMapping[] {
  return BlockDeviceMappings.filter(({ Ebs }) => Ebs).map(({ DeviceName, Ebs }) => {
    const size = Math.max(Ebs?.VolumeSize ?? 0, DeviceName === RootDeviceName ? Math.ceil(mebibytes / 1024) : 0);
    return { DeviceName, Ebs: { DeleteOnTermination: true, VolumeSize: size || undefined } };
  });
}

async function ensureKeyPair(api: Api, shared: Owner, publicKey: string, signal: AbortSignal): Promise<void> {
  if ((await listKeyPairs(api, ownedBy(shared), signal)).some(({ KeyName }) => KeyName === shared.name)) return;
  const pair = {
    KeyName: shared.name,
    PublicKeyMaterial: Buffer.from(publicKey),
    TagSpecifications: tagsFor(shared, 'key-pair'),
  };
  await api
    .create(`import the key pair ${shared.name}`, (ec2, options) => ec2.importKeyPair(pair, options), signal)
    .catch(ignoring(/^InvalidKeyPair\.Duplicate$/));
}

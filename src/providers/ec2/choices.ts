// Chooses a machine's image, instance type and subnet. It changes nothing in the account.
import type { Image, InstanceTypeInfo, Subnet } from '@aws-sdk/client-ec2';
import type { Location } from '../../model/blueprint/blueprint.ts';
import { BilletError } from '../../model/errors.ts';
import { type Constraints, parseConstraints } from '../../model/machines/constraints.ts';
import { numberOf } from '../../model/names.ts';
import { own } from '../../model/value.ts';
import type { CloudRequest } from '../common/cloud/cloud.ts';
import { type Size, smallestSize } from '../common/cloud/sizes.ts';
import type { Api } from './client/api.ts';
import { filter } from './tags.ts';

interface Choices {
  image: Image;
  type: string;
  subnet: Subnet;
}

interface InstanceType extends Size {
  /** The type may be chosen without being named. */
  isOrdinary: boolean;
  architectures: string[];
  zones: string[];
}

/** The account from which Debian publishes its releases. */
const DEBIAN = '136693071363';
/** EC2's names for the only two architectures that it has. */
const ARCHITECTURES: Record<string, string> = { amd64: 'x86_64', arm64: 'arm64' };
/** Burstable (from t3 on), general-purpose, compute and memory types. Any other must be asked for by name. */
const ORDINARY = /^(?!t[12])[tmcr]\d\w*(-flex)?\.(?!metal)/;
/** Of types of equal size, these families come first, and then the family with the fewest extras in its name. */
const PREFERRED = /^(t3|t4g)\./;

export async function choose(
  api: Api,
  location: Location,
  request: CloudRequest,
  signal: AbortSignal,
): Promise<Choices> {
  const constraints = parseConstraints(request.constraints);
  const zones = request.zone ? [request.zone] : constraints.zones;
  const subnets = await findSubnets(api, location.subnets as string[] | undefined, zones, signal);
  const named = constraints['image-id'] ?? (location.image as string | undefined);
  const given = named === undefined ? undefined : await findImage(api, named, signal);
  const types = await api.cached('types', signal, (detached) => listTypes(api, detached));

  const architecture = architectureFor(constraints, given, types);
  const candidates = types
    .filter(
      ({ isOrdinary, architectures }) =>
        architectures.includes(architecture) && (constraints['instance-type'] || isOrdinary),
    )
    .filter((type) => subnets.some(({ AvailabilityZone = '' }) => type.zones.includes(AvailabilityZone)));
  const type = smallestSize(
    candidates,
    request.constraints,
    `${architecture} instance type in ${zones?.join(' or ') ?? api.region}`,
  );
  const offering = subnets.filter(({ AvailabilityZone = '' }) => type.zones.includes(AvailabilityZone));
  // Machines are spread over the zones, round robin.
  const subnet = offering[numberOf(request.machine) % offering.length] as Subnet;
  const image =
    given ?? (await api.cached(architecture, signal, (detached) => newestDebian(api, architecture, detached)));
  return { image, type: type.name, subnet };
}

function architectureFor(
  { arch, 'instance-type': named }: Constraints,
  image: Image | undefined,
  types: InstanceType[],
): string {
  const asked = arch && own(ARCHITECTURES, arch);
  if (arch && !asked) throw new BilletError('failed', `EC2 has no ${arch} machines; choose amd64 or arm64`);
  if (asked && image && image.Architecture !== asked)
    throw new BilletError(
      'failed',
      `the image ${image.ImageId} is for ${image.Architecture}, not ${arch}; name another`,
    );
  const isArm = types.find(({ name }) => name === named)?.architectures.includes('arm64');
  return asked || image?.Architecture || (isArm ? 'arm64' : 'x86_64');
}

async function findSubnets(
  api: Api,
  ids: string[] | undefined,
  zones: string[] | undefined,
  signal: AbortSignal,
): Promise<Subnet[]> {
  const wanted = ids ? { SubnetIds: ids } : { Filters: [filter('default-for-az', 'true')] };
  const pages = await api.pages(
    'list subnets',
    (NextToken) => (ec2, options) => ec2.describeSubnets({ ...wanted, NextToken }, options),
    signal,
  );
  const all = pages
    .flatMap(({ Subnets = [] }) => Subnets)
    .sort((a, b) => `${a.AvailabilityZone} ${a.SubnetId}`.localeCompare(`${b.AvailabilityZone} ${b.SubnetId}`));
  if (all.length === 0)
    throw new BilletError('failed', `${api.region} has no default VPC; name "subnets" in the location`);
  if (new Set(all.map(({ VpcId }) => VpcId)).size > 1)
    throw new BilletError('failed', 'the location\'s "subnets" are in several VPCs; keep those of one');
  const subnets = all.filter(({ AvailabilityZone = '' }) => zones?.includes(AvailabilityZone) ?? true);
  if (subnets.length > 0) return subnets;
  const there = [...new Set(all.map(({ AvailabilityZone }) => AvailabilityZone))];
  throw new BilletError(
    'failed',
    `the location has no subnet in ${zones?.join(' or ')}; choose from ${there.join(', ')}`,
  );
}

async function findImage(api: Api, id: string, signal: AbortSignal): Promise<Image> {
  const pages = await api.pages(
    `find the image ${id}`,
    (NextToken) => (ec2, options) => ec2.describeImages({ ImageIds: [id], NextToken }, options),
    signal,
  );
  const [image] = pages.flatMap(({ Images = [] }) => Images);
  if (!image) throw new BilletError('failed', `there is no image ${id} in ${api.region}; name one of that region`);
  return image;
}

async function newestDebian(api: Api, architecture: string, signal: AbortSignal): Promise<Image> {
  const Filters = [filter('name', 'debian-*'), filter('architecture', architecture), filter('state', 'available')];
  const pages = await api.pages(
    "list Debian's images",
    (NextToken) => (ec2, options) => ec2.describeImages({ Owners: [DEBIAN], Filters, NextToken }, options),
    signal,
  );
  // Backports and daily builds have another word in their names.
  const release = ({ Name = '' }: Image): number => Number(/^debian-(\d+)-(amd|arm)64-\d/.exec(Name)?.[1] ?? 0);
  const [image] = pages
    .flatMap(({ Images = [] }) => Images)
    .filter((one) => one.OwnerId === DEBIAN && release(one) > 0)
    .sort((a, b) => release(b) - release(a) || Date.parse(b.CreationDate ?? '') - Date.parse(a.CreationDate ?? ''));
  if (!image)
    throw new BilletError(
      'failed',
      `Debian has no ${architecture} image in ${api.region}; name an "image" in the location`,
    );
  return image;
}

async function listTypes(api: Api, signal: AbortSignal): Promise<InstanceType[]> {
  const types = await api.pages(
    'list instance types',
    (NextToken) => (ec2, options) => ec2.describeInstanceTypes({ MaxResults: 100, NextToken }, options),
    signal,
  );
  const offerings = await api.pages(
    "list the zones' instance types",
    (NextToken) => (ec2, options) =>
      ec2.describeInstanceTypeOfferings({ LocationType: 'availability-zone', MaxResults: 1000, NextToken }, options),
    signal,
  );
  const zones = new Map<string, string[]>();
  for (const { InstanceType = '', Location = '' } of offerings.flatMap(
    ({ InstanceTypeOfferings = [] }) => InstanceTypeOfferings,
  ))
    zones.set(InstanceType, [...(zones.get(InstanceType) ?? []), Location]);
  const rank = ({ InstanceType: name }: InstanceTypeInfo): number =>
    !name || PREFERRED.test(name) ? 0 : name.indexOf('.');
  return types
    .flatMap(({ InstanceTypes = [] }) => InstanceTypes)
    .sort((a, b) => rank(a) - rank(b) || String(b.InstanceType).localeCompare(String(a.InstanceType)))
    .map(({ InstanceType, VCpuInfo, MemoryInfo, ProcessorInfo, CurrentGeneration }) => ({
      name: InstanceType ?? '',
      cores: VCpuInfo?.DefaultVCpus ?? 0,
      mem: MemoryInfo?.SizeInMiB ?? 0,
      isOrdinary: CurrentGeneration === true && ORDINARY.test(InstanceType ?? ''),
      architectures: ProcessorInfo?.SupportedArchitectures ?? [],
      zones: zones.get(InstanceType ?? '') ?? [],
    }));
}

// Which image, flavor and networks a machine gets.

import type { Location } from '../../model/blueprint/blueprint.ts';
import { BilletError } from '../../model/errors.ts';
import { processorOf } from '../../model/machines/architectures.ts';
import { type Constraints, parseConstraints } from '../../model/machines/constraints.ts';
import { smallestSize } from '../common/cloud/sizes.ts';
import type { Api, Kind } from './client/api.ts';

/** The ids of what was chosen. */
export type Choices = { image: string; flavor: string; network: string; floatingNetwork?: string };

interface Named {
  id: string;
  name: string | null;
}

interface Image extends Named {
  created_at: string;
  architecture?: string;
  min_ram?: number;
  /** In GiB, as a flavor's disk is. */
  min_disk?: number;
  /** In bytes. */
  virtual_size?: number | null;
}

interface Flavor extends Named {
  vcpus: number;
  ram: number;
  disk: number;
  'OS-FLV-DISABLED:disabled'?: boolean;
}

interface Network extends Named {
  project_id: string;
  'router:external'?: boolean;
}

const IMAGE: Kind = { service: 'image', path: '/images', name: 'image', noun: 'image' };
const FLAVOR: Kind = { service: 'compute', path: '/flavors', name: 'flavor', noun: 'flavor' };
const NETWORK: Kind = { service: 'network', path: '/networks', name: 'network', noun: 'network' };

/** A loose pattern for Debian 12, since no two clouds name their images alike. */
const DEFAULT_IMAGE = /^debian[ _-]?(12(?!\d)|bookworm)/i;
const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/;
const NAMES_SHOWN = 10;

function rejection(message: string): BilletError {
  return new BilletError('failed', message);
}

function namesOf(all: Named[]): string {
  const names = [...new Set(all.map(({ id, name }) => name || id))].sort();
  return names.slice(0, NAMES_SHOWN).join(', ') + (names.length > NAMES_SHOWN ? ' and more' : '') || 'none';
}

function theOne<T extends Named>(all: T[], wanted: string, noun: string): T {
  const [one, ...others] = all.filter(({ id, name }) => id === wanted || name === wanted);
  if (!one) throw rejection(`the cloud has no ${noun} "${wanted}"; it has ${namesOf(all)}`);
  if (others.length === 0) return one;
  const ids = [one, ...others].map(({ id }) => id).join(', ');
  throw rejection(`the cloud has more than one ${noun} "${wanted}"; name one by its id: ${ids}`);
}

async function chooseImage(api: Api, location: Location, { arch, 'image-id': id }: Constraints): Promise<Image> {
  const wanted = id ?? location.image?.toString();
  const architecture = arch && processorOf(arch);
  const list = async (filters = {}): Promise<Image[]> =>
    (await api.list<Image>(IMAGE, { status: 'active', ...filters })).filter(
      (image) => !architecture || (image.architecture ?? architecture) === architecture,
    );
  const noun = arch ? `${arch} image` : 'image';
  if (wanted) {
    // An id finds a community image too.
    const named = await list(UUID.test(wanted) ? { id: wanted, visibility: 'all' } : { name: wanted });
    return theOne(named.length > 0 ? named : await list(), wanted, noun);
  }
  const all = await list();
  const isOdd = (image: Image): number => Number((image.architecture ?? 'x86_64') !== (architecture ?? 'x86_64'));
  const [newest] = all
    .filter(({ name }) => DEFAULT_IMAGE.test(name ?? ''))
    .sort((a, b) => isOdd(a) - isOdd(b) || b.created_at.localeCompare(a.created_at));
  if (newest) return newest;
  throw rejection(
    `the cloud has no ${noun} named for Debian 12; set the location's "image" and "user" (it has ${namesOf(all)})`,
  );
}

/**
 * Picks a flavor that fits the image. A flavor with no disk is skipped: it boots only from a volume, which billet does
 * not create.
 */
function chooseFlavor(flavors: Flavor[], image: Image, constraints: string): string {
  const disk = Math.max(image.min_disk ?? 0, (image.virtual_size ?? 0) / 2 ** 30);
  const sizes = flavors
    .filter((flavor) => !flavor['OS-FLV-DISABLED:disabled'] && flavor.disk > 0)
    .filter((flavor) => flavor.disk >= disk && flavor.ram >= (image.min_ram ?? 0))
    .map(({ id, name, vcpus, ram, disk }) => ({ id, name: name ?? id, cores: vcpus, mem: ram, disk: disk * 1024 }));
  if (sizes.length > 0) return smallestSize(sizes, constraints, 'flavor').id;
  throw rejection(`no flavor has the memory and a disk of its own for the image "${image.name}"; name another image`);
}

function chooseNetwork(networks: Network[], wanted: string | undefined, project: string): string {
  if (wanted) return theOne(networks, wanted, 'network').id;
  const inner = networks.filter((network) => !network['router:external']);
  const ours = inner.filter(({ project_id }) => project_id === project);
  const [one, ...others] = [ours, inner].find((some) => some.length > 0) ?? networks;
  if (one && others.length === 0) return one.id;
  throw rejection(
    `cannot tell which network to use; set the location's "network" (the cloud has ${namesOf(networks)})`,
  );
}

function chooseFloatingNetwork(networks: Network[], wanted: string | undefined): string {
  const outer = networks.filter((network) => network['router:external']);
  if (wanted) return theOne(outer, wanted, 'external network').id;
  const [one, ...others] = outer;
  if (one && others.length === 0) return one.id;
  const advice = `set the location's "floating-network" (the external networks are ${namesOf(outer)})`;
  throw rejection(`cannot tell where to get a floating address; ${advice}`);
}

export async function choose(api: Api, location: Location, written: string): Promise<Choices> {
  const constraints = parseConstraints(written);
  if ((constraints['root-disk-source'] ?? 'local') !== 'local')
    throw rejection('billet boots an OpenStack server only from its flavor\'s own disk; leave out "root-disk-source"');
  const image = await chooseImage(api, location, constraints);
  const flavor = chooseFlavor(await api.list<Flavor>(FLAVOR), image, written);
  const networks = await api.list<Network>(NETWORK);
  const floating = location['floating-network']?.toString();
  const floats = constraints['allocate-public-ip'] ?? floating !== undefined;
  return {
    image: image.id,
    flavor,
    network: chooseNetwork(networks, location.network?.toString(), (await api.session()).project),
    ...(floats && { floatingNetwork: chooseFloatingNetwork(networks, floating) }),
  };
}

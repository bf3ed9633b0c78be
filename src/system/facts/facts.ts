import { release } from 'node:os';
import { isRecord, own, type Value } from '../../model/value.ts';
import { dmi, loadAverages, memory, processors, virtual } from './hardware.ts';
import { interfaceNames, networking, ssh } from './networking.ts';
import { identity, kernelVersion, os, systemUptime, timezone } from './os.ts';
import { type Facts, text } from './read.ts';
import { disks, filesystems, mountpoints } from './storage.ts';

type Gather = (facts: Facts) => Value | undefined;

const at =
  (...path: string[]): Gather =>
  (facts) =>
    path.reduce<Value | undefined>((value, key) => (isRecord(value) ? own(value, key) : undefined), facts);

const megabytes =
  (...path: string[]): Gather =>
  (facts) => {
    const bytes = at('memory', ...path)(facts);
    return typeof bytes === 'number' ? bytes / 2 ** 20 : undefined;
  };

const STRUCTURED: Record<string, Gather> = {
  disks,
  dmi,
  filesystems,
  fips_enabled: () => text('/proc/sys/crypto/fips_enabled') === '1',
  identity,
  is_virtual: (facts) => facts.virtual !== 'physical',
  kernel: () => 'Linux',
  kernelmajversion: () => kernelVersion(2),
  kernelrelease: () => release(),
  kernelversion: () => kernelVersion(3),
  load_averages: loadAverages,
  memory,
  mountpoints,
  networking,
  os,
  path: () => process.env.PATH,
  processors,
  ssh,
  system_uptime: systemUptime,
  timezone,
  virtual,
};

/** Facter's legacy fact names, each with its path in the structured facts. */
const LEGACY: Record<string, string> = {
  architecture: 'os.architecture',
  bios_release_date: 'dmi.bios.release_date',
  bios_vendor: 'dmi.bios.vendor',
  bios_version: 'dmi.bios.version',
  boardmanufacturer: 'dmi.board.manufacturer',
  boardproductname: 'dmi.board.product',
  boardserialnumber: 'dmi.board.serial_number',
  domain: 'networking.domain',
  fqdn: 'networking.fqdn',
  gid: 'identity.group',
  hardwareisa: 'processors.isa',
  hardwaremodel: 'os.hardware',
  hostname: 'networking.hostname',
  id: 'identity.user',
  ipaddress: 'networking.ip',
  ipaddress6: 'networking.ip6',
  lsbdistcodename: 'os.distro.codename',
  lsbdistdescription: 'os.distro.description',
  lsbdistid: 'os.distro.id',
  lsbdistrelease: 'os.distro.release.full',
  lsbmajdistrelease: 'os.distro.release.major',
  lsbminordistrelease: 'os.distro.release.minor',
  macaddress: 'networking.mac',
  manufacturer: 'dmi.manufacturer',
  memoryfree: 'memory.system.available',
  memorysize: 'memory.system.total',
  netmask: 'networking.netmask',
  netmask6: 'networking.netmask6',
  network: 'networking.network',
  network6: 'networking.network6',
  operatingsystem: 'os.name',
  operatingsystemmajrelease: 'os.release.major',
  operatingsystemrelease: 'os.release.full',
  osfamily: 'os.family',
  physicalprocessorcount: 'processors.physicalcount',
  processorcount: 'processors.count',
  productname: 'dmi.product.name',
  selinux: 'os.selinux.enabled',
  selinux_current_mode: 'os.selinux.current_mode',
  selinux_enforced: 'os.selinux.enforced',
  serialnumber: 'dmi.product.serial_number',
  sshdsakey: 'ssh.dsa.key',
  sshecdsakey: 'ssh.ecdsa.key',
  sshed25519key: 'ssh.ed25519.key',
  sshrsakey: 'ssh.rsa.key',
  swapfree: 'memory.swap.available',
  swapsize: 'memory.swap.total',
  uptime: 'system_uptime.uptime',
  uptime_days: 'system_uptime.days',
  uptime_hours: 'system_uptime.hours',
  uptime_seconds: 'system_uptime.seconds',
  uuid: 'dmi.product.uuid',
};

const LEGACY_OF_INTERFACE = {
  ipaddress: 'ip',
  ipaddress6: 'ip6',
  macaddress: 'mac',
  mtu: 'mtu',
  netmask: 'netmask',
  netmask6: 'netmask6',
  network: 'network',
  network6: 'network6',
};

/** This host's facts under Facter's names. Each is gathered when first read, and is null if the host lacks it. */
export function hostFacts(): Record<string, Value> {
  const facts: Facts = {};
  const define = (name: string, gather: Gather): void => {
    let gathered: { value: Value } | undefined;
    const get = (): Value => {
      gathered ??= { value: gather(facts) ?? null };
      return gathered.value;
    };
    Object.defineProperty(facts, name, { enumerable: true, get });
  };
  for (const [name, gather] of Object.entries(STRUCTURED)) define(name, gather);
  for (const [name, path] of Object.entries(LEGACY)) define(name, at(...path.split('.')));
  define('memoryfree_mb', megabytes('system', 'available_bytes'));
  define('memorysize_mb', megabytes('system', 'total_bytes'));
  define('swapfree_mb', megabytes('swap', 'available_bytes'));
  define('swapsize_mb', megabytes('swap', 'total_bytes'));
  define('blockdevices', () => Object.keys(facts.disks ?? {}).join(','));
  const interfaces = interfaceNames();
  define('interfaces', () => interfaces.join(','));
  for (const name of interfaces) {
    for (const [prefix, key] of Object.entries(LEGACY_OF_INTERFACE)) {
      define(`${prefix}_${name}`, at('networking', 'interfaces', name, key));
    }
  }
  return facts;
}

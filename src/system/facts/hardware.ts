import { existsSync } from 'node:fs';
import { loadavg } from 'node:os';
import { type Facts, humanSize, known, percent, rows, text } from './read.ts';

function formatSpeed(megahertz: number): string {
  return megahertz >= 1000 ? `${(megahertz / 1000).toFixed(2)} GHz` : `${megahertz.toFixed(2)} MHz`;
}

export function processors(): Facts {
  const info = text('/proc/cpuinfo');
  const all = (key: string): string[] =>
    Array.from(info.matchAll(new RegExp(`^${key}\\s*: *(.*)$`, 'gm')), ([, value = '']) => value);
  const count = all('processor').length;
  const physicalcount = new Set(all('physical id')).size || 1;
  const cores = Number(all('cpu cores')[0] ?? count / physicalcount);
  const megahertz = Number(all('cpu MHz')[0]);
  return known({
    cores,
    count,
    isa: 'unknown',
    models: all('model name'),
    physicalcount,
    speed: megahertz ? formatSpeed(megahertz) : '',
    threads: Math.max(1, Math.round(count / physicalcount / cores) || 1),
  });
}

export function memory(): Facts {
  const sizes = new Map(rows('/proc/meminfo').map(([key, kilobytes]) => [key, Number(kilobytes) * 1024]));
  const pool = (total = 0, available = 0): Facts | undefined =>
    total === 0
      ? undefined
      : {
          available: humanSize(available),
          available_bytes: available,
          capacity: percent(total - available, total),
          total: humanSize(total),
          total_bytes: total,
          used: humanSize(total - available),
          used_bytes: total - available,
        };
  return known({
    swap: pool(sizes.get('SwapTotal:'), sizes.get('SwapFree:')),
    system: pool(sizes.get('MemTotal:'), sizes.get('MemAvailable:') ?? sizes.get('MemFree:')),
  });
}

export function loadAverages(): Facts {
  const [one, five, fifteen] = loadavg();
  return known({ '1m': one, '5m': five, '15m': fifteen });
}

const firmware = (name: string): string => text(`/sys/class/dmi/id/${name}`);

export function dmi(): Facts {
  return known({
    bios: known({
      release_date: firmware('bios_date'),
      vendor: firmware('bios_vendor'),
      version: firmware('bios_version'),
    }),
    board: known({
      manufacturer: firmware('board_vendor'),
      product: firmware('board_name'),
      serial_number: firmware('board_serial'),
    }),
    manufacturer: firmware('sys_vendor'),
    product: known({
      name: firmware('product_name'),
      serial_number: firmware('product_serial'),
      uuid: firmware('product_uuid'),
    }),
  });
}

const HYPERVISORS: [RegExp, string][] = [
  [/VMware/, 'vmware'],
  [/VirtualBox/, 'virtualbox'],
  [/Google/, 'gce'],
  [/Microsoft.*Virtual Machine/, 'hyperv'],
  [/Xen|HVM domU/, 'xenhvm'],
  [/KVM|QEMU|OpenStack|Amazon EC2|Bochs/, 'kvm'],
];

/** The kind of container or virtual machine, or `physical`. */
export function virtual(): string {
  if (existsSync('/.dockerenv')) return 'docker';
  if (existsSync('/run/.containerenv')) return 'podman';
  const container = text('/run/systemd/container') || (existsSync('/dev/lxd/sock') ? 'lxc' : '');
  if (container) return container.replace('-', '_');
  const maker = `${firmware('sys_vendor')} ${firmware('product_name')}`;
  const named = HYPERVISORS.find(([pattern]) => pattern.test(maker))?.[1];
  if (named) return named;
  const clocks = text('/sys/devices/system/clocksource/clocksource0/available_clocksource');
  return clocks.includes('kvm-clock') ? 'kvm' : 'physical';
}

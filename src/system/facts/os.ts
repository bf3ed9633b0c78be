import { spawnSync } from 'node:child_process';
import { machine, release, uptime, userInfo } from 'node:os';
import { SYSTEM_PATH } from '../processes/users.ts';
import { type Facts, known, text } from './read.ts';

/** Facter's name and family for each ID of os-release. */
const SYSTEMS = new Map<string, [name: string, family: string]>([
  ['debian', ['Debian', 'Debian']],
  ['ubuntu', ['Ubuntu', 'Debian']],
  ['rhel', ['RedHat', 'RedHat']],
  ['centos', ['CentOS', 'RedHat']],
  ['fedora', ['Fedora', 'RedHat']],
  ['rocky', ['Rocky', 'RedHat']],
  ['almalinux', ['AlmaLinux', 'RedHat']],
  ['ol', ['OracleLinux', 'RedHat']],
  ['amzn', ['Amazon', 'RedHat']],
  ['sles', ['SLES', 'Suse']],
  ['suse', ['SLES', 'Suse']],
  ['opensuse-leap', ['openSUSE', 'Suse']],
  ['arch', ['Archlinux', 'Archlinux']],
]);

function readOsRelease(): Map<string, string> {
  const lines = (text('/etc/os-release') || text('/usr/lib/os-release')).matchAll(/^(\w+)=(["']?)(.*)\2$/gm);
  return new Map(Array.from(lines, ([, key = '', , value = '']) => [key, value]));
}

export function os(): Facts {
  const fields = readOsRelease();
  const id = fields.get('ID') ?? 'linux';
  const name = SYSTEMS.get(id)?.[0] ?? id.charAt(0).toUpperCase() + id.slice(1);
  const relative = [id, ...(fields.get('ID_LIKE') ?? '').split(' ')].find((like) => SYSTEMS.has(like));
  const family = SYSTEMS.get(relative ?? '')?.[1] ?? name;
  const full = (id === 'debian' && text('/etc/debian_version')) || (fields.get('VERSION_ID') ?? '');
  const [major, minor] = id === 'ubuntu' ? [full] : full.split('.');
  const version = known({ full, major, minor });
  const hardware = machine();
  const enforcing = text('/sys/fs/selinux/enforce');
  return known({
    architecture: family === 'Debian' && hardware === 'x86_64' ? 'amd64' : hardware,
    distro: known({
      codename: fields.get('VERSION_CODENAME'),
      description: fields.get('PRETTY_NAME'),
      id: name,
      release: version,
    }),
    family,
    hardware,
    name,
    release: version,
    selinux: enforcing
      ? { enabled: true, enforced: enforcing === '1', current_mode: enforcing === '1' ? 'enforcing' : 'permissive' }
      : { enabled: false },
  });
}

/** The first `parts` numbers of the kernel's release. */
export function kernelVersion(parts: number): string {
  return (release().match(/^\d+(\.\d+)*/)?.[0] ?? '').split('.').slice(0, parts).join('.');
}

export function identity(): Facts {
  const [uid, gid] = [process.geteuid?.(), process.getegid?.()];
  const group = text('/etc/group').match(new RegExp(`^([^:\n]+):[^:\n]*:${gid}:`, 'm'))?.[1];
  return known({ gid, group, privileged: uid === 0, uid, user: userName() });
}

function userName(): string | undefined {
  try {
    return userInfo().username;
  } catch {
    // A container may run under a number that has no account.
    return undefined;
  }
}

export function systemUptime(): Facts {
  const seconds = Math.floor(uptime());
  const hours = Math.floor(seconds / 3600);
  const days = Math.floor(hours / 24);
  const clock = `${hours}:${String(Math.floor(seconds / 60) % 60).padStart(2, '0')} hours`;
  return { days, hours, seconds, uptime: days === 0 ? clock : `${days} ${days === 1 ? 'day' : 'days'}` };
}

/**
 * The time zone's abbreviation, from `date`, since Facter has it from the C library. Intl says GMT+1 for CET, and is
 * slow to start.
 */
export function timezone(): string {
  const { stdout } = spawnSync('date', ['+%Z'], { encoding: 'utf8', env: { PATH: SYSTEM_PATH, TZ: process.env.TZ } });
  return stdout?.trim() || 'UTC';
}

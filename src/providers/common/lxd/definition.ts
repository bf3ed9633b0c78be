// What billet asks LXD for: a machine's name, tags and limits.
import { parseConstraints } from '../../../model/machines/constraints.ts';
import type { MachineRequest } from '../../provider.ts';

export type Config = Record<string, string>;
export type Devices = Record<string, Config>;

/** What a new instance gets from the LXD that it is created in. */
export interface InstanceDefaults {
  profiles: string[];
  config: Config;
  /** The instance's root disk and network interface, among others. */
  devices: Devices;
}

interface Definition extends InstanceDefaults {
  name: string;
  type: 'container' | 'virtual-machine';
  instance_type?: string;
}

export const TAGS = {
  token: 'user.billet.token',
  store: 'user.billet.store',
  deployment: 'user.billet.deployment',
  machine: 'user.billet.machine',
} as const;

const NAME_LIMIT = 63;

/** The instance's name. It is also the host name, so it has only letters, digits and hyphens. */
export function nameOf({ deployment, machine, token }: MachineRequest): string {
  const ending = `-${machine}-${token.slice(0, 8)}`;
  return `${deployment.slice(0, NAME_LIMIT - ending.length)}${ending}`.replace(/[^a-z\d]/gi, '-');
}

export function tagsOf({ token, store, deployment, machine }: MachineRequest): Config {
  return { [TAGS.token]: token, [TAGS.store]: store, [TAGS.deployment]: deployment, [TAGS.machine]: machine };
}

export function isRootDisk({ type, path }: Config): boolean {
  return type === 'disk' && path === '/';
}

export function define(request: MachineRequest, defaults: InstanceDefaults): Definition {
  const constraints = parseConstraints(request.constraints);
  const { cores, mem, 'root-disk': size, 'root-disk-source': pool } = constraints;
  const isVirtual = request.machine.includes('/kvm/') || constraints['virt-type'] === 'virtual-machine';
  const disk = { ...(size ? { size: `${size}MiB` } : {}), ...(pool && { pool }) };
  return {
    name: nameOf(request),
    type: isVirtual ? 'virtual-machine' : 'container',
    instance_type: constraints['instance-type'],
    profiles: defaults.profiles,
    config: {
      ...tagsOf(request),
      'boot.autostart': 'true',
      // Nesting is on, since containers may be placed in this one at any time, and systemd's sandboxes need it too.
      ...(!isVirtual && { 'security.nesting': 'true', ...defaults.config }),
      ...(cores ? { 'limits.cpu': `${cores}` } : {}),
      ...(mem ? { 'limits.memory': `${mem}MiB` } : {}),
    },
    devices: Object.fromEntries(
      Object.entries(defaults.devices).map(([name, device]) => [
        name,
        isRootDisk(device) ? { ...device, ...disk } : device,
      ]),
    ),
  };
}

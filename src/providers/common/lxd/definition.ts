// What billet asks LXD for: a machine's name, tags and limits.
import { parseConstraints } from '../../../model/machines/constraints.ts';
import type { MachineRequest } from '../../provider.ts';

export type Config = Record<string, string>;
export type Devices = Record<string, Config>;

/** What an instance gets from where it is made. */
export interface Surroundings {
  profiles: string[];
  config: Config;
  /** Its root disk and its network interface, among others. */
  devices: Devices;
}

interface Definition extends Surroundings {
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

/** It is also the host name, so it has only letters, digits and hyphens. */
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

export function define(request: MachineRequest, surroundings: Surroundings): Definition {
  const constraints = parseConstraints(request.constraints);
  const { cores, mem, 'root-disk': size, 'root-disk-source': pool } = constraints;
  const isVirtual = request.machine.includes('/kvm/') || constraints['virt-type'] === 'virtual-machine';
  const disk = { ...(size ? { size: `${size}MiB` } : {}), ...(pool && { pool }) };
  return {
    name: nameOf(request),
    type: isVirtual ? 'virtual-machine' : 'container',
    instance_type: constraints['instance-type'],
    profiles: surroundings.profiles,
    config: {
      ...tagsOf(request),
      'boot.autostart': 'true',
      // Containers may be placed in it at any time, and systemd's own sandboxes need this too.
      ...(!isVirtual && { 'security.nesting': 'true', ...surroundings.config }),
      ...(cores ? { 'limits.cpu': `${cores}` } : {}),
      ...(mem ? { 'limits.memory': `${mem}MiB` } : {}),
    },
    devices: Object.fromEntries(
      Object.entries(surroundings.devices).map(([name, device]) => [
        name,
        isRootDisk(device) ? { ...device, ...disk } : device,
      ]),
    ),
  };
}

// The hosts of a location that lists them.
import type { Location } from '../blueprint/blueprint.ts';
import { isRecord } from '../value.ts';
import type { Constraints } from './constraints.ts';

export interface ListedHost {
  /**
   * The host's name in plans, records and messages. It includes the port, since hosts behind one gateway differ only in
   * that.
   */
  name: string;
  address: string;
  port?: number;
  user?: string;
  identity?: string;
  privateAddress?: string;
  tags: string[];
  zone?: string;
}

/** Sizes are in MiB. */
export type Hardware = Pick<Constraints, 'arch' | 'cores' | 'mem' | 'root-disk'>;

/** What is known of a listed host, beyond what the location says. */
export interface HostAvailability {
  hardware?: Hardware;
  /** Why the host is unavailable, worded to follow its name: "is in use by shop". */
  obstacle?: string;
  /**
   * Set if the obstacle is a fault, and not just another deployment. A fault is reported even when another host will
   * do.
   */
  faulty?: true;
  /** A warning about using the host, worded to follow its name. */
  caution?: string;
  /** What taking over the host would stop: another controller's deployment, and its protected units there. */
  evicts?: { deployment: string; protectedUnits: string[] };
}

/** The share of its nominal memory and disk that a host must show. The kernel and the file system reserve some. */
const USABLE = 0.9;

/** The hosts that a location lists, or `undefined` for a location that creates its machines. */
export function listedHosts({ hosts, user, identity, port }: Location): ListedHost[] | undefined {
  if (!Array.isArray(hosts)) return undefined;
  const listed = hosts.map((host): ListedHost => {
    const own: Record<string, unknown> = isRecord(host) ? host : { address: host };
    const chosenPort = own.port ?? port;
    return {
      name: `${own.address}${own.port ? `:${own.port}` : ''}`,
      address: String(own.address),
      port: chosenPort ? Number(chosenPort) : undefined,
      user: (own.user ?? user)?.toString(),
      identity: (own.identity ?? identity)?.toString(),
      privateAddress: own['private-address']?.toString(),
      tags: [own.tags ?? []].flat().map(String),
      zone: own.zone?.toString(),
    };
  });
  return [...new Map(listed.map((host) => [host.name, host])).values()];
}

/** What the hardware lacks, to follow "has" or "have". */
export function shortfall(hardware: Hardware, demands: Constraints): string | undefined {
  const isBelow = (key: 'cores' | 'mem' | 'root-disk', share: number): boolean =>
    (hardware[key] ?? Number.POSITIVE_INFINITY) < (demands[key] ?? 0) * share;
  if (demands.arch && hardware.arch && hardware.arch !== demands.arch) return `the architecture ${hardware.arch}`;
  if (isBelow('cores', 1)) return 'too few cores';
  if (isBelow('mem', USABLE)) return 'too little memory';
  return isBelow('root-disk', USABLE) ? 'too small a disk' : undefined;
}

// Each host of a deployment has a /24 for its containers. It is derived from names alone, so no allocation is stored.
import { createHash } from 'node:crypto';
import { hostOf } from '../../../model/names.ts';

interface Owner {
  store: string;
  deployment: string;
}

/**
 * The subnets lie in 240.0.0.0/5, which Linux routes and no provider assigns, so they hide none of a user's networks.
 */
const FIRST_OCTET = 240;
const SUBNETS = 1 << 19;

function digestOf({ store, deployment }: Owner): Buffer {
  return createHash('sha256').update(`${store} ${deployment}`).digest();
}

/** The first three octets of the subnet on the host of `machine`. */
export function subnetOf(owner: Owner, machine: string): string {
  const index = (digestOf(owner).readUInt32BE() + Number(hostOf(machine))) % SUBNETS;
  return [FIRST_OCTET + (index >> 16), (index >> 8) & 255, index & 255].join('.');
}

/** The names of a deployment's network devices, which may have 15 characters, and the number of its VXLAN. */
export function devicesOf(owner: Owner): { bridge: string; tunnel: string; vni: number } {
  const digest = digestOf(owner);
  const id = digest.toString('hex', 4, 8);
  return { bridge: `billetb${id}`, tunnel: `billett${id}`, vni: digest.readUIntBE(8, 3) || 1 };
}

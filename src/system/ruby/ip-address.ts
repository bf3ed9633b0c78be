// IP addresses and networks, read and compared as Ruby's IPAddr does.
import { isIP } from 'node:net';
import type { IPv4, IPv6 } from 'ipaddr.js';

/** An IP address or network. The bits after the prefix are zero. */
export interface Address {
  bits: 32 | 128;
  ip: IPv4 | IPv6;
  prefix: number;
}

/** Loaded on first use, since few manifests need it. */
function library(): typeof import('ipaddr.js') {
  return require('ipaddr.js');
}

/** Reads an address with no prefix. Node checks it first, since the library also accepts forms such as `0x7f.1`. */
function readIp(text: string): IPv4 | IPv6 | undefined {
  if (!isIP(text)) return undefined;
  // The library reads `::1.2.3.4` as `::ffff:1.2.3.4`, so that one form is written out.
  return library().parse(text.replace(/^::(?=\d+\.)/, '0:0:0:0:0:0:'));
}

/** Reads a prefix length, or a mask such as `255.255.0.0`. */
function readPrefix(text: string, ip: IPv4 | IPv6): number | undefined {
  if (/^\d+$/.test(text)) return Number(text);
  const mask = readIp(text);
  if (mask?.kind() !== ip.kind()) return undefined;
  return mask.prefixLengthFromSubnetMask() ?? undefined;
}

/** Reads an address, perhaps in brackets, and perhaps with a prefix or a mask. A zone such as `%eth0` is dropped. */
export function readAddress(text: string): Address | undefined {
  const [, written = '', mask] = /^([^/]*)(?:\/(.+))?$/.exec(text) ?? [];
  const bare = written.replace(/^\[(.*:.*)\]$/, '$1');
  const ip = readIp(isIP(bare) ? bare.replace(/%.*/, '') : bare);
  if (!ip) return undefined;
  const bits = ip.kind() === 'ipv4' ? 32 : 128;
  const prefix = mask === undefined ? bits : readPrefix(mask, ip);
  if (prefix === undefined || prefix > bits) return undefined;
  const family = bits === 32 ? library().IPv4 : library().IPv6;
  return { bits, ip: family.networkAddressFromCIDR(`${ip}/${prefix}`), prefix };
}

/** The address in its shortest form, without its prefix. */
export function formatAddress({ ip }: Address): string {
  return ip.toString();
}

export function addressToInteger({ ip }: Address): bigint {
  return BigInt(`0x${Buffer.from(ip.toByteArray()).toString('hex')}`);
}

export function networkIncludes(network: Address, other: Address): boolean {
  return network.bits === other.bits && other.prefix >= network.prefix && other.ip.match(network.ip, network.prefix);
}

import { isIP } from 'node:net';

/** An IP address, with the length of its network's prefix. */
export interface Address {
  bits: 32 | 128;
  value: bigint;
  prefix: number;
}

function readPlain(text: string): Omit<Address, 'prefix'> | undefined {
  const join = (parts: number[], width: bigint): bigint =>
    parts.reduce((sum, part) => (sum << width) + BigInt(part), 0n);
  if (isIP(text) === 4) return { bits: 32, value: join(text.split('.').map(Number), 8n) };
  if (isIP(text) !== 6) return undefined;
  const [head = [], tail = []] = canonical(text.replace(/%.*/, ''))
    .split('::')
    .map((half) => (half ? half.split(':').map((group) => parseInt(group, 16)) : []));
  return { bits: 128, value: join([...head, ...Array(8 - head.length - tail.length).fill(0), ...tail], 16n) };
}

const canonical = (ipv6: string): string => new URL(`http://[${ipv6}]`).hostname.slice(1, -1);

/** Takes what Ruby's IPAddr takes: an address, perhaps in brackets, and perhaps with a prefix or a mask. */
export function readAddress(text: string): Address | undefined {
  const [, written = '', mask] = /^([^/]*)(?:\/(.+))?$/.exec(text) ?? [];
  const address = readPlain(written.replace(/^\[(.*:.*)\]$/, '$1'));
  if (!address) return undefined;
  const ones = /^(1*)0*$/.exec(
    readPlain(mask ?? '')
      ?.value.toString(2)
      .padStart(address.bits, '0') ?? 'none',
  )?.[1];
  const prefix = mask === undefined ? address.bits : /^\d+$/.test(mask) ? Number(mask) : ones?.length;
  if (prefix === undefined || prefix > address.bits) return undefined;
  const rest = BigInt(address.bits - prefix);
  return { ...address, value: (address.value >> rest) << rest, prefix };
}

export function formatAddress({ bits, value }: Address): string {
  const hex = value.toString(16).padStart(bits / 4, '0');
  if (bits === 32) return Buffer.from(hex, 'hex').join('.');
  return canonical(hex.replace(/.{4}(?!$)/g, '$&:'));
}

export function networkIncludes(network: Address, other: Address): boolean {
  const rest = BigInt(network.bits - network.prefix);
  return network.bits === other.bits && other.prefix >= network.prefix && other.value >> rest === network.value >> rest;
}

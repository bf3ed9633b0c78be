import { hostname, type NetworkInterfaceInfo, networkInterfaces } from 'node:os';
import { formatAddress, readAddress } from '../ruby/ip-address.ts';
import { type Facts, known, rows, text } from './read.ts';

export function interfaceNames(): string[] {
  return Array.from(text('/proc/net/dev').matchAll(/^ *([^\s:|]+):/gm), ([, name = '']) => name).sort();
}

/** The host's names, from the kernel, /etc/hosts and /etc/resolv.conf. No name server is asked. */
function hostNames(): { hostname: string; domain?: string; fqdn: string } {
  const [short = '', ...rest] = hostname().split('.');
  const listed = rows('/etc/hosts').find(([address, ...aliases]) => address?.[0] !== '#' && aliases.includes(short));
  const fromHosts = listed?.[1]?.startsWith(`${short}.`) ? listed[1].slice(short.length + 1) : '';
  const resolver = rows('/etc/resolv.conf');
  const setting = (key: string): string | undefined => resolver.find(([first]) => first === key)?.[1];
  const domain = (rest.join('.') || fromHosts || setting('domain') || setting('search') || '').replace(/\.$/, '');
  return domain ? { hostname: short, domain, fqdn: `${short}.${domain}` } : { hostname: short, fqdn: short };
}

export function networking(): Facts {
  const addresses = networkInterfaces();
  const all = interfaceNames();
  const interfaces = Object.fromEntries(all.map((name) => [name, describe(name, addresses[name] ?? [])]));
  const routed = rows('/proc/net/route').find((row) => row[1] === '00000000' && row[7] === '00000000')?.[0];
  const primary = routed ?? all.find((name) => addresses[name]?.some(({ internal }) => !internal));
  const { bindings: _v4, bindings6: _v6, ...ofPrimary } = interfaces[primary ?? ''] ?? {};
  return known({ ...hostNames(), interfaces, ...ofPrimary, primary });
}

function describe(name: string, addresses: NetworkInterfaceInfo[]): Facts {
  const bindings = addresses.filter(({ family }) => family === 'IPv4').map(binding);
  const bindings6 = addresses.filter(({ family }) => family === 'IPv6').map(binding);
  const v4 = bindings.find(({ address }) => !address.startsWith('169.254.')) ?? bindings[0];
  const v6 = bindings6.find(({ address }) => !address.startsWith('fe80')) ?? bindings6[0];
  const mac = addresses[0]?.mac ?? text(`/sys/class/net/${name}/address`);
  return known({
    bindings,
    bindings6,
    ip: v4?.address,
    ip6: v6?.address,
    mac: mac === '00:00:00:00:00:00' ? undefined : mac,
    mtu: Number(text(`/sys/class/net/${name}/mtu`)) || undefined,
    netmask: v4?.netmask,
    netmask6: v6?.netmask,
    network: v4?.network,
    network6: v6?.network,
  });
}

function binding({ address, netmask }: NetworkInterfaceInfo): Record<'address' | 'netmask' | 'network', string> {
  const network = readAddress(`${address}/${netmask}`);
  return { address, netmask, network: network ? formatAddress(network) : address };
}

/** The host's public keys. */
export function ssh(): Facts {
  const key = (kind: string): Facts => {
    const [type, value] = rows(`/etc/ssh/ssh_host_${kind}_key.pub`)[0] ?? [];
    return known({ key: value, type });
  };
  return known({ dsa: key('dsa'), ecdsa: key('ecdsa'), ed25519: key('ed25519'), rsa: key('rsa') });
}

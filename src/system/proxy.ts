// Chooses the proxy for a URL from the conventional variables: http_proxy, https_proxy and no_proxy.
import { BlockList, isIP } from 'node:net';

export type ProxyVariables = Record<string, string | undefined>;

/** These hosts are never reached through a proxy, where they would mean the proxy's own machine. */
const LOOPBACK = ['localhost', '127.0.0.0/8', '::1', '0.0.0.0', '::'];

/**
 * The proxy that `variables` name for `url`, if any. A lower-case variable takes precedence over its upper-case twin.
 */
export function proxyFor(url: URL, variables: ProxyVariables): URL | undefined {
  const read = (name: string): string => (variables[name] ?? variables[name.toUpperCase()] ?? '').trim();
  const name = url.protocol === 'https:' ? 'https_proxy' : 'http_proxy';
  const value = read(name);
  if (value === '') return undefined;

  const exceptions = read('no_proxy')
    .toLowerCase()
    .split(/[\s,]+/)
    .filter(Boolean);
  if ([...LOOPBACK, ...exceptions].some((exception) => matches(exception, url))) return undefined;

  const address = value.includes('://') ? value : `http://${value}`;
  // The message leaves out the value, which may hold a password.
  if (!/^https?:/i.test(address) || !URL.canParse(address)) throw new Error(`${name} is not an http or https URL`);
  return new URL(address);
}

/**
 * Whether one entry of no_proxy covers `url`. An entry is `*`, a domain, an address or a subnet, with or without a
 * port.
 */
function matches(entry: string, url: URL): boolean {
  if (entry === '*') return true;
  const [, pattern = entry, port] = /^(\[.*\]|[^:]*):(\d+)$/.exec(entry) ?? [];
  const defaultPort = url.protocol === 'https:' ? '443' : '80';
  if (port && port !== (url.port || defaultPort)) return false;

  const host = withoutBrackets(url.hostname);
  if (isIP(host)) return isInSubnet(host, withoutBrackets(pattern));
  const domain = pattern.replace(/^\*?\./, '');
  return `.${host.replace(/\.$/, '')}`.endsWith(`.${domain}`);
}

function isInSubnet(address: string, subnet: string): boolean {
  const [, network = '', prefix] = /^([^/]*)(?:\/(\d+))?$/.exec(subnet) ?? [];
  const bits = isIP(network) === 6 ? 128 : 32;
  const length = Number(prefix ?? bits);
  if (!isIP(network) || length > bits) return false;
  const list = new BlockList();
  list.addSubnet(network, length, familyOf(network));
  return list.check(address, familyOf(address));
}

function familyOf(address: string): 'ipv4' | 'ipv6' {
  return isIP(address) === 6 ? 'ipv6' : 'ipv4';
}

function withoutBrackets(host: string): string {
  return host.replace(/^\[(.*)\]$/, '$1');
}

// The hook commands about addresses and ports. Every binding is the machine's address.
import { networkInterfaces } from 'node:os';
import { hostSubnet } from '../../../../model/blueprint/charm.ts';
import { MAX_PORT } from '../../../../model/blueprint/workload.ts';
import { type Call, type HookCommand, misuse } from './call.ts';
import { RELATION_FLAG, relationOf } from './relations.ts';

const EVERY_ENDPOINT = '*';

function bindingFor(address: string): object {
  const all = Object.entries(networkInterfaces()).flatMap(([name, list = []]) => list.map((one) => ({ name, ...one })));
  // Linux answers on every loopback address, and lists only the first.
  const device =
    all.find((one) => one.address === address) ?? all.find((one) => one.internal && address.startsWith('127.'));
  const mask = device?.family === 'IPv4' ? device.netmask.split('.') : undefined;
  const network = mask && address.split('.').map((part, index) => Number(part) & Number(mask[index]));
  const cidr = network ? `${network.join('.')}/${device?.cidr?.split('/')[1]}` : hostSubnet(address);
  return {
    'interface-name': device?.name ?? '',
    'mac-address': device?.mac ?? '',
    // Older libraries read `address`.
    addresses: [{ hostname: '', value: address, address, cidr }],
  };
}

function rangeOf({ args: [written = ''] }: Call): string {
  if (written.toLowerCase() === 'icmp') return 'icmp';
  const [, first = '', last = first, protocol = 'tcp'] =
    /^(\d+)(?:-(\d+))?(?:\/(tcp|udp))?$/.exec(written.toLowerCase()) ?? [];
  const [from, to] = [Number(first), Number(last)];
  if (from < 1 || to < from || to > MAX_PORT) misuse(`expected PORT[-PORT][/tcp or /udp] or icmp, not "${written}"`);
  return `${from === to ? from : `${from}-${to}`}/${protocol}`;
}

function endpointsOf({ flags }: Call): string[] {
  return flags.endpoints ? flags.endpoints.split(',').map((name) => name.trim()) : [EVERY_ENDPOINT];
}

export const NETWORK_COMMANDS: Record<string, HookCommand> = {
  'network-get': {
    usage: `${RELATION_FLAG} [--primary-address] [--bind-address] [--ingress-address] [--egress-subnets] BINDING`,
    run(call, context) {
      const { address } = context.wanted;
      if (call.args.length === 0) misuse('no binding name specified');
      if (call.flags.relation !== undefined) relationOf(call, context);
      const subnets = [hostSubnet(address)];
      const parts = {
        'primary-address': address,
        'bind-address': address,
        'ingress-address': address,
        'egress-subnets': subnets,
      };
      const asked = Object.entries(parts).filter(([flag]) => call.flags[flag] !== undefined);
      if (asked.length > 0) return asked.length === 1 ? asked[0]?.[1] : Object.fromEntries(asked);
      return { 'bind-addresses': [bindingFor(address)], 'ingress-addresses': [address], 'egress-subnets': subnets };
    },
  },
  'unit-get': {
    usage: 'private-address|public-address',
    run: ({ args: [key = ''] }, { wanted }) =>
      /^(private|public)-address$/.test(key) ? wanted.address : misuse(`unknown setting "${key}"`),
  },
  'open-port': {
    usage: '[--endpoints NAMES] PORT[-PORT][/PROTOCOL]',
    run(call, { state: { ports } }) {
      const range = rangeOf(call);
      ports[range] = [...new Set([...(ports[range] ?? []), ...endpointsOf(call)])];
    },
  },
  'close-port': {
    usage: '[--endpoints NAMES] PORT[-PORT][/PROTOCOL]',
    run(call, { state: { ports }, wanted }) {
      const range = rangeOf(call);
      const closed = endpointsOf(call);
      const open = ports[range]?.includes(EVERY_ENDPOINT)
        ? Object.keys(wanted.spec.charm.endpoints)
        : (ports[range] ?? []);
      ports[range] = closed.includes(EVERY_ENDPOINT) ? [] : open.filter((name) => !closed.includes(name));
      if (ports[range]?.length === 0) delete ports[range];
    },
  },
  'opened-ports': {
    usage: '[--endpoints]',
    run: ({ flags }, { state }) =>
      Object.entries(state.ports)
        .sort(([a], [b]) => Number.parseInt(a, 10) - Number.parseInt(b, 10) || (a < b ? -1 : 1))
        .map(([range, names]) => (flags.endpoints === undefined ? range : `${range} (${names.join(', ')})`)),
  },
};

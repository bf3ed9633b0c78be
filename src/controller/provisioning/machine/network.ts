// Tells each host about the others, so that its units can reach the containers on them.
import { hostOf, isContainer } from '../../../model/names.ts';
import { canonical } from '../../../model/value.ts';
import type { NetworkRequest } from '../../../providers/provider.ts';
import type { MachineRecord } from '../../../store/records.ts';
import { selector } from '../../../store/state/indexes.ts';
import { memoized } from '../../../store/state/tracking.ts';
import type { Connection } from '../../engine/connections.ts';
import type { Context } from '../../engine/context.ts';
import type { Reconciler } from '../../engine/reconciler.ts';
import { openProvider } from '../../location/provider.ts';
import { byId, isOccupied } from '../../views/records.ts';
import type { State } from '../../views/state.ts';

interface Network {
  /** Empty once the last container has gone, so that the hosts take their tunnels down. */
  hosts: NetworkRequest['peers'];
  version: string;
}

type NetworkAction = { kind: 'set-peers'; version: string };

/** The key under which a connection notes the version that its host has. */
const NETWORK = 'network';

const HAS_HAD_CONTAINERS = selector('deployments', ({ counters }) => Object.keys(counters.containers ?? {}).length > 0);

/** None for a deployment that has never had a container. */
const networkOf = memoized((state: State, name: string): Network | undefined => {
  if (!state.select(HAS_HAD_CONTAINERS, name)) return undefined;
  const machines = state.all('machines').sort(byId);
  const hosts: Network['hosts'] = [];
  if (machines.some(({ id }) => isContainer(id))) {
    for (const { id, instance } of machines) {
      if (instance && !isContainer(id)) hosts.push({ machine: id, address: instance.address });
    }
  }
  return { hosts, version: canonical(hosts) };
});

/** A host that is about to be released is left alone. */
function isLeaving(state: State, host: string): boolean {
  return state.get('machines', host)?.releasing !== false && !isOccupied(state, host);
}

export function nextNetworkAction(state: State, id: string): NetworkAction | undefined {
  const network = isContainer(id) ? undefined : networkOf(state, state.name);
  if (!network || !state.agents.isConnected(id) || isLeaving(state, id)) return undefined;
  const { version } = network;
  return state.agents.delivered(id, NETWORK) === version ? undefined : { kind: 'set-peers', version };
}

export function networkReconciler(context: Context): Reconciler<NetworkAction> {
  return {
    name: 'network',
    records: 'machines',
    next: nextNetworkAction,
    async run(_, id) {
      const connection = context.state.agents.get(id);
      if (connection) await setPeers(context, id, connection);
    },
  };
}

/**
 * Brings every host up to date before a machine's units start. Only a new container fails if its host does, since any
 * other machine may have running units to look after. The reconciler retries the hosts that fail.
 */
export async function joinNetwork(context: Context, machine: MachineRecord, joining: Connection): Promise<void> {
  const { state } = context;
  if (!networkOf(state, state.name)) return;
  const hosts = state.all('machines').filter(({ id }) => !isContainer(id));
  const updates = hosts.map(async ({ id }) => {
    const connection = id === machine.id ? joining : state.agents.get(id);
    if (!connection) return;
    try {
      await setPeers(context, id, connection);
    } catch (error) {
      if (isContainer(machine.id) && !machine.agent && id === hostOf(machine.id)) throw error;
    }
  });
  await Promise.all(updates);
}

async function setPeers(context: Context, host: string, connection: Connection): Promise<void> {
  const { state, env, signal } = context;
  const update = async (): Promise<void> => {
    const network = networkOf(state, state.name);
    const instance = state.get('machines', host)?.instance;
    if (!network || !instance || isLeaving(state, host) || connection.delivered.get(NETWORK) === network.version)
      return;
    const peers = network.hosts.filter(({ machine }) => machine !== host);
    const request = { store: env.store.identity.id, deployment: state.name, machine: host, instance, peers };
    // What the host has is unknown until the call succeeds.
    connection.delivered.set(NETWORK, undefined);
    await (await openProvider(context)).network?.setPeers(request, signal);
    connection.delivered.set(NETWORK, network.version);
  };
  await Promise.race([connection.networking.run(update), connection.rpc.closed]);
}

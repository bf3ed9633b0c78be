// Tells each host about the others, so that its units can reach the containers on them.
import { messageOf } from '../../model/errors.ts';
import type { Instance } from '../../model/machines/instance.ts';
import { compareIds, hostOf, isContainer } from '../../model/names.ts';
import { same } from '../../model/value.ts';
import type { NetworkRequest } from '../../providers/provider.ts';
import type { MachineRecord } from '../../store/records.ts';
import type { Connection, Deployment } from '../deployment.ts';
import { recordOf } from '../views/records.ts';

type Peers = NetworkRequest['peers'];

/** What a host was last told. It goes with the connection, since a host that was away may have rebooted. */
const told = new WeakMap<Connection, Promise<Peers | undefined>>();

function hasHadContainers({ ledger }: Deployment): boolean {
  return Object.keys(recordOf(ledger)?.counters.containers ?? {}).length > 0;
}

function peersOf({ ledger }: Deployment, host: string): Peers {
  const machines = ledger.all('machines');
  if (!machines.some(({ id }) => isContainer(id))) return [];
  return machines
    .flatMap(({ id, instance }) =>
      instance && id !== host && !isContainer(id) ? [{ machine: id, address: instance.address }] : [],
    )
    .sort((a, b) => compareIds(a.machine, b.machine));
}

async function tell(deployment: Deployment, machine: string, instance: Instance, peers: Peers): Promise<void> {
  const { world, name, signal } = deployment;
  const request = { store: world.store.identity.id, deployment: name, machine, instance, peers };
  await (await deployment.provider()).network?.setPeers(request, signal);
}

function updateHost(deployment: Deployment, host: string, connection: Connection): Promise<unknown> {
  const update = async (before?: Peers): Promise<Peers | undefined> => {
    const peers = peersOf(deployment, host);
    const { instance, releasing } = deployment.ledger.get('machines', host) ?? {};
    const isLeaving = releasing && !deployment.isOccupied(host);
    if (instance && !isLeaving && !same(peers, before)) await tell(deployment, host, instance, peers);
    return peers;
  };
  const turn = (told.get(connection) ?? Promise.resolve(undefined)).then(update, () => update());
  told.set(connection, turn);
  return turn;
}

/** Brings the connected hosts up to date. Gives the failures, by host; the next call tries those again. */
export async function updateNetwork(
  deployment: Deployment,
  joining?: [string, Connection],
): Promise<Map<string, unknown>> {
  const failures = new Map<string, unknown>();
  if (!hasHadContainers(deployment)) return failures;
  const hosts = [...deployment.connections, ...(joining ? [joining] : [])].filter(([id]) => !isContainer(id));
  await Promise.all(
    hosts.map(([host, connection]) =>
      Promise.race([updateHost(deployment, host, connection), connection.link.closed]).catch((error) => {
        failures.set(host, error);
        deployment.world.log.error({ deployment: deployment.name, machine: host }, messageOf(error));
      }),
    ),
  );
  return failures;
}

/** Before its units start. Only a new container waits for a host that fails: anything else may have units to mind. */
export async function joinNetwork(
  deployment: Deployment,
  machine: MachineRecord,
  connection: Connection,
): Promise<void> {
  const failures = await updateNetwork(deployment, [machine.id, connection]);
  const host = hostOf(machine.id);
  if (isContainer(machine.id) && !machine.agent && failures.has(host)) throw failures.get(host);
}

/** Waits for what the host is being told, which would otherwise raise again what its release removes. */
export async function leaveNetwork(deployment: Deployment, { id }: MachineRecord): Promise<void> {
  const connection = deployment.connections.get(id);
  await (connection && told.get(connection))?.catch(() => {});
}

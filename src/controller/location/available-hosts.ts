// What a location has to offer a plan, and how far a deployment's location may change.

import type { Location } from '../../model/blueprint/blueprint.ts';
import { BilletError } from '../../model/errors.ts';
import { type HostAvailability, type ListedHost, listedHosts } from '../../model/machines/hosts.ts';
import type { Plan } from '../../model/plan/plan.ts';
import { same } from '../../model/value.ts';
import type { AvailableHosts } from '../../planner/allocate.ts';
import type { LocationRegistry } from '../../providers/traits.ts';
import type { View } from '../../store/state/transaction.ts';
import type { Deployment } from '../deployment.ts';
import { recordOf } from '../views/records.ts';

export type { AvailableHosts as Supply };

interface Demand {
  takeOver?: boolean;
  /** Makes the plan on trial. If it needs no new host, none is asked, so a spare that is down holds nothing up. */
  trial?(supply: AvailableHosts): Plan;
}

/** Asked just before a plan is made. Throws for a location that cannot be used. */
export async function supplyFor(
  deployment: Deployment,
  location: Location,
  demand: Demand = {},
): Promise<AvailableHosts> {
  const { world, ledger, name, signal } = deployment;
  const provider = await world.openProvider(location, () => deployment.credentials);
  provider.check?.();
  if (!provider.hostPool) return {};
  let surveyed: Record<string, HostAvailability> = {};
  // The records are read only as the plan is made, since another deploy may take a host during the survey.
  const supply = { hosts: () => ({ ...surveyed, ...takenHosts(deployment, location) }) };
  if (demand.trial?.(supply).changes.every((change) => !('host' in change))) return supply;
  const except = [...hostsOf(ledger), ...Object.keys(supply.hosts())];
  const request = { store: world.store.identity.id, deployment: name, takeOver: demand.takeOver, except };
  surveyed = await provider.hostPool.probeHosts(request, signal);
  return supply;
}

function hostsOf(view: View): string[] {
  return view.all('machines').flatMap(({ host }) => host ?? []);
}

function takenHosts(deployment: Deployment, location: Location): Record<string, HostAvailability> {
  const taken: [string, HostAvailability][] = [];
  for (const { host, releasing } of deployment.ledger.all('machines'))
    if (host && releasing) taken.push([host, { obstacle: 'is still being released' }]);
  for (const { ledger, name } of deployment.siblings()) {
    if (name === deployment.name || (location.shared && recordOf(ledger)?.location.shared)) continue;
    const obstacle = `is in use by "${name}"; to share it, both locations must say "shared: true"`;
    for (const host of hostsOf(ledger)) taken.push([host, { obstacle }]);
  }
  return Object.fromEntries(taken);
}

/** A pool may gain and lose hosts, and keys, runtimes and images may change. Where its machines are may not. */
export function checkMove(types: LocationRegistry, view: View, name: string, from: Location, to: Location): void {
  const { mutableSettings } = types.typeOf(from);
  const essence = (location: Location): unknown =>
    Object.fromEntries(Object.entries(location).filter(([setting]) => !mutableSettings.includes(setting)));
  if (!same(essence(from), essence(to))) {
    const move = `from the location ${JSON.stringify(from)} to ${JSON.stringify(to)}`;
    throw new BilletError(
      'conflict',
      `cannot move "${name}" ${move}; give the --location that it has, use another --name, or destroy it first`,
    );
  }
  const [before, after] = [from, to].map(
    (location) => new Map(listedHosts(location)?.map((host) => [host.name, host])),
  );
  const fixed = (host: ListedHost | undefined): unknown => host && [host.user ?? '', host.privateAddress ?? ''];
  for (const { id, host, instance, releasing, trouble } of view.all('machines')) {
    // Dropping a host that cannot be released is how to give up on it.
    if (host && releasing && trouble && !after?.has(host)) continue;
    if (!host || (instance ? same(fixed(before?.get(host)), fixed(after?.get(host))) : after?.has(host))) continue;
    const change = after?.has(host)
      ? `change the user or the private address of ${host}`
      : `drop ${host} from the location`;
    throw new BilletError(
      'conflict',
      `cannot ${change}: machine ${id} is on it; "billet remove-machine ${id}" frees it`,
    );
  }
}

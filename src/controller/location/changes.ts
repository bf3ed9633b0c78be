// How far a later deploy may change a deployment's location.
import type { Location } from '../../model/blueprint/blueprint.ts';
import { BilletError } from '../../model/errors.ts';
import { type ListedHost, listedHosts } from '../../model/machines/hosts.ts';
import { same } from '../../model/value.ts';
import type { LocationRegistry } from '../../providers/traits.ts';
import type { View } from '../../store/state/transaction.ts';

/** A pool may gain and lose hosts, and keys, runtimes and images may change. Where the machines are may not. */
export function checkLocationChange(view: View, types: LocationRegistry, from: Location, to: Location): void {
  const { mutableSettings } = types.typeOf(from);
  const fixedSettings = (location: Location): unknown =>
    Object.fromEntries(Object.entries(location).filter(([setting]) => !mutableSettings.includes(setting)));
  if (!same(fixedSettings(from), fixedSettings(to))) {
    const move = `from the location ${JSON.stringify(from)} to ${JSON.stringify(to)}`;
    const advice = 'give the --location that it has, use another --name, or destroy it first';
    throw new BilletError('conflict', `cannot move "${view.name}" ${move}; ${advice}`);
  }
  checkHostsInUse(view, hostsByName(from), hostsByName(to));
}

function hostsByName(location: Location): Map<string, ListedHost> {
  return new Map(listedHosts(location)?.map((host) => [host.name, host]));
}

function checkHostsInUse(view: View, before: Map<string, ListedHost>, after: Map<string, ListedHost>): void {
  const login = (host: ListedHost | undefined): unknown => host && [host.user ?? '', host.privateAddress ?? ''];
  for (const { id, host, instance, releasing, lastError } of view.all('machines')) {
    if (!host) continue;
    const refuse = (change: string): never => {
      throw new BilletError(
        'conflict',
        `cannot ${change}: machine ${id} is on it; "billet remove-machine ${id}" frees it`,
      );
    };
    if (!after.has(host)) {
      // Dropping a host that cannot be released is how a user abandons it.
      if (!(releasing && lastError)) refuse(`drop ${host} from the location`);
    } else if (instance && !same(login(before.get(host)), login(after.get(host)))) {
      refuse(`change the user or the private address of ${host}`);
    }
  }
}

// Finds out which of a location's listed hosts a plan may allocate.
import type { Location } from '../../model/blueprint/blueprint.ts';
import type { HostAvailability } from '../../model/machines/hosts.ts';
import type { Plan } from '../../model/plan/plan.ts';
import type { AvailableHosts } from '../../planner/allocate.ts';
import type { View } from '../../store/state/transaction.ts';
import type { Context } from '../engine/context.ts';
import { locationOf } from '../views/records.ts';
import { openProvider } from './provider.ts';

interface Need {
  takeOver?: boolean;
  /** Makes the plan as a dry run. If it needs no new host, none is probed, so a spare that is down holds nothing up. */
  dryRun?(available: AvailableHosts): Plan;
}

/** Called just before a plan is made. Throws for a location that cannot be used. */
export async function availableHosts(context: Context, location: Location, need: Need = {}): Promise<AvailableHosts> {
  const { env, state, signal } = context;
  const provider = await openProvider(context, location);
  provider.check?.();
  if (!provider.hostPool) return {};
  let probed: Record<string, HostAvailability> = {};
  // The records are read only as the plan is made, since another deploy may take a host during the probe.
  const available = { hosts: () => ({ ...probed, ...takenHosts(context, location) }) };
  if (need.dryRun?.(available).changes.every((change) => !('host' in change))) return available;
  const except = [...hostsOf(state), ...Object.keys(available.hosts())];
  const request = { store: env.store.identity.id, deployment: state.name, takeOver: need.takeOver, except };
  probed = await provider.hostPool.probeHosts(request, signal);
  return available;
}

function hostsOf(view: View): string[] {
  return view.all('machines').flatMap(({ host }) => host ?? []);
}

function takenHosts({ state, others }: Context, location: Location): Record<string, HostAvailability> {
  const taken: [string, HostAvailability][] = [];
  for (const { host, releasing } of state.all('machines')) {
    if (host && releasing) taken.push([host, { obstacle: 'is still being released' }]);
  }
  for (const other of others()) {
    if (location.shared && locationOf(other)?.shared) continue;
    const obstacle = `is in use by "${other.name}"; to share it, both locations must say "shared: true"`;
    for (const host of hostsOf(other)) taken.push([host, { obstacle }]);
  }
  return Object.fromEntries(taken);
}

import type { Location } from '../model/blueprint.ts';
import type { PlanOptions } from '../planner/plan.ts';
import type { Deployment } from './deployment.ts';

export type Supply = Omit<PlanOptions, 'mapMachines' | 'prune'>;

/** What a location has to offer, asked just before a plan is made. Throws for a location that cannot be used. */
export async function supplyFor(deployment: Deployment, location: Location, _takeOver = false): Promise<Supply> {
  deployment.world.openProvider(location, () => deployment.credentials);
  return {};
}

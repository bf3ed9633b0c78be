// Plans a blueprint against a deployment, for `deploy`, `rollback` and `resume`.
import { createHash } from 'node:crypto';
import type { DeployOptions } from '../../model/api/requests.ts';
import type { Application, Blueprint } from '../../model/blueprint/blueprint.ts';
import { BilletError } from '../../model/errors.ts';
import type { Plan } from '../../model/plan/plan.ts';
import { canonical, mapValues, own } from '../../model/value.ts';
import type { AvailableHosts } from '../../planner/allocate.ts';
import { plan as makePlan } from '../../planner/plan.ts';
import type { SecretRecord } from '../../store/records.ts';
import type { View } from '../../store/state/transaction.ts';
import type { Context } from '../engine/context.ts';
import { availableHosts } from '../location/available-hosts.ts';
import { modelWithoutTerminated } from '../views/model.ts';
import { blueprintAt, byId, deploymentOf, pauseOf } from '../views/records.ts';

/** A blueprint with its plan. Nothing of it is on record yet. */
export interface Planned {
  /** With the versions of its secrets. */
  blueprint: Blueprint;
  /** The blueprint's secrets, some of which may be new. */
  secrets: SecretRecord[];
  hosts: AvailableHosts;
  plan: Plan;
}

export function hostsForDeploy(
  context: Context,
  blueprint: Blueprint,
  options: DeployOptions,
): Promise<AvailableHosts> {
  const dryRun = (hosts: AvailableHosts): Plan => planFor(context.state, blueprint, options, hosts);
  return availableHosts(context, blueprint.location, { takeOver: options.takeOver, dryRun });
}

export function planFor(
  view: View,
  blueprint: Blueprint,
  { mapMachines, prune }: DeployOptions,
  hosts: AvailableHosts,
): Plan {
  return makePlan(withScaledCounts(view, blueprint), modelWithoutTerminated(view), { ...hosts, mapMachines, prune });
}

/**
 * The count that scaling has chosen for the application, if a deploy of `next` keeps it. It does not if the blueprint
 * has changed `units` since, or if the application did not scale itself when the count was chosen.
 */
export function keptCount(view: View, name: string, next: Application): number | undefined {
  const chosen = view.get('applications', name)?.scaledTo;
  const deployment = deploymentOf(view);
  if (chosen === undefined || !deployment || !next.scale) return undefined;
  const last = own(blueprintAt(view, deployment.revision).applications, name);
  if (!last?.scale) return undefined;
  // With no `units` of its own, an application has as many as `min`.
  const followsMin = last.units === last.scale.min && next.units === next.scale.min;
  return followsMin || last.units === next.units ? chosen : undefined;
}

/**
 * A redeploy does not undo what scaling has chosen, though it keeps every slot that another application is placed by.
 */
function withScaledCounts(view: View, blueprint: Blueprint): Blueprint {
  const placements = Object.values(blueprint.applications).flatMap(({ to }) => (to === 'all' ? [] : to));
  const applications = mapValues(blueprint.applications, (application, name) => {
    const { scale, to } = application;
    const chosen = keptCount(view, name, application);
    if (!scale || chosen === undefined || to === 'all') return application;
    let units = Math.max(Math.min(chosen, scale.max), scale.min);
    for (const placement of placements) {
      if (placement.kind === 'slot' && placement.application === name) units = Math.max(units, placement.slot + 1);
    }
    return { ...application, units, to: to.slice(0, units) };
  });
  return { ...blueprint, applications };
}

/** A hash of a plan, and of all that a command or a policy can change in the deployment. Reports do not count. */
export function planId(view: View, { blueprint, plan }: Planned): string {
  const { revision, lastRevision, relations, counters } = deploymentOf(view) ?? {};
  const applications = view.all('applications').map((one) => ({ id: one.id, at: one.revision, kept: one.protected }));
  const units = view.all('units').map(({ id, slot, stopped, removing }) => ({ id, slot, stopped, removing }));
  const machines = view.all('machines').map(({ id, releasing }) => ({ id, releasing }));
  const records = [applications, units, machines].map((table) => table.sort(byId));
  const deployment = { revision, lastRevision, relations, counters, paused: pauseOf(view)?.by, records };
  const text = canonical({ blueprint, changes: plan.changes, deployment });
  return createHash('sha256').update(text).digest('hex');
}

/** Throws if the request is conditional on another plan than this. */
export function requirePlan(view: View, planned: Planned, { ifPlan }: DeployOptions): void {
  if (ifPlan === undefined || ifPlan === planId(view, planned)) return;
  const cause = `"${view.name}" or the request has changed since it was made`;
  throw new BilletError('conflict', `the plan no longer holds: ${cause}. Nothing was changed; plan again`);
}

// What `deploy`, `rollback` and `resume` share: planning a revision, and making it the one that is wanted.
import type { DeployOptions, Started } from '../../model/api/requests.ts';
import type { Blueprint } from '../../model/blueprint/blueprint.ts';
import type { Plan } from '../../model/plan/plan.ts';
import { mapValues } from '../../model/value.ts';
import type { AvailableHosts } from '../../planner/allocate.ts';
import { plan as makePlan } from '../../planner/plan.ts';
import { Transaction, type View } from '../../store/state/transaction.ts';
import type { Context } from '../engine/context.ts';
import { availableHosts } from '../location/available-hosts.ts';
import { releaseTerminated } from '../transitions/machine.ts';
import { endOperation, openOperation } from '../transitions/operation.ts';
import { applyPlan } from '../transitions/plan.ts';
import { endProtection, startProtection } from '../transitions/protection.ts';
import { retryUnit } from '../transitions/unit.ts';
import { modelWithoutTerminated } from '../views/model.ts';
import { followsRollout } from '../views/operations.ts';
import { refuseTakeOver } from '../views/protection.ts';
import { blueprintAt, existingDeployment } from '../views/records.ts';
import type { DecisionEnv } from '../views/state.ts';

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
 * A redeploy does not undo what scaling has chosen, though it keeps every slot that another application is placed by.
 */
function withScaledCounts(view: View, blueprint: Blueprint): Blueprint {
  const placements = Object.values(blueprint.applications).flatMap(({ to }) => (to === 'all' ? [] : to));
  const applications = mapValues(blueprint.applications, (application, name) => {
    const { scale, to } = application;
    const chosen = view.get('applications', name)?.scaledTo;
    if (!scale || chosen === undefined || to === 'all') return application;
    let units = Math.max(Math.min(chosen, scale.max), scale.min);
    for (const placement of placements) {
      if (placement.kind === 'slot' && placement.application === name) units = Math.max(units, placement.slot + 1);
    }
    return { ...application, units, to: to.slice(0, units) };
  });
  return { ...blueprint, applications };
}

interface PlannedRevision {
  revision: number;
  plan: Plan;
  hosts: AvailableHosts;
  options: DeployOptions;
  /** The applications whose protection it ends. A rollback has none. */
  unprotects?: string[];
}

interface Submission extends PlannedRevision {
  kind: 'deploy' | 'rollback';
  summary: string;
}

/**
 * Opens the operation, which takes over from an earlier one. It is applied now, or at `resume` if a person has paused.
 */
export function submit(tx: Transaction, env: DecisionEnv, submission: Submission): Started {
  const { kind, summary, revision, plan, options, unprotects } = submission;
  startProtection(tx, blueprintAt(tx, revision));
  const deployment = existingDeployment(tx);
  const waits = deployment.paused?.by === 'person';
  const changesRevision = !waits && revision !== deployment.revision;
  for (const earlier of tx.all('operations')) {
    if (earlier.queued || (changesRevision && followsRollout(earlier)))
      endOperation(tx, env, earlier.id, 'cancelled', `"${summary}" took over`);
  }
  const operation = openOperation(tx, env, { kind, summary, scope: 'all', by: options.by });
  // A submission that waits gets a dry run, so that it is refused now and not at `resume`.
  applyRevision(waits ? new Transaction(tx) : tx, env, operation, submission);
  if (waits) tx.patch('operations', operation, { queued: { revision, options, unprotects } });

  const warnings = [...plan.warnings];
  const stopped = tx.all('units').filter((unit) => unit.stopped && !unit.removing);
  if (stopped.length > 0)
    warnings.push(`stopped units stay stopped until "billet start": ${stopped.map(({ id }) => id).join(', ')}`);
  if (waits) warnings.push(`${tx.name} is paused, so this waits for "billet resume"`);
  return { operation, changes: plan.changes, warnings };
}

export function applyRevision(tx: Transaction, env: DecisionEnv, operation: string, planned: PlannedRevision): void {
  const { revision, plan, hosts, options, unprotects = [] } = planned;
  const blueprint = blueprintAt(tx, revision);
  if (options.takeOver && !options.deleteData) refuseTakeOver(blueprint, plan, hosts.hosts?.() ?? {});
  retryFailures(tx);
  releaseTerminated(tx, options.deleteData);
  const { location } = blueprint;
  applyPlan(
    tx,
    env,
    { ...existingDeployment(tx), location, revision, paused: undefined, lastDeployFailed: false },
    plan,
    options,
  );
  startProtection(tx, blueprint);
  endProtection(tx, unprotects);

  if (tx.get('operations', operation)?.kind === 'rollback') {
    // Going back needs no migration, and waits for no other application.
    for (const application of tx.all('applications'))
      tx.patch('applications', application.id, { cleared: application.revision, migrated: undefined });
  }
  if (options.takeOver) {
    for (const { id, instance } of tx.all('machines')) if (!instance) tx.patch('machines', id, { takeOver: true });
  }
  const addedMachines = plan.changes.filter((change) => change.kind === 'add-machine').map(({ machine }) => machine);
  tx.patch('operations', operation, { addedMachines, queued: undefined });
}

/** Has the failures that are not retried by themselves tried again: rejected machines, and failed units. */
export function retryFailures(tx: Transaction): void {
  for (const { id, trouble } of tx.all('machines')) {
    if (trouble?.refused) tx.patch('machines', id, { trouble: undefined });
  }
  for (const { id, trouble, report } of tx.all('units')) {
    if (trouble || report?.state === 'failed') retryUnit(tx, id);
  }
}

// What `deploy`, `rollback` and `resume` share: making a planned revision the one that is wanted.
import type { Started } from '../../model/api/requests.ts';
import type { Blueprint } from '../../model/blueprint/blueprint.ts';
import type { Plan } from '../../model/plan/plan.ts';
import { own } from '../../model/value.ts';
import type { AvailableHosts } from '../../planner/allocate.ts';
import { isUpdate } from '../../planner/plan.ts';
import type { Submission } from '../../store/records.ts';
import { Transaction } from '../../store/state/transaction.ts';
import { releaseTerminated } from '../transitions/machine.ts';
import { endOperation, openOperation } from '../transitions/operation.ts';
import { applyPlan } from '../transitions/plan.ts';
import { endProtection, startProtection } from '../transitions/protection.ts';
import { beginRollout } from '../transitions/rollout/begin.ts';
import { retryUnit } from '../transitions/unit.ts';
import { excusedFrom, type Responsibility, responsibilityInRollout } from '../views/failures.ts';
import { followsRollout } from '../views/operations.ts';
import { refuseTakeOver } from '../views/protection.ts';
import { applicationAt, blueprintAt, desiredApplication, existingDeployment } from '../views/records.ts';
import { changedByRollout } from '../views/rollout.ts';
import type { State } from '../views/state.ts';
import { refuseOutage } from './outage.ts';
import { keptCount } from './planning.ts';

interface Heading {
  kind: 'deploy' | 'rollback';
  summary: string;
}

interface PlanAndHosts {
  plan: Plan;
  hosts: AvailableHosts;
}

/**
 * Opens the operation, which takes over from an earlier one. It is applied now, or at `resume` if a person has paused.
 */
export function submit(
  state: State,
  tx: Transaction,
  heading: Heading,
  submission: Submission,
  planned: PlanAndHosts,
): Started {
  const { env } = state;
  const { revision, options } = submission;
  startProtection(tx, blueprintAt(tx, revision));
  const deployment = existingDeployment(tx);
  const waits = deployment.paused === true;
  const changesRevision = !waits && revision !== deployment.revision;
  for (const earlier of tx.all('operations')) {
    if (earlier.queued || (changesRevision && followsRollout(earlier)))
      endOperation(tx, env, earlier.id, 'cancelled', `"${heading.summary}" took over`);
  }
  const operation = openOperation(tx, env, { ...heading, scope: 'all', by: options.by });
  // A submission that waits gets a dry run, so that it is refused now and not at `resume`.
  applyRevision(state, waits ? new Transaction(tx) : tx, operation, submission, planned);
  if (waits) tx.patch('operations', operation, { queued: submission });

  const { changes } = planned.plan;
  const warnings = [...planned.plan.warnings];
  const stopped = tx.all('units').filter((unit) => unit.stopped && !unit.removing);
  if (stopped.length > 0)
    warnings.push(`stopped units stay stopped until "billet start": ${stopped.map(({ id }) => id).join(', ')}`);
  if (waits) warnings.push(`${tx.name} is paused, so this waits for "billet resume"`);
  return { operation, changes, warnings };
}

export function applyRevision(
  state: State,
  tx: Transaction,
  operation: string,
  { revision, options, secrets, unprotects = [], application }: Submission,
  { plan, hosts }: PlanAndHosts,
): void {
  const { env } = state;
  const blueprint = blueprintAt(tx, revision);
  const isRollback = tx.get('operations', operation)?.kind === 'rollback';
  const isRetry = plan.changes.length === 0 && revision === existingDeployment(tx).revision;
  if (options.takeOver && !options.deleteData) refuseTakeOver(blueprint, plan, hosts.hosts?.() ?? {});
  retryFailures(tx);
  releaseTerminated(tx, options.deleteData);
  for (const [name, next] of Object.entries(blueprint.applications))
    tx.patch('applications', name, { scaledTo: keptCount(tx, name, next) });
  beginRollout(state, tx, operation, revision, plan);
  const { location } = blueprint;
  const record = { ...existingDeployment(tx), location, revision, secrets, lastDeployFailed: false };
  applyPlan(tx, env, record, plan, options);
  startProtection(tx, blueprint);
  endProtection(tx, unprotects);
  if (isRollback) goStraightBack(tx, application);
  refuseOutage(tx, env);

  if (options.takeOver) {
    for (const { id, instance } of tx.all('machines')) if (!instance) tx.patch('machines', id, { takeOver: true });
  }
  const addedMachines = plan.changes.filter((change) => change.kind === 'add-machine').map(({ machine }) => machine);
  const responsibility = isRollback ? responsibilityOfRollback(tx) : responsibilityOfDeploy(tx, blueprint, isRetry);
  tx.patch('operations', operation, { addedMachines, excused: excusedFrom(state, responsibility), queued: undefined });
}

/** Going back needs no migration, and waits for no other application. `only` is the one that goes back, if not all do. */
function goStraightBack(tx: Transaction, only: string | undefined): void {
  // Where the rollback only undoes a rollout, the units that the rollout has not reached need not change at all.
  for (const { id, from } of changedByRollout(tx)) {
    const wanted = desiredApplication(tx, id);
    if (wanted && !isUpdate(applicationAt(tx, id, from), wanted)) tx.patch('applications', id, { revision: from });
  }
  for (const { id, revision } of tx.all('applications')) {
    if (only === undefined || id === only)
      tx.patch('applications', id, { preconditionsMet: revision, migrated: undefined });
  }
}

/** A rollback also answers for the units that an earlier one has left unfinished. */
function responsibilityOfRollback(tx: Transaction): Responsibility {
  const inRollout = responsibilityInRollout(tx);
  return { ...inRollout, unit: (unit) => inRollout.unit(unit) || (!unit.isCurrent && unit.progress.state !== 'lost') };
}

/**
 * A deploy answers for what it changes, and for whatever its blueprint has that has never run. One that changes
 * nothing is a request to try again, and answers for all that its blueprint has.
 */
function responsibilityOfDeploy(tx: Transaction, { applications }: Blueprint, isRetry: boolean): Responsibility {
  const inRollout = responsibilityInRollout(tx);
  return {
    machine: (machine) => isRetry || !machine.record.agent || inRollout.machine(machine),
    unit: (unit) =>
      inRollout.unit(unit) || (own(applications, unit.application) !== undefined && (isRetry || !unit.record.hasRun)),
  };
}

/** Has the failures that are not retried by themselves tried again: rejected machines, and failed units. */
export function retryFailures(tx: Transaction): void {
  for (const { id, lastError } of tx.all('machines')) {
    if (lastError?.refused) tx.patch('machines', id, { lastError: undefined });
  }
  for (const { id, lastError, report } of tx.all('units')) {
    if (lastError || report?.state === 'failed') retryUnit(tx, id);
  }
}

// `rollback`. A revision holds its blueprint, inputs and files, so going back needs none of the original files.
import type { ConfirmationRequired, RollbackPlan, RollbackRequest, Started } from '../../../model/api/requests.ts';
import type { AvailableHosts } from '../../../planner/allocate.ts';
import type { Transaction, View } from '../../../store/state/transaction.ts';
import type { Context } from '../../engine/context.ts';
import { revisionFor } from '../../transitions/revisions.ts';
import { existingDeployment } from '../../views/records.ts';
import { resolveSecrets, versionsOf } from '../../views/secrets.ts';
import type { DecisionEnv, State } from '../../views/state.ts';
import { checkKinds, updateWarnings } from '../checks.ts';
import { confirmationFor, unlessUnconfirmed } from '../confirmation.ts';
import { describePlan } from '../plan.ts';
import { hostsForDeploy, type Planned, planFor, requirePlan } from '../planning.ts';
import { submit } from '../submit.ts';
import { type RollbackTarget, rollbackTarget } from './target.ts';

interface PlannedRollback extends Planned {
  target: RollbackTarget;
}

export async function planRollback(context: Context, request: RollbackRequest): Promise<RollbackPlan> {
  const { state, env } = context;
  const planned = planBack(state, env, request, await hostsForRollback(context, request));
  const dryRun = (tx: Transaction): Started => recordRollback(state, tx, { ...request, deleteData: false }, planned);
  return { ...describePlan(state, planned, 'rollback', dryRun), revision: planned.target.revision };
}

export async function rollback(context: Context, request: RollbackRequest): Promise<Started | ConfirmationRequired> {
  const { state, env } = context;
  const hosts = await hostsForRollback(context, request);
  return state.update((tx) => {
    const planned = planBack(tx, env, request, hosts);
    requirePlan(tx, planned, request);
    return unlessUnconfirmed(tx, confirmationFor(planned.plan.changes, request), (inner) =>
      recordRollback(state, inner, request, planned),
    );
  });
}

function hostsForRollback(context: Context, request: RollbackRequest): Promise<AvailableHosts> {
  const { state, env } = context;
  const { blueprint } = rollbackTarget(state, env, request);
  checkKinds(state, env, blueprint);
  return hostsForDeploy(context, blueprint, request);
}

function planBack(view: View, env: DecisionEnv, request: RollbackRequest, hosts: AvailableHosts): PlannedRollback {
  const target = rollbackTarget(view, env, request);
  const { blueprint, secrets } = resolveSecrets(view, env, target.blueprint, {}, target.secrets);
  const plan = planFor(view, blueprint, request, hosts);
  plan.warnings.push(...target.warnings, ...updateWarnings(view, env, blueprint, plan));
  return { blueprint, secrets, hosts, plan, target };
}

function recordRollback(state: State, tx: Transaction, request: RollbackRequest, planned: PlannedRollback): Started {
  const { revision: _asked, withSecrets: _withSecrets, application, ...options } = request;
  const { blueprint, target } = planned;
  const secrets = { ...target.secrets, ...versionsOf(planned.secrets) };
  for (const secret of planned.secrets) tx.put('secrets', secret);
  // With today's secrets and location, the blueprint may be one that no revision has had.
  const revision = revisionFor(tx, state.env, blueprint, target.revision, { to: target.revision, application });
  const renumbered = revision === target.revision ? '' : `, as revision ${revision}`;
  const summary = `roll ${application ? `${application} ` : ''}back to revision ${target.revision}${renumbered}`;
  // A revision past all that have run is a step forward, which must not skip its migration.
  const { goodRevisions, rollout } = existingDeployment(tx);
  const kind = target.revision <= Math.max(rollout?.from.revision ?? 0, ...goodRevisions) ? 'rollback' : 'deploy';
  return submit(state, tx, { kind, summary }, { revision, options, secrets, application }, planned);
}

// `plan`: what a deploy would change, how each application would differ, what is undone, and which units would restart.
import type { DeployRequest, PlanAnswer } from '../../model/api/requests.ts';
import { applicationOf } from '../../model/names.ts';
import { own } from '../../model/value.ts';
import { diffApplications } from '../../planner/diff.ts';
import { droppedResources } from '../../planner/dropped.ts';
import { Transaction } from '../../store/state/transaction.ts';
import type { Context } from '../engine/context.ts';
import { setRevision } from '../transitions/unit.ts';
import { modelOf } from '../views/model.ts';
import { ProtectedError } from '../views/protection.ts';
import { byId, existingDeployment } from '../views/records.ts';
import type { State } from '../views/state.ts';
import { hasStarted } from '../views/unit/lifecycle.ts';
import { mayRestart, renderSpec } from '../views/unit/spec.ts';
import { checkIdentity } from './checks.ts';
import { planDeploy, recordDeploy } from './deploy.ts';
import { OutageError } from './outage.ts';
import { hostsForDeploy, type Planned, planId } from './planning.ts';

export async function plan(context: Context, request: DeployRequest): Promise<PlanAnswer> {
  const { state, env } = context;
  checkIdentity(state, env, request);
  const planned = planDeploy(state, env, request, await hostsForDeploy(context, request.blueprint, request));
  return describePlan(state, planned, 'deploy', (tx) =>
    recordDeploy(tx, context, { ...request, deleteData: false }, planned),
  );
}

/** `record` does what the command would, without `--delete-data`. It is given a transaction that is never committed. */
export function describePlan(
  state: State,
  planned: Planned,
  command: string,
  record: (tx: Transaction) => unknown,
): PlanAnswer {
  const answer: PlanAnswer = { id: planId(state, planned), model: modelOf(state), plan: planned.plan };
  try {
    record(new Transaction(state));
  } catch (error) {
    if (!(error instanceof ProtectedError || error instanceof OutageError)) throw error;
    answer.plan.warnings.push(`a ${command} would be refused: ${error.message}`);
    if (error instanceof ProtectedError) answer.needsDeleteData = true;
  }

  answer.dropped = droppedResources(answer.plan.changes, answer.model.applications, planned.blueprint.applications);
  const updated = answer.plan.changes
    .filter((change) => change.kind === 'update-application')
    .map(({ application }) => application);
  if (updated.length === 0) return answer;
  const diffOf = (name: string): string[] =>
    diffApplications(own(answer.model.applications, name), own(planned.blueprint.applications, name));
  const diffs = Object.fromEntries(updated.map((name) => [name, diffOf(name)]));
  return { ...answer, diffs, restarts: unitsToRestart(state, planned, new Set(updated)) };
}

function unitsToRestart(state: State, { blueprint, secrets, plan }: Planned, updated: Set<string>): string[] {
  // This transaction is never committed. It has today's units, each at the revision that it would get.
  const future = new Transaction(state);
  const revision = existingDeployment(state).lastRevision + 1;
  future.put('revisions', { id: String(revision), blueprint, createdAt: 0 });
  for (const secret of secrets) future.put('secrets', secret);
  for (const { id } of state.all('units')) if (updated.has(applicationOf(id))) setRevision(future, id, revision);

  const leaving = new Set(plan.changes.filter((change) => change.kind === 'remove-unit').map(({ unit }) => unit));
  const restarting = future.all('units').filter((unit) => {
    if (!hasStarted(unit) || unit.removing || leaving.has(unit.id)) return false;
    const next = renderSpec(future, state.env, unit);
    if (next.kind === 'spec') return mayRestart(unit, next);
    // The unit reads something that is not there yet, such as a new relation, so a restart cannot be ruled out.
    return updated.has(applicationOf(unit.id)) && Boolean(unit.report?.restartKey);
  });
  return restarting.sort(byId).map(({ id }) => id);
}

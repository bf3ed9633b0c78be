// `plan`: what a deploy would change, how each application would differ, and which units would restart.

import { hasStarted, mayRestart, Renderer, type Surroundings } from '../../drivers/native/control/render.ts';
import type { DeployRequest, PlanAnswer } from '../../model/api/requests.ts';
import { applicationOf } from '../../model/names.ts';
import { own } from '../../model/value.ts';
import { diffApplications } from '../../planner/diff.ts';
import type { UnitRecord } from '../../store/records.ts';
import { Transaction } from '../../store/state/transaction.ts';
import type { Deployment } from '../deployment.ts';
import { ProtectedError } from '../views/protection.ts';
import { byId, machineOf, modelOf, recordOf } from '../views/records.ts';
import { checkIdentity, planDeploy, recordDeploy, supplyForDeploy } from './deploy.ts';

export async function preview(deployment: Deployment, request: DeployRequest): Promise<PlanAnswer> {
  const { ledger, world } = deployment;
  checkIdentity(ledger, deployment.world, request);
  const supply = await supplyForDeploy(deployment, request.blueprint, request);
  const planned = planDeploy(ledger, deployment, request, supply);
  const { blueprint, secrets, plan } = planned;
  const model = modelOf(ledger);
  let needsDeleteData: true | undefined;
  try {
    recordDeploy(new Transaction(ledger), deployment, { ...request, deleteData: false }, planned);
  } catch (error) {
    if (!(error instanceof ProtectedError)) throw error;
    plan.warnings.push(`a deploy would be refused: ${error.message}`);
    needsDeleteData = true;
  }
  const updated = new Set(
    plan.changes.flatMap((change) => (change.kind === 'update-application' ? [change.application] : [])),
  );
  if (updated.size === 0) return { model, plan, needsDeleteData };

  // A draft that is never committed: the deployment as it would be, with the units that it has now.
  const future = new Transaction(ledger);
  const revision = (recordOf(ledger)?.lastRevision ?? 0) + 1;
  future.put('revisions', { id: String(revision), blueprint, createdAt: 0 });
  for (const secret of secrets) future.put('secrets', secret);
  const moved = (unit: UnitRecord): UnitRecord => (updated.has(applicationOf(unit.id)) ? { ...unit, revision } : unit);
  const surroundings: Surroundings = {
    name: ledger.name,
    get: (table, id) => future.get(table, id),
    all: (table) => future.all(table),
    where: (index, key) => future.where(index, key),
    find: (table, test) => future.find(table, test),
    unitsOf: (application) => ledger.unitsOf(application).map(moved),
  };
  const leaving = new Set(plan.changes.flatMap((change) => (change.kind === 'remove-unit' ? [change.unit] : [])));
  const restarts = ledger.all('units').filter((unit) => {
    const machine = machineOf(ledger, unit);
    if (!machine.instance || unit.removing || leaving.has(unit.id)) return false;
    const next = new Renderer(surroundings, world.vault).render(moved(unit), machine, machine.instance);
    if (next.kind === 'spec') return mayRestart(unit, next);
    // It reads something that is not there yet, such as a new relation, so a restart cannot be ruled out.
    return updated.has(applicationOf(unit.id)) && hasStarted(unit) && Boolean(unit.report?.restartKey);
  });

  const diffs = [...updated].map((name) => [
    name,
    diffApplications(own(model.applications, name), own(blueprint.applications, name)),
  ]);
  return {
    model,
    plan,
    needsDeleteData,
    diffs: Object.fromEntries(diffs),
    restarts: restarts.sort(byId).map(({ id }) => id),
  };
}

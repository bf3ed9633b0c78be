// Adds to a live deployment or removes from it, on request or by a policy's decision.
import type { ConfirmationRequired, Consent, EditRequest, Started } from '../../model/api/requests.ts';
import { splitEndpoint } from '../../model/blueprint/blueprint.ts';
import { isBilletError } from '../../model/errors.ts';
import type { Change, Edit, Plan } from '../../model/plan/plan.ts';
import type { AvailableHosts } from '../../planner/allocate.ts';
import { planEdit } from '../../planner/edits/edit.ts';
import type { Transaction, View } from '../../store/state/transaction.ts';
import type { Context } from '../engine/context.ts';
import { availableHosts } from '../location/available-hosts.ts';
import { endOperation, openOperation } from '../transitions/operation.ts';
import { applyPlan } from '../transitions/plan.ts';
import { excusedFrom, responsibilityFor } from '../views/failures.ts';
import { modelOf } from '../views/model.ts';
import { blueprintAt, changeableDeployment, desiredApplication, existingDeployment } from '../views/records.ts';
import { watchesConsumers } from '../views/relations.ts';
import type { DecisionEnv, State } from '../views/state.ts';
import { confirmationFor, unlessUnconfirmed } from './confirmation.ts';

/** How the edit's operation is listed. */
interface Heading {
  kind: string;
  summary: string;
  by?: string;
}

export async function edit(context: Context, request: EditRequest): Promise<Started | ConfirmationRequired> {
  const { state, env } = context;
  const { edit, by } = request;
  const hosts = await hostsForEdit(context, edit);
  return state.update((tx) => {
    const plan = planOf(tx, env, edit, hosts);
    const heading = { kind: edit.kind, summary: describe(edit), by };
    return unlessUnconfirmed(tx, confirmationFor(plan.changes, request), (inner) =>
      applyEdit(state, inner, edit, plan, heading, request),
    );
  });
}

export async function hostsForEdit(context: Context, edit: Edit): Promise<AvailableHosts> {
  const { state, env } = context;
  if (edit.kind.startsWith('remove-')) return {};
  const dryRun = (hosts: AvailableHosts): Plan => planOf(state, env, edit, hosts);
  const { location } = existingDeployment(state);
  // A refusal of the dry run comes again when the plan is made for real, which is where it is dealt with.
  return availableHosts(context, location, { dryRun }).catch(() => availableHosts(context, location));
}

/**
 * For a policy's decision. An edit that is refused is recorded too, as a failed operation, since nobody else would see
 * it.
 */
export function recordAutomaticEdit(
  state: State,
  tx: Transaction,
  edit: Edit,
  hosts: AvailableHosts,
  heading: Heading,
): void {
  const { env } = state;
  try {
    tx.savepoint((inner) => applyEdit(state, inner, edit, planOf(inner, env, edit, hosts), heading, {}));
  } catch (error) {
    if (!isBilletError(error)) throw error;
    endOperation(tx, env, openOperation(tx, env, heading), 'failed', error.message);
    if (edit.kind === 'scale') tx.patch('applications', edit.application, { scaledAt: env.clock.now() });
  }
}

function planOf(view: View, { drivers }: DecisionEnv, edit: Edit, hosts: AvailableHosts): Plan {
  const { revision, location } = changeableDeployment(view);
  for (const driver of drivers.all) driver.checkEdit?.(view, edit);
  return planEdit({ ...blueprintAt(view, revision), location }, modelOf(view), edit, hosts);
}

function applyEdit(state: State, tx: Transaction, edit: Edit, plan: Plan, heading: Heading, consent: Consent): Started {
  const { env } = state;
  const { changes } = plan;
  const warnings = [...plan.warnings, ...boundsWarnings(tx, edit)];
  const applications = reactingToRemovedRelations(tx, env, changes);
  applyPlan(tx, env, existingDeployment(tx), plan, consent);
  if (edit.kind === 'scale') tx.patch('applications', edit.application, { scaledTo: edit.count });

  const units: string[] = [];
  const machines: string[] = [];
  for (const change of changes) {
    // What is replaced may never be heard from again, so the operation waits only for its replacement.
    if (edit.kind === 'replace' && !change.kind.startsWith('add-')) continue;
    if ('unit' in change) units.push(change.unit);
    else if ('machine' in change) machines.push(change.machine);
  }
  const addedMachines = machines.filter((id) => !tx.get('machines', id)?.releasing);
  const scope = { units, machines, applications };
  const excused = excusedFrom(state, responsibilityFor(scope));
  const operation = openOperation(tx, env, { ...heading, scope, excused, addedMachines });
  return { operation, changes, warnings };
}

/**
 * The applications whose hooks will run because a relation of theirs ends, although the changes name none of their
 * units.
 */
function reactingToRemovedRelations(view: View, { drivers }: DecisionEnv, changes: Change[]): string[] {
  const ends = changes.filter((change) => change.kind === 'remove-relation').flatMap(({ endpoints }) => endpoints);
  const names = new Set(ends.map((end) => splitEndpoint(end).application));
  return [...names].filter((name) => watchesConsumers(view, drivers, name));
}

function boundsWarnings(view: View, edit: Edit): string[] {
  if (edit.kind !== 'scale') return [];
  const scale = desiredApplication(view, edit.application)?.scale;
  if (!scale || (edit.count >= scale.min && edit.count <= scale.max)) return [];
  return [
    `${edit.application} scales itself between ${scale.min} and ${scale.max} units, and will go back within those`,
  ];
}

function describe(edit: EditRequest['edit']): string {
  if (edit.kind === 'remove-unit') return `${edit.kind} ${edit.units.join(' ')}`;
  if (edit.kind === 'remove-machine') return `${edit.kind} ${edit.machine}`;
  return edit.kind === 'scale' ? `scale ${edit.application} ${edit.count}` : `${edit.kind} ${edit.application}`;
}

// Adding to a live deployment and taking from it, on request or by the controller's own decision.

import { checkSubordinates } from '../../drivers/charm/control/checks.ts';
import { stirredCharms } from '../../drivers/charm/control/outcome.ts';
import type { ConfirmationRequired, Consent, EditRequest, Started } from '../../model/api/requests.ts';
import { isBilletError } from '../../model/errors.ts';
import type { Edit, Plan } from '../../model/plan/plan.ts';
import { planEdit } from '../../planner/edits/edit.ts';
import type { Transaction, View } from '../../store/state/transaction.ts';
import type { Deployment } from '../deployment.ts';
import { type Supply, supplyFor } from '../location/available-hosts.ts';
import { endOperation, openOperation } from '../transitions/operation.ts';
import { applyPlan, questionFor, unlessAsking } from '../transitions/plan.ts';
import { applicationAt, blueprintAt, changeable, existing, modelOf } from '../views/records.ts';

interface Heading {
  kind: string;
  summary: string;
  by?: string;
}

export async function edit(deployment: Deployment, request: EditRequest): Promise<Started | ConfirmationRequired> {
  const { ledger } = deployment;
  const { edit } = request;
  const supply = await supplyForEdit(deployment, edit);
  return ledger.update((draft) => {
    const plan = planOf(draft, deployment, edit, supply);
    const heading = { kind: edit.kind, summary: describe(edit), by: request.by };
    return unlessAsking(draft, questionFor(plan.changes, request), (inner) =>
      carryOut(inner, deployment, edit, plan, heading, request),
    );
  });
}

export async function supplyForEdit(deployment: Deployment, edit: Edit): Promise<Supply> {
  const { ledger, name } = deployment;
  if (edit.kind.startsWith('remove-')) return {};
  const trial = (supply: Supply): Plan => planOf(ledger, deployment, edit, supply);
  const { location } = existing(ledger, name);
  // A refusal comes again when the plan is made for real, which is where it is dealt with.
  return supplyFor(deployment, location, { trial }).catch(() => supplyFor(deployment, location));
}

/** For the controller's own decisions. One that the planner refuses is an operation too, and has failed. */
export function recordEdit(
  draft: Transaction,
  deployment: Deployment,
  edit: Edit,
  supply: Supply,
  heading: Heading,
): void {
  try {
    draft.savepoint((inner) => carryOut(inner, deployment, edit, planOf(inner, deployment, edit, supply), heading, {}));
  } catch (error) {
    if (!isBilletError(error)) throw error;
    const now = deployment.world.clock.now();
    endOperation(draft, openOperation(draft, deployment, heading), 'failed', error.message, now);
    if (edit.kind === 'scale') draft.patch('applications', edit.application, { scaledAt: now });
  }
}

function planOf(view: View, { name }: Deployment, edit: Edit, supply: Supply): Plan {
  const { revision, location } = changeable(view, name);
  checkSubordinates(view, edit);
  return planEdit({ ...blueprintAt(view, revision), location }, modelOf(view), edit, supply);
}

function carryOut(
  draft: Transaction,
  deployment: Deployment,
  edit: Edit,
  plan: Plan,
  heading: Heading,
  consent: Consent,
): Started {
  const { changes } = plan;
  const warnings = [...plan.warnings, ...boundsWarnings(draft, edit)];
  const applications = stirredCharms(draft, changes);
  applyPlan(draft, deployment.world, existing(draft, deployment.name), plan, consent);
  if (edit.kind === 'scale') draft.patch('applications', edit.application, { scaledTo: edit.count });
  // What is replaced may never be heard from again, so that is not waited for.
  const awaited = changes.filter(({ kind }) => edit.kind !== 'replace' || kind.startsWith('add-'));
  const units = awaited.flatMap((change) => ('unit' in change ? [change.unit] : []));
  const machines = awaited.flatMap((change) => ('machine' in change && !('unit' in change) ? [change.machine] : []));
  const addedMachines = machines.filter((id) => !draft.get('machines', id)?.releasing);
  return {
    operation: openOperation(draft, deployment, {
      ...heading,
      scope: { units, machines, applications },
      addedMachines,
    }),
    changes,
    warnings,
  };
}

function boundsWarnings(view: View, edit: Edit): string[] {
  const record = edit.kind === 'scale' ? view.get('applications', edit.application) : undefined;
  const scale = record && applicationAt(view, record.id, record.revision).scale;
  if (!scale || edit.kind !== 'scale' || (edit.count >= scale.min && edit.count <= scale.max)) return [];
  return [
    `${edit.application} scales itself between ${scale.min} and ${scale.max} units, and will go back within those`,
  ];
}

function describe(edit: EditRequest['edit']): string {
  if (edit.kind === 'remove-unit') return `${edit.kind} ${edit.units.join(' ')}`;
  if (edit.kind === 'remove-machine') return `${edit.kind} ${edit.machine}`;
  return edit.kind === 'scale' ? `scale ${edit.application} ${edit.count}` : `${edit.kind} ${edit.application}`;
}

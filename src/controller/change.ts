// The commands that change a live deployment without a file. Each records its intent, and does nothing else.
import { BilletError, isBilletError } from '../model/errors.ts';
import { hostOf } from '../model/names.ts';
import type { Change, Edit, Plan } from '../model/plan.ts';
import type { DestroyRequest, EditRequest, Question, ServicesRequest, Started } from '../model/requests.ts';
import { planEdit } from '../planner/edit.ts';
import type { Draft, View } from '../store/draft.ts';
import { applyPlan, checkRemovals, releaseMachine, removeUnit } from './apply-plan.ts';
import type { Deployment } from './deployment.ts';
import { blueprintAt, changeable, existing, modelOf, targetUnits } from './lookup.ts';
import { isListable } from './news.ts';
import { covers, endOperation, openOperation } from './operations.ts';
import { beginDrain, isDraining } from './rollout/drain.ts';
import { abandon } from './rollout/trial.ts';
import { type Supply, supplyFor } from './supply.ts';

interface Heading {
  kind: string;
  summary: string;
}

export async function edit(deployment: Deployment, request: EditRequest): Promise<Started | Question> {
  const { ledger } = deployment;
  const { edit } = request;
  const supply = await supplyForEdit(deployment, edit);
  return ledger.update((draft) => {
    const plan = planOf(draft, deployment, edit, supply);
    return (
      checkRemovals(draft, plan.changes, request) ??
      carryOut(draft, deployment, edit, plan, { kind: edit.kind, summary: describe(edit) })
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
export function recordEdit(draft: Draft, deployment: Deployment, edit: Edit, supply: Supply, heading: Heading): void {
  try {
    draft.attempt((inner) => carryOut(inner, deployment, edit, planOf(inner, deployment, edit, supply), heading));
  } catch (error) {
    if (!isBilletError(error)) throw error;
    const now = deployment.world.clock.now();
    endOperation(draft, openOperation(draft, deployment, heading), 'failed', error.message, now);
    if (edit.kind === 'scale') draft.patch('applications', edit.application, { scaledAt: now });
  }
}

function planOf(view: View, { name }: Deployment, edit: Edit, supply: Supply): Plan {
  const { revision, location } = changeable(view, name);
  return planEdit({ ...blueprintAt(view, revision), location }, modelOf(view), edit, supply);
}

function carryOut(draft: Draft, deployment: Deployment, edit: Edit, plan: Plan, heading: Heading): Started {
  const { changes, warnings } = plan;
  applyPlan(draft, deployment.world, existing(draft, deployment.name), plan);
  if (edit.kind === 'scale') draft.patch('applications', edit.application, { scaledTo: edit.count });
  // What is replaced may never be heard from again, so that is not waited for.
  const awaited = changes.filter(({ kind }) => edit.kind !== 'replace' || kind.startsWith('add-'));
  const units = awaited.flatMap((change) => ('unit' in change ? [change.unit] : []));
  const machines = awaited.flatMap((change) => ('machine' in change && !('unit' in change) ? [change.machine] : []));
  const addedMachines = machines.filter((id) => !draft.get('machines', id)?.releasing);
  return {
    operation: openOperation(draft, deployment, { ...heading, scope: { units, machines }, addedMachines }),
    changes,
    warnings,
  };
}

function describe(edit: EditRequest['edit']): string {
  if (edit.kind === 'remove-unit') return `${edit.kind} ${edit.units.join(' ')}`;
  if (edit.kind === 'remove-machine') return `${edit.kind} ${edit.machine}`;
  return edit.kind === 'scale' ? `scale ${edit.application} ${edit.count}` : `${edit.kind} ${edit.application}`;
}

export function destroy(deployment: Deployment, request: DestroyRequest): Promise<Started | Question> {
  const { ledger, name } = deployment;
  return ledger.update((draft) => {
    const record = existing(draft, name);
    const model = modelOf(draft);
    const changes: Change[] = [
      ...model.units.map(({ name: unit }) => ({ kind: 'remove-unit' as const, unit })),
      ...Object.keys(model.applications).map((application) => ({ kind: 'remove-application' as const, application })),
      ...model.machines.map(({ id: machine }) => ({ kind: 'remove-machine' as const, machine })),
    ];
    const question = record.destroying ? undefined : checkRemovals(draft, changes, request);
    if (question) return question;

    for (const { id, kind } of draft.all('operations')) {
      if (kind !== 'destroy') end(deployment, draft, id, 'the deployment is being destroyed');
    }
    for (const { id } of draft.all('units')) removeUnit(draft, id);
    for (const { id } of draft.all('machines')) releaseMachine(draft, id, request.force);
    draft.put('deployments', { ...record, destroying: true });
    const operation = openOperation(draft, deployment, { kind: 'destroy', summary: `destroy ${name}`, scope: 'all' });
    return { operation, changes, warnings: [] };
  });
}

export function switchServices(deployment: Deployment, { verb, targets }: ServicesRequest): Promise<Started> {
  return deployment.ledger.update((draft) => {
    changeable(draft, deployment.name);
    const units = targetUnits(draft, targets);
    for (const unit of units) {
      const { id, stopped, restartsAsked, attempt, report } = unit;
      if (verb === 'stop') {
        beginDrain(draft, unit, deployment.world.clock.now());
        draft.patch('units', id, { stopped: true, turn: undefined });
        continue;
      }
      // One that is still draining has not stopped, and only has to be put back.
      const started = { ...unit, stopped: false, drain: undefined };
      if (stopped) draft.put('units', { ...started, listed: isDraining(unit) && isListable(started) });
      if (verb === 'restart') draft.patch('units', id, { restartsAsked: restartsAsked + 1 });
      else if (report?.state === 'failed') draft.patch('units', id, { attempt: attempt + 1 });
    }
    const scope = { units: units.map(({ id }) => id), machines: [] };
    const operation = openOperation(draft, deployment, {
      kind: verb,
      summary: `${verb} ${targets.join(' ') || '--all'}`,
      scope,
    });
    return { operation, changes: [], warnings: [] };
  });
}

/** Ends an operation, and gives back the machines that it asked for and that nothing has started on. */
export function cancel(deployment: Deployment, id: string): Promise<{ released: string[] }> {
  return deployment.ledger.update((draft) => {
    const operation = draft.get('operations', id);
    if (operation?.state !== 'running')
      throw new BilletError('conflict', `cannot cancel operation ${id}: it has ended`);
    if (operation.kind === 'destroy')
      throw new BilletError('conflict', `cannot cancel operation ${id}: a destroy cannot be taken back`);
    end(deployment, draft, id, 'on request');
    // What has not had its turn yet must not get it.
    const record = existing(draft, deployment.name);
    if (operation.scope === 'all' && !operation.queued && !record.paused)
      abandon(draft, record, { why: `${operation.summary} was cancelled` });
    for (const unit of operation.kind === 'restart' ? draft.all('units') : []) {
      if (covers(operation, unit.id)) draft.put('units', { ...unit, restartsAsked: unit.restart });
    }

    const added = new Set(operation.addedMachines);
    const units = draft.all('units');
    const inUse = [
      ...units.filter(({ report }) => report).map(({ machine }) => machine),
      ...draft.all('machines').flatMap((machine) => (added.has(machine.id) ? [] : [machine.id])),
    ];
    const kept = new Set([...inUse, ...inUse.map(hostOf)]);
    const released = new Set(
      operation.addedMachines.filter((machine) => !kept.has(machine) && draft.get('machines', machine)),
    );
    for (const unit of units) if (released.has(unit.machine)) removeUnit(draft, unit.id);
    for (const machine of released) releaseMachine(draft, machine);
    return { released: [...released] };
  });
}

function end({ world }: Deployment, draft: Draft, id: string, why: string): void {
  endOperation(draft, id, 'cancelled', why, world.clock.now());
}

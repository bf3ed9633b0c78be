// The commands that change a live deployment without a file. Each records its intent, and does nothing else.
import { BilletError } from '../model/errors.ts';
import { hostOf } from '../model/names.ts';
import type { Change, Edit, Plan } from '../model/plan.ts';
import type { DestroyRequest, EditRequest, Question, ServicesRequest, Started } from '../model/requests.ts';
import { planEdit } from '../planner/edit.ts';
import type { Draft } from '../store/draft.ts';
import { applyPlan, checkRemovals, releaseMachine, removeUnit } from './apply-plan.ts';
import type { Deployment } from './deployment.ts';
import { blueprintAt, changeable, existing, modelOf, targetUnits } from './lookup.ts';
import { withdraw } from './news.ts';
import { endOperation, openOperation } from './operations.ts';
import { type Supply, supplyFor } from './supply.ts';

export async function edit(deployment: Deployment, request: EditRequest): Promise<Started | Question> {
  const { ledger, name } = deployment;
  const { location, revision } = existing(ledger, name);
  const trial = (supply: Supply): Plan =>
    planEdit(blueprintAt(ledger, revision), modelOf(ledger), request.edit, supply);
  const adds = request.edit.kind === 'add-unit' || request.edit.kind === 'scale';
  const supply = adds ? await supplyFor(deployment, location, { trial }) : {};
  return deployment.ledger.update((draft) => {
    const record = changeable(draft, deployment.name);
    const plan = planEdit(blueprintAt(draft, record.revision), modelOf(draft), request.edit, supply);
    const { changes, warnings } = plan;
    const question = checkRemovals(draft, changes, request);
    if (question) return question;
    applyPlan(draft, deployment.world, record, plan);

    const units = changes.flatMap((change) => ('unit' in change ? [change.unit] : []));
    const machines = changes.flatMap((change) =>
      change.kind.endsWith('-machine') && 'machine' in change ? [change.machine] : [],
    );
    const addedMachines = machines.filter((id) => !draft.get('machines', id)?.releasing);
    const opening = {
      kind: request.edit.kind,
      summary: describe(request.edit),
      scope: { units, machines },
      addedMachines,
    };
    return { operation: openOperation(draft, deployment, opening), changes, warnings };
  });
}

function describe(edit: Edit): string {
  if (edit.kind === 'remove-unit') return `${edit.kind} ${edit.units.join(' ')}`;
  if (edit.kind === 'replace') return `${edit.kind} ${[...edit.units, ...edit.machines].join(' ')}`;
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
      const { id, restart, attempt, report } = unit;
      if (verb === 'stop') withdraw(draft, unit);
      draft.patch('units', id, {
        stopped: verb === 'stop',
        restart: verb === 'restart' ? restart + 1 : restart,
        attempt: report?.state === 'failed' ? attempt + 1 : attempt,
      });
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

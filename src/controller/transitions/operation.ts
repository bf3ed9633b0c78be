// Writing operations and their tasks.
import type { Operation, Outcome, Task } from '../../model/api/operation.ts';
import type { OperationRecord } from '../../store/records.ts';
import { TASKS_OF } from '../../store/state/indexes.ts';
import type { Transaction, View } from '../../store/state/transaction.ts';
import type { Deployment } from '../deployment.ts';
import type { World } from '../env.ts';

type Opening = Pick<OperationRecord, 'kind' | 'summary' | 'scope' | 'by'> &
  Partial<Pick<OperationRecord, 'addedMachines'>>;

/** Short enough to type, and long enough that no two that are kept will be alike. */
export function newOperationId({ random }: World): string {
  return random(6);
}

export function openOperation(draft: Transaction, { world, name }: Deployment, opening: Opening): string {
  const id = newOperationId(world);
  const startedAt = world.clock.now();
  draft.put('operations', {
    id,
    deployment: name,
    state: 'running',
    message: '',
    warnings: [],
    startedAt,
    addedMachines: [],
    ...opening,
  });
  return id;
}

/** Does nothing to one that has ended already. Its tasks that are still running are cancelled. */
export function endOperation(draft: Transaction, id: string, state: Outcome, message: string, endedAt: number): void {
  if (draft.get('operations', id)?.state !== 'running') return;
  draft.patch('operations', id, { state, message, endedAt });
  for (const { task } of draft.where(TASKS_OF, id)) {
    if (task.state === 'running') putTask(draft, id, { ...task, state: 'cancelled', endedAt });
  }
}

export function taskId(operation: string, name: string): string {
  return `${operation} ${name}`;
}

export function putTask(draft: Transaction, operation: string, task: Task): void {
  draft.put('tasks', { id: taskId(operation, task.name), operation, task });
}

/** Whether an operation is changing machines or units. A job changes neither. */
export function isChanging(view: View): boolean {
  return view.all('operations').some(({ scope }) => scope);
}

export function covers({ scope }: OperationRecord, unit: string): boolean {
  return scope === 'all' || (scope?.units.includes(unit) ?? false);
}

/** Without what only the controller needs. */
export function publicOperation({
  scope: _scope,
  addedMachines: _added,
  failure: _failure,
  queued: _queued,
  ...operation
}: OperationRecord): Operation {
  return operation;
}

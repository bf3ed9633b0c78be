// Opens and ends operations, and writes their tasks.
import type { Outcome, Task } from '../../model/api/operation.ts';
import type { OperationRecord } from '../../store/records.ts';
import { TASKS_OF } from '../../store/state/indexes.ts';
import type { Transaction } from '../../store/state/transaction.ts';
import { taskId } from '../views/operations.ts';
import type { DecisionEnv } from '../views/state.ts';

/** Short enough to type, and long enough that no two operations that are kept will have the same id. */
const ID_BYTES = 6;

type NewOperation = Pick<OperationRecord, 'kind' | 'summary'> & Partial<OperationRecord>;

/** Returns the operation's id. By default it is running, from now. */
export function openOperation(tx: Transaction, env: DecisionEnv, operation: NewOperation): string {
  const id = env.random(ID_BYTES);
  tx.put('operations', {
    id,
    deployment: tx.name,
    state: 'running',
    message: '',
    warnings: [],
    startedAt: env.clock.now(),
    addedMachines: [],
    ...operation,
  });
  return id;
}

/** Cancels the tasks that are still running. It does nothing to an operation that has ended already. */
export function endOperation(tx: Transaction, env: DecisionEnv, id: string, state: Outcome, message: string): void {
  if (tx.get('operations', id)?.state !== 'running') return;
  const endedAt = env.clock.now();
  tx.patch('operations', id, { state, message, endedAt });
  for (const { task } of tx.where(TASKS_OF, id)) {
    if (task.state === 'running') putTask(tx, id, { ...task, state: 'cancelled', endedAt });
  }
}

export function putTask(tx: Transaction, operation: string, task: Task): void {
  tx.put('tasks', { id: taskId(operation, task.name), operation, task });
}

/** Adds the warnings to each operation that passes the test. */
export function warnOperations(
  tx: Transaction,
  test: (operation: OperationRecord) => boolean,
  warnings: string[],
): void {
  if (warnings.length === 0) return;
  for (const operation of tx.all('operations').filter(test))
    tx.patch('operations', operation.id, { warnings: [...operation.warnings, ...warnings] });
}

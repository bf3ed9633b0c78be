// Queries on operations.
import type { Operation } from '../../model/api/operation.ts';
import type { OperationRecord } from '../../store/records.ts';

export function taskId(operation: string, name: string): string {
  return `${operation} ${name}`;
}

export function covers({ scope }: OperationRecord, unit: string): boolean {
  return scope === 'all' || (scope?.units.includes(unit) ?? false);
}

/** Whether the operation waits for a rollout, and so fails with it. */
export function followsRollout({ kind }: OperationRecord): boolean {
  return kind === 'deploy' || kind === 'rollback' || kind === 'resume';
}

/** The operation without the fields that only the controller needs. */
export function publicOperation({
  scope: _scope,
  addedMachines: _added,
  excused: _excused,
  failure: _failure,
  queued: _queued,
  ...operation
}: OperationRecord): Operation {
  return operation;
}

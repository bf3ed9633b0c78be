// Changes a rollout's state. Only the files of this directory write its record.
import { mapValues } from '../../../model/value.ts';
import type { RolloutRecord } from '../../../store/records.ts';
import type { Transaction } from '../../../store/state/transaction.ts';
import { failingUnits } from '../../views/failures.ts';
import { rolloutOf } from '../../views/rollout.ts';
import type { State } from '../../views/state.ts';

export function patchRollout(tx: Transaction, fields: Partial<RolloutRecord>): void {
  const rollout = rolloutOf(tx);
  if (rollout) tx.patch('deployments', tx.name, { rollout: { ...rollout, ...fields } });
}

export function runningIn(
  state: State,
  operation: string,
): Pick<RolloutRecord, 'state' | 'operation' | 'failingBefore'> {
  return { state: 'running', operation, failingBefore: failingUnits(state).map(({ record }) => record.id) };
}

/** Carries on with a paused rollout. `promoted` are the applications whose canaries a person has approved. */
export function resumeRollout(state: State, tx: Transaction, operation: string, promoted: string[]): void {
  const applications = mapValues(rolloutOf(tx)?.applications ?? {}, (part, name) =>
    promoted.includes(name) ? { from: part.from } : part,
  );
  patchRollout(tx, { ...runningIn(state, operation), applications, message: undefined, crash: undefined });
}

export function pauseRollout(tx: Transaction, state: 'failed' | 'canary', message: string): void {
  patchRollout(tx, { state, message, operation: undefined, crash: undefined });
}

export function endRollout(tx: Transaction): void {
  tx.patch('deployments', tx.name, { rollout: undefined });
}

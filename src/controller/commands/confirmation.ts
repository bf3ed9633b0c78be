// A request that removes something must be approved. The approval names exactly what is removed.
import { createHash } from 'node:crypto';
import type { ConfirmationRequired, Consent } from '../../model/api/requests.ts';
import type { Change } from '../../model/plan/plan.ts';
import { canonical } from '../../model/value.ts';
import { Transaction } from '../../store/state/transaction.ts';

/** None if these changes remove nothing, or their removals have been approved. */
export function confirmationFor(changes: Change[], { approve }: Consent): ConfirmationRequired | undefined {
  const removals = changes.filter(({ kind }) => kind.startsWith('remove-'));
  const token = createHash('sha256').update(canonical(removals)).digest('hex');
  return removals.length === 0 || approve === true || approve === token ? undefined : { removals, token };
}

/**
 * Makes the change, unless it needs confirmation. It is then a dry run, so that nobody approves what would be refused.
 */
export function unlessUnconfirmed<Result>(
  tx: Transaction,
  confirmation: ConfirmationRequired | undefined,
  change: (tx: Transaction) => Result,
): Result | ConfirmationRequired {
  if (!confirmation) return change(tx);
  change(new Transaction(tx));
  return confirmation;
}

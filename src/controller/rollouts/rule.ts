import type { Transaction } from '../../store/state/transaction.ts';
import type { Deployment } from '../deployment.ts';
import { recordOf } from '../views/records.ts';
import { advanceTurns } from './batches.ts';
import { judgeTrial } from './evaluate.ts';

/** Makes every move that is due. `draft` must hold nothing yet that the ledger does not. */
export function reconcileRollouts(deployment: Deployment, draft: Transaction): void {
  const { ledger } = deployment;
  const record = recordOf(ledger);
  // Reports from before this controller started may be long out of date.
  if (!record || record.destroying || deployment.hasUnheard()) return;
  if (judgeTrial(deployment, draft, record)) return;
  for (const application of ledger.all('applications')) advanceTurns(deployment, draft, application);
}

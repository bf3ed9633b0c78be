// Starts and ends the protection of applications. views/protection.ts has the checks.
import type { Blueprint } from '../../model/blueprint/blueprint.ts';
import type { Transaction } from '../../store/state/transaction.ts';

/** Protects the applications that the blueprint protects. It never ends a protection. */
export function startProtection(tx: Transaction, { applications }: Blueprint): void {
  for (const [name, { protect }] of Object.entries(applications)) {
    if (protect) tx.patch('applications', name, { protected: true });
  }
}

export function endProtection(tx: Transaction, applications: string[]): void {
  for (const name of applications) tx.patch('applications', name, { protected: undefined });
}

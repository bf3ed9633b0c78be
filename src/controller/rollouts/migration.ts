// A `migrate` hook begins only once that is on record, so no rollback can be decided in ignorance of it.

import type { ApplicationRecord } from '../../store/records.ts';
import type { Transaction, View } from '../../store/state/transaction.ts';
import { machineOf } from '../views/records.ts';

/** Lets the chosen unit begin its migration when it asks to, and records the end. True while the hook may be running. */
export function trackMigration(
  view: View,
  draft: Transaction,
  { id, revision, cleared, migration }: ApplicationRecord,
): boolean {
  if (!migration) return false;
  const unit = view.get('units', migration.unit);
  // Nothing more will be heard from a unit that is being removed from a lost machine.
  const isAbandoned = !unit || (unit.removing && machineOf(view, unit).trouble !== undefined);
  if (isAbandoned || unit.report?.migrating !== migration.revision) {
    if (migration.running) draft.patch('applications', id, { migration: { ...migration, running: undefined } });
    return false;
  }
  if (migration.running) return true;
  // After a rollback, or a newer revision with no migration, nothing waits for this one.
  const isSuperseded = migration.revision !== revision && cleared === revision;
  if (isSuperseded || unit.stopped || unit.removing) return false;
  draft.patch('applications', id, { migration: { ...migration, running: true }, migrated: true });
  return true;
}

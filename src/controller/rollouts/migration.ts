// What must happen before an application's units start a new revision: the applications in `after`, then its migration.
import type { Application } from '../../model/blueprint/blueprint.ts';
import type { ApplicationRecord, UnitRecord } from '../../store/records.ts';
import type { Transaction } from '../../store/state/transaction.ts';
import { machineOf, membersOf } from '../views/records.ts';
import { dependenciesOf, isMigrationActive } from '../views/rollout.ts';
import type { State } from '../views/state.ts';
import { summaryOf, unitsThat } from '../views/summaries.ts';
import { lifecycleOf } from '../views/unit/lifecycle.ts';
import { isRolledOut } from './evaluate.ts';

/** The units whose service is being restarted, stopped or removed. A unit that is itself to migrate does not count. */
const BEING_INTERRUPTED = unitsThat(
  ({ record, progress }) =>
    progress.phase === 'busy' &&
    record.report?.migrating === undefined &&
    ['updating', 'stopped', 'removing'].includes(lifecycleOf(record)),
);

/** Chooses the unit that runs the migration, and records when all preconditions of the revision are met. */
export function meetPreconditions(
  state: State,
  tx: Transaction,
  record: ApplicationRecord,
  application: Application,
): void {
  const { id, revision, cleared, migration } = record;
  if (cleared === revision) return;
  const hasBegun = migration?.revision === revision;
  if (
    !hasBegun &&
    !(application.rollout?.after ?? []).every((name) => !state.get('applications', name) || isRolledOut(state, name))
  )
    return;
  if (!state.env.drivers.declarations(application.definition).migrates || (hasBegun && migration.done)) {
    tx.patch('applications', id, { cleared: revision });
    return;
  }
  // A unit that cannot be reached may be in the middle of the migration, so it keeps the job.
  const current = hasBegun ? state.get('units', migration.unit) : undefined;
  if (current && !current.removing && !current.stopped) return;
  const chosen = chooseMigratingUnit(state, record);
  if (chosen) tx.patch('applications', id, { migration: { unit: chosen.id, revision, done: false } });
}

function chooseMigratingUnit(state: State, { id, migration }: ApplicationRecord): UnitRecord | undefined {
  const able = membersOf(state, id).filter((unit) => !unit.stopped && !machineOf(state, unit).trouble);
  // The unit of an unfinished migration would otherwise start that revision's code without it.
  const unfinished = able.find((unit) => unit.id === migration?.unit && !migration.done);
  // A unit that is not ready would otherwise use up the batch while it waits for another's migration.
  return unfinished ?? able.find((unit) => summaryOf(state, unit).progress.state !== 'ready') ?? able[0];
}

/**
 * Lets the chosen unit begin its migration when it asks to, and records the end. Returns true while the hook may be
 * running. The hook begins only once that is on record, so no rollback is decided without knowing of it.
 */
export function trackMigration(state: State, tx: Transaction, record: ApplicationRecord): boolean {
  const { id, revision, cleared, migration } = record;
  if (!migration) return false;
  if (!isMigrationActive(state, migration)) {
    if (migration.running) tx.patch('applications', id, { migration: { ...migration, running: undefined } });
    return false;
  }
  if (migration.running) return true;

  const unit = state.get('units', migration.unit);
  // After a rollback, or a newer revision with no migration, nothing waits for this one.
  const isSuperseded = migration.revision !== revision && cleared === revision;
  if (migration.done || isSuperseded || unit?.stopped || unit?.removing) return false;
  // The migration's database must not go down under it. Once it runs, such interruptions wait for it in turn.
  if (dependenciesOf(state, id).some((name) => state.units.count(BEING_INTERRUPTED, name) > 0)) return false;
  tx.patch('applications', id, { migration: { ...migration, running: true }, migrated: true });
  return true;
}

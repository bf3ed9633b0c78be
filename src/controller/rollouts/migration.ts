// What must happen before an application's units start a new revision: the applications in `after`, then its migration.
import type { Application } from '../../model/blueprint/blueprint.ts';
import type { ApplicationRecord, UnitRecord } from '../../store/records.ts';
import type { Transaction } from '../../store/state/transaction.ts';
import { holdForMigration } from '../transitions/unit.ts';
import { hasError, membersOf } from '../views/records.ts';
import { dependenciesOf, isMigrationActive, partInRollout } from '../views/rollout.ts';
import { isRolledOut } from '../views/rollout-progress.ts';
import type { State } from '../views/state.ts';
import { summaryOf, unitsThat } from '../views/summaries.ts';
import { isWatched, lifecycleOf } from '../views/unit/lifecycle.ts';

/**
 * The units that are on their way through an update, a stop or a removal, or have yet to stay ready after an update.
 * One that is itself to migrate does not count.
 */
const BEING_INTERRUPTED = unitsThat(({ record, progress }) => {
  if (progress.phase !== 'busy' || record.report?.migrating !== undefined) return false;
  return lifecycleOf(record) !== 'steady' || isWatched(record);
});

/** Chooses the unit that runs the migration, and records when all preconditions of the revision are met. */
export function meetPreconditions(
  state: State,
  tx: Transaction,
  record: ApplicationRecord,
  application: Application,
): void {
  const { id, revision, preconditionsMet, migration } = record;
  if (preconditionsMet === revision) return;
  const hasBegun = migration?.revision === revision;
  if (!hasBegun && !(application.rollout?.after ?? []).every((name) => hasFinished(state, name))) return;
  if (!state.env.drivers.declarations(application.definition).migrates || (hasBegun && migration.done)) {
    tx.patch('applications', id, { preconditionsMet: revision });
    return;
  }
  // A unit that cannot be reached may be in the middle of the migration, so it keeps the job.
  const current = hasBegun ? state.get('units', migration.unit) : undefined;
  if (current && !current.removing && !current.stopped) return;
  const chosen = chooseMigratingUnit(state, record);
  if (chosen) tx.patch('applications', id, { migration: { unit: chosen.id, revision, done: false } });
}

function hasFinished(state: State, application: string): boolean {
  if (!state.get('applications', application)) return true;
  return isRolledOut(state, application) && partInRollout(state, application)?.canary === undefined;
}

function chooseMigratingUnit(state: State, { id, migration }: ApplicationRecord): UnitRecord | undefined {
  const able = membersOf(state, id).filter((unit) => !unit.stopped && !hasError(state, unit.machine));
  // The unit of an unfinished migration would otherwise start that revision's code without it.
  const unfinished = able.find((unit) => unit.id === migration?.unit && !migration.done);
  // A unit that is not ready would otherwise use up the batch while it waits for another's migration.
  return unfinished ?? able.find((unit) => summaryOf(state, unit).progress.state !== 'ready') ?? able[0];
}

/** Records the end of a migration. Returns true while its hook may be running. */
export function trackMigration(state: State, tx: Transaction, { id, migration }: ApplicationRecord): boolean {
  if (!migration?.running) return false;
  if (isMigrationActive(state, migration)) return true;
  tx.patch('applications', id, { migration: { ...migration, running: undefined } });
  return false;
}

/**
 * Lets the chosen unit begin its migration, once it asks to. The hook begins only when that is on record, so no rollback
 * is decided without knowing of it.
 */
export function allowMigration(
  state: State,
  tx: Transaction,
  { id, revision, preconditionsMet, migration }: ApplicationRecord,
): void {
  if (!migration || migration.running || migration.done || !isMigrationActive(state, migration)) return;
  const unit = state.get('units', migration.unit);
  // After a rollback, or a newer revision with no migration, nothing waits for this one.
  const isSuperseded = migration.revision !== revision && preconditionsMet === revision;
  if (isSuperseded || unit?.stopped || unit?.removing) return;
  // What the migration uses is updated first, since the hook may need that, as after a change of password.
  const dependencies = dependenciesOf(state, id);
  if (dependencies.some((name) => state.units.count(BEING_INTERRUPTED, name) > 0)) return;
  tx.patch('applications', id, { migration: { ...migration, running: true }, migrated: true });
  holdForMigration(tx, migration.unit, migration.revision, dependencies);
}

// Where an application is in its rollout.
import type { Drivers } from '../../drivers/driver.ts';
import type { Application } from '../../model/blueprint/blueprint.ts';
import type { ApplicationRecord, UnitRecord } from '../../store/records.ts';
import { filterIndex } from '../../store/state/indexes.ts';
import type { View } from '../../store/state/transaction.ts';
import { hasError } from './records.ts';
import { relatedApplications } from './relations.ts';

const MIGRATING = filterIndex('units', ({ migrationUses }) => migrationUses);

/** Whether it is moving from one revision to another. A first revision does not count: it has nothing to go back to. */
export function isRollingOut({ good, revision }: ApplicationRecord): boolean {
  return good !== undefined && good !== revision;
}

/** Why this unit may not start its application's revision yet: `rollout.after` or the migration is outstanding. */
export function unmetPrecondition(
  drivers: Drivers,
  record: Pick<ApplicationRecord, 'revision' | 'cleared' | 'migration'> | undefined,
  application: Application,
  unit: string,
): string | undefined {
  if (!record || record.cleared === record.revision) return undefined;
  const after = application.rollout?.after ?? [];
  if (after.length === 0 && !drivers.declarations(application.definition).migrates) return undefined;
  if (record.migration?.revision !== record.revision) return `waiting for ${after.join(', ') || 'its migration'}`;
  return record.migration.unit === unit ? undefined : `waiting for the migration on ${record.migration.unit}`;
}

/** Whether the unit that was chosen for the migration is running its hook, or is waiting to be allowed to. */
export function isMigrationActive(view: View, migration: NonNullable<ApplicationRecord['migration']>): boolean {
  const unit = view.get('units', migration.unit);
  return unit?.report?.migrating === migration.revision && !isAbandoned(view, unit);
}

/** The other applications that this one needs, directly or through others. Its migration may use any of them. */
export function dependenciesOf(view: View, application: string): string[] {
  const relations = relatedApplications(view);
  const found = new Set([application]);
  for (const name of found) {
    for (const { consumer, provider } of relations) if (consumer === name) found.add(provider);
  }
  return [...found].slice(1);
}

/** A unit that is running a migration which may use this application, such as its database. */
export function migrationUsing(view: View, application: string): string | undefined {
  return view
    .where(MIGRATING)
    .find((unit) => unit.migrationUses?.applications.includes(application) && !isAbandoned(view, unit))?.id;
}

/** Nothing more will be heard from a unit that is being removed from a lost machine. */
function isAbandoned(view: View, unit: UnitRecord): boolean {
  return unit.removing && hasError(view, unit.machine);
}

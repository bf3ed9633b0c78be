// What a deployment's rollout changes, and what an application's units must wait for in it.
import type { Drivers } from '../../drivers/driver.ts';
import type { Application } from '../../model/blueprint/blueprint.ts';
import { DEFAULT_ROLLOUT, DEFAULT_STABLE_FOR_MS } from '../../model/blueprint/policies.ts';
import { own } from '../../model/value.ts';
import type { ApplicationRecord, RolloutApplication, RolloutRecord, UnitRecord } from '../../store/records.ts';
import { filterIndex, selector } from '../../store/state/indexes.ts';
import type { View } from '../../store/state/transaction.ts';
import { desiredApplication, desiredRevision, hasError } from './records.ts';
import { relatedApplications } from './relations.ts';

const ROLLOUT = selector('deployments', ({ rollout }) => rollout);
const MIGRATING = filterIndex('units', ({ migrationUses }) => migrationUses);

export function rolloutOf(view: View): RolloutRecord | undefined {
  return view.select(ROLLOUT, view.name);
}

/** None unless the rollout changes or adds the application. */
export function partInRollout(view: View, application: string): RolloutApplication | undefined {
  return own(rolloutOf(view)?.applications ?? {}, application);
}

/** Whether the rollout takes the application from one revision to another. One that has never run does not count. */
export function isRollingOut(view: View, application: string): boolean {
  const { from } = partInRollout(view, application) ?? {};
  const revision = desiredRevision(view, application);
  return from !== undefined && revision !== undefined && from !== revision;
}

/** The applications that a failure of the rollout would take back, each with the revision that it would go back to. */
export function changedByRollout(view: View): { id: string; from: number }[] {
  const changed = [];
  for (const [id, { from }] of Object.entries(rolloutOf(view)?.applications ?? {})) {
    if (from !== undefined && isRollingOut(view, id)) changed.push({ id, from });
  }
  return changed;
}

/** Whether units that are yet to start keep the revision from before: while canaries await promotion, or after a failure. */
export function holdsBackNewUnits(view: View, application: string): boolean {
  const { from, canary } = partInRollout(view, application) ?? {};
  return from !== undefined && (canary !== undefined || rolloutOf(view)?.state === 'failed');
}

export function startingRevision(view: View, application: string): number | undefined {
  if (holdsBackNewUnits(view, application)) return partInRollout(view, application)?.from;
  return desiredRevision(view, application);
}

/**
 * For how long a unit of the application must stay ready once it has restarted. One whose revision is good has nothing
 * to prove, unless a rollout of others has restarted it. It then waits no longer than they do.
 */
export function watchTimeOf(view: View, application: string): number {
  const record = view.get('applications', application);
  if (!record) return 0;
  const stableFor = (name: string): number => stableForOf(desiredApplication(view, name));
  if (record.good !== record.revision) return stableFor(application);
  return Math.min(stableFor(application), Math.max(0, ...changedByRollout(view).map(({ id }) => stableFor(id))));
}

export function batchOf(application: Application | undefined): number {
  return (application?.rollout ?? DEFAULT_ROLLOUT).batch;
}

export function stableForOf(application: Application | undefined): number {
  return application?.rollout?.stableFor ?? DEFAULT_STABLE_FOR_MS;
}

/** Why this unit may not start its application's revision yet: `rollout.after` or the migration is outstanding. */
export function unmetPrecondition(
  drivers: Drivers,
  record: Pick<ApplicationRecord, 'revision' | 'preconditionsMet' | 'migration'> | undefined,
  application: Application,
  unit: string,
): string | undefined {
  if (!record || record.preconditionsMet === record.revision) return undefined;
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
export function isAbandoned(view: View, unit: UnitRecord): boolean {
  return unit.removing && hasError(view, unit.machine);
}

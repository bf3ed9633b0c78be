// What must have happened before any unit of an application starts a new revision.
import type { Application } from '../../model/blueprint/blueprint.ts';
import type { ApplicationRecord } from '../../store/records.ts';

export function hasMigration({ definition }: Application): boolean {
  return definition.kind === 'native' && definition.workload.hooks.migrate !== undefined;
}

/** Why this unit may not start its application's revision yet, if it may not. */
export function gateOf(
  record: ApplicationRecord | undefined,
  application: Application,
  unit: string,
): string | undefined {
  const after = application.rollout?.after ?? [];
  if (!record || record.cleared === record.revision || (after.length === 0 && !hasMigration(application)))
    return undefined;
  if (record.migration?.revision !== record.revision) return `waiting for ${after.join(', ') || 'its migration'}`;
  return record.migration.unit === unit ? undefined : `waiting for the migration on ${record.migration.unit}`;
}

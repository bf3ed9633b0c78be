// Records which applications are protected, which units have run and which migrations have begun, and lets a
// tombstone stand for any kind of resource.
import { own } from '../../model/value.ts';
import { deploymentsIn, type RecordDatabase, readRecords, writeRecord } from './records.ts';

interface Written {
  protect: boolean;
  definition: { workload?: { hooks: { migrate?: unknown } } };
}

interface Revision {
  id: string;
  blueprint: { applications: Record<string, Written> };
}

interface Application {
  id: string;
  revision: number;
  good?: number;
  cleared?: number;
  migration?: { unit: string; revision: number; done: boolean };
  migrated?: true;
  protected?: true;
}

interface Unit {
  id: string;
  revision: number;
  listed: boolean;
  hasRun?: true;
}

export async function up(db: RecordDatabase): Promise<void> {
  for (const { deployment, record } of await db.selectFrom('tombstones').select(['deployment', 'record']).execute()) {
    const { machine, ...tombstone } = JSON.parse(record);
    await writeRecord(db, 'tombstones', deployment, { ...tombstone, kind: 'machines', resource: machine });
  }
  for (const deployment of await deploymentsIn(db)) {
    const revisions = await readRecords<Revision>(db, 'revisions', deployment);
    const units = await readRecords<Unit>(db, 'units', deployment);
    for (const unit of units)
      if (unit.listed) await writeRecord(db, 'units', deployment, { ...unit, hasRun: true } as Unit);
    for (const application of await readRecords<Application>(db, 'applications', deployment)) {
      const members = units.filter(({ id }) => id.startsWith(`${application.id}/`));
      await writeRecord(db, 'applications', deployment, upgrade(application, members, revisions));
    }
  }
}

function upgrade(application: Application, units: Unit[], revisions: Revision[]): Application {
  const { id, revision, good, cleared = 0, migration } = application;
  const writtenAt = (number: number): Written | undefined =>
    own(revisions.find((one) => Number(one.id) === number)?.blueprint.applications ?? {}, id);
  const upgraded = { ...application };

  // The latest revision counts even if it is still queued, or has been rolled back.
  const latest = Math.max(...revisions.map((one) => Number(one.id)));
  const inUse = [latest, revision, ...units.map((unit) => unit.revision)];
  if (inUse.some((number) => writtenAt(number)?.protect)) upgraded.protected = true;

  if (good !== revision) {
    // Format 001 does not say whether a hook has begun, so a hook that has been assigned counts.
    const isOrdered = units.some((unit) => unit.id === migration?.unit && unit.revision === migration.revision);
    const isCurrent = migration?.revision === revision && (migration.done || isOrdered);
    const isEarlier = cleared > (good ?? 0) && writtenAt(cleared)?.definition.workload?.hooks.migrate !== undefined;
    if (isCurrent || isEarlier) upgraded.migrated = true;
  }
  return upgraded;
}

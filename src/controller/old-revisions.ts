// A deployment's revisions are all in memory, so their number has a limit.
import type { Draft } from '../store/draft.ts';
import type { DeploymentRecord } from '../store/records.ts';

const REVISIONS_KEPT = 100;

/** Keeps the latest, and any that something runs, may still run, or would go back to. */
export function dropOldRevisions(draft: Draft, record: DeploymentRecord): void {
  const old = draft
    .all('revisions')
    .filter(({ id, standIn }) => !standIn && Number(id) <= record.lastRevision - REVISIONS_KEPT);
  if (old.length === 0) return;
  const applications = draft.all('applications');
  const units = [...draft.all('units'), ...applications.flatMap(({ lastListed }) => lastListed?.unit ?? [])];
  const used = new Set([
    record.revision,
    ...record.goodRevisions.slice(-2),
    ...applications.flatMap(({ revision, good, cleared }) => [revision, good, cleared]),
    ...units.flatMap(({ revision, report }) => [revision, report?.revision]),
    ...draft.all('operations').map(({ queued }) => queued?.revision),
  ]);
  for (const { id } of old) if (!used.has(Number(id))) draft.delete('revisions', id);
  const goodRevisions = record.goodRevisions.filter((good) => draft.get('revisions', String(good)));
  draft.patch('deployments', record.id, { goodRevisions });
}

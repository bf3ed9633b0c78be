// A deployment's revisions are all in memory, so their number has a limit.
import { hashesIn } from '../../model/blueprint/source.ts';
import type { DeploymentRecord, RevisionRecord } from '../../store/records.ts';
import type { Transaction } from '../../store/state/transaction.ts';

const REVISIONS_KEPT = 100;

/** Keeps the latest, and any that something runs, may still run, or would go back to. */
export function dropOldRevisions(draft: Transaction, record: DeploymentRecord): void {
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
  const dropped = old.filter(({ id }) => !used.has(Number(id)));
  for (const { id } of dropped) draft.delete('revisions', id);
  releaseFiles(draft, dropped);
  const goodRevisions = record.goodRevisions.filter((good) => draft.get('revisions', String(good)));
  draft.patch('deployments', record.id, { goodRevisions });
}

/** Those that no other revision names. The store prunes them later, unless another deployment has them too. */
function releaseFiles(draft: Transaction, dropped: RevisionRecord[]): void {
  const unused = new Set(hashesIn(dropped.map(({ blueprint }) => blueprint.applications)));
  for (const { blueprint } of draft.all('revisions')) {
    if (unused.size === 0) return;
    for (const hash of hashesIn(blueprint.applications)) unused.delete(hash);
  }
  for (const hash of unused) draft.delete('blob_uses', hash);
}

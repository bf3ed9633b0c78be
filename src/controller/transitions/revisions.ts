// Adds revisions, and drops old ones. A deployment's revisions are all in memory, so their number has a limit.
import type { Blueprint } from '../../model/blueprint/blueprint.ts';
import { hashesIn } from '../../model/blueprint/source.ts';
import { same } from '../../model/value.ts';
import type { DeploymentRecord, RevisionRecord } from '../../store/records.ts';
import type { Transaction } from '../../store/state/transaction.ts';
import { existingDeployment } from '../views/records.ts';
import type { DecisionEnv } from '../views/state.ts';

const REVISIONS_KEPT = 100;

/** Returns `candidate` if that revision is this very blueprint, and otherwise records a new revision. */
export function revisionFor(
  tx: Transaction,
  env: DecisionEnv,
  blueprint: Blueprint,
  candidate: number,
  rollback?: RevisionRecord['rollback'],
): number {
  // Units that are newer than a restored store move only to a revision that is later than theirs.
  const hasNewerUnits = tx.all('units').some(({ newerThanStore }) => newerThanStore);
  if (!hasNewerUnits && same(tx.get('revisions', String(candidate))?.blueprint, blueprint)) return candidate;
  const deployment = existingDeployment(tx);
  const lastRevision = deployment.lastRevision + 1;
  const previous = deployment.revision === deployment.lastRevision ? undefined : deployment.revision;
  tx.put('revisions', { id: String(lastRevision), blueprint, createdAt: env.clock.now(), previous, rollback });
  tx.patch('deployments', tx.name, { lastRevision });
  dropOldRevisions(tx, existingDeployment(tx));
  return lastRevision;
}

/** Whether a revision is old enough to be dropped. */
export function isPastKeeping({ lastRevision }: DeploymentRecord, revision: number): boolean {
  return revision <= lastRevision - REVISIONS_KEPT;
}

/** Keeps the latest revisions, and any that something runs, may still run, or would go back to. */
export function dropOldRevisions(tx: Transaction, record: DeploymentRecord): void {
  const old = tx.all('revisions').filter(({ id, placeholder }) => !placeholder && isPastKeeping(record, Number(id)));
  if (old.length === 0) return;
  const applications = tx.all('applications');
  const units = [...tx.all('units'), ...applications.flatMap(({ lastEndpoint }) => lastEndpoint?.unit ?? [])];
  const used = new Set([
    record.revision,
    ...record.goodRevisions.slice(-2),
    record.rollout?.from.revision,
    ...Object.values(record.rollout?.applications ?? {}).map(({ from }) => from),
    ...applications.flatMap(({ revision, good, preconditionsMet }) => [revision, good, preconditionsMet]),
    ...units.flatMap(({ revision, report }) => [revision, report?.revision]),
    ...tx.all('operations').map(({ queued }) => queued?.revision),
  ]);
  const dropped = old.filter(({ id }) => !used.has(Number(id)));
  for (const { id } of dropped) tx.delete('revisions', id);
  releaseFiles(tx, dropped);
  const goodRevisions = record.goodRevisions.filter((good) => tx.get('revisions', String(good)));
  tx.patch('deployments', record.id, { goodRevisions });
}

/**
 * Releases the files that no other revision names. The store prunes them later, unless another deployment has them too.
 */
function releaseFiles(tx: Transaction, dropped: RevisionRecord[]): void {
  const unused = new Set(hashesIn(dropped.map(({ blueprint }) => blueprint.applications)));
  for (const { blueprint } of tx.all('revisions')) {
    if (unused.size === 0) return;
    for (const hash of hashesIn(blueprint.applications)) unused.delete(hash);
  }
  for (const hash of unused) tx.delete('blob_uses', hash);
}

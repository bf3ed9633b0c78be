// An operation does no work. It watches its machines and units, keeps their tasks, and ends once they have settled.

import { waitingCharms } from '../../drivers/charm/control/outcome.ts';
import { reconcileCharms } from '../../drivers/charm/control/reconcile.ts';
import { compareTasks } from '../../model/api/operation.ts';
import { applicationOf } from '../../model/names.ts';
import type { OperationRecord } from '../../store/records.ts';
import { filterIndex } from '../../store/state/indexes.ts';
import type { Transaction } from '../../store/state/transaction.ts';
import type { Deployment } from '../deployment.ts';
import { reconcileRollouts } from '../rollouts/rule.ts';
import { endOperation, taskId } from '../transitions/operation.ts';
import { recordOf } from '../views/records.ts';
import { BUSY, UNSETTLED } from '../views/summaries.ts';
import { unitProgress } from '../views/unit/progress.ts';
import { progressOf, subjectOf, subjectsWith, type Tasks } from './tasks.ts';

const FAILURES_NAMED = 3;
const EVERY_MACHINE = filterIndex('machines', () => true);

/** Rollouts move in the same step, so that no operation takes the moment between two batches for the end. */
export async function reconcileOperations(deployment: Deployment, tasks: Tasks): Promise<undefined> {
  try {
    await deployment.ledger.decide((draft) => decide(deployment, draft, tasks));
  } catch (error) {
    tasks.startOver();
    throw error;
  }
}

function decide(deployment: Deployment, draft: Transaction, tasks: Tasks): void {
  const { ledger, world, jobs } = deployment;
  const now = world.clock.now();
  reconcileRollouts(deployment, draft);
  reconcileCharms(deployment, draft);
  const isMoving = draft.writes().length > 0;
  const operations = ledger.all('operations').filter(({ queued }) => !queued);
  tasks.keep(
    draft,
    operations.filter(({ scope }) => scope),
    now,
  );
  for (const operation of operations) {
    if (operation.scope && !isMoving) conclude(deployment, draft, operation, now);
    if (!operation.scope && !jobs.isRunning(operation.id))
      endOperation(
        draft,
        operation.id,
        'failed',
        'the controller stopped while it ran, so its outcome is unknown',
        now,
      );
  }
  if (recordOf(ledger)?.destroying && ledger.count(EVERY_MACHINE) === 0) forget(draft);
}

function conclude(deployment: Deployment, draft: Transaction, operation: OperationRecord, now: number): void {
  const { id, kind, scope, failure } = operation;
  let isAnythingBusy = false;
  for (const name of subjectsWith(deployment, BUSY)) {
    if (draft.get('tasks', taskId(id, name))) return;
    isAnythingBusy = true;
  }
  const unsettled = [...subjectsWith(deployment, UNSETTLED)].flatMap((name) => {
    const task = draft.get('tasks', taskId(id, name))?.task;
    return task ? [{ task, ...progressOf(deployment, name) }] : [];
  });
  const phases = new Set(unsettled.map(({ phase }) => phase));
  const waitsForResume = recordOf(draft)?.paused?.by === 'person' && scope === 'all' && kind !== 'destroy';
  if (phases.has('blocked') && (waitsForResume || isAnythingBusy)) return;

  const cause = phases.has('failed') ? 'failed' : 'blocked';
  const culprits = unsettled
    .filter(({ phase }) => phase === cause)
    .sort((a, b) => compareTasks(a.task, b.task))
    .map(({ task: { name }, message, awaitsTurn }, index) => {
      const why = awaitsTurn && index < FAILURES_NAMED ? whyNoTurn(deployment, subjectOf(name)) : '';
      return `${name}: ${message}${why}`;
    });
  if (scope === 'all' && culprits.length === 0) culprits.push(...waitingCharms(draft));
  // A failure that paused the rollout is still there to be seen, and need not be told twice.
  const reasons = failure ? [failure, ...(recordOf(draft)?.paused ? [] : culprits)] : culprits;
  const named = reasons.slice(0, FAILURES_NAMED);
  if (reasons.length > named.length) named.push(`and ${reasons.length - named.length} more`);
  if (kind === 'destroy' && reasons.length > 0)
    named.push('what is left stays on record and is tried again, unless you give up on it with --force');
  endOperation(draft, id, reasons.length > 0 ? 'failed' : 'done', named.join('; '), now);
  if (scope === 'all') draft.patch('deployments', deployment.name, { lastDeployFailed: reasons.length > 0 });
  else if (kind === 'scale')
    for (const unit of scope?.units ?? []) draft.patch('applications', applicationOf(unit), { scaledAt: now });
}

function whyNoTurn(deployment: Deployment, name: string): string {
  const siblings = deployment.ledger.unitsOf(applicationOf(name));
  const other = siblings.find((unit) => !unit.removing && unitProgress(deployment, unit).state !== 'ready');
  return other ? `, which does not come while ${other.id} is ${unitProgress(deployment, other).state}` : '';
}

/** The deployment goes with its last machine, and not before. Its operations stay. */
function forget(draft: Transaction): void {
  for (const table of ['deployments', 'revisions', 'applications', 'secrets', 'blob_uses'] as const) {
    for (const { id } of draft.all(table)) draft.delete(table, id);
  }
}

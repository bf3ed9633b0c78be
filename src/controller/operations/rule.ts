// An operation does no work. It follows its machines and units, keeps their tasks, and ends once they have settled.
import { compareTasks } from '../../model/api/operation.ts';
import { applicationOf } from '../../model/names.ts';
import type { OperationRecord } from '../../store/records.ts';
import { filterIndex, UNITS_OF } from '../../store/state/indexes.ts';
import type { Transaction } from '../../store/state/transaction.ts';
import type { LiveState } from '../engine/live-state.ts';
import type { Rule } from '../engine/reconciler.ts';
import { endOperation } from '../transitions/operation.ts';
import { taskId } from '../views/operations.ts';
import { byId, deploymentOf, pauseOf } from '../views/records.ts';
import { findResource } from '../views/resources.ts';
import type { State } from '../views/state.ts';
import { summariesThat, summaryOf } from '../views/summaries.ts';
import { subjectOf, subjectsIn, summaryOfTask, TaskKeeper, UNSETTLED } from './tasks.ts';

/** How many reasons a failed operation's message gives. */
const REASONS_SHOWN = 3;

const BUSY = summariesThat(({ progress }) => progress.phase === 'busy');
const WAITING = filterIndex('units', ({ report, removing }) => report?.state === 'waiting' && !removing);

/** This must be the last rule, so that no operation takes the moment between two batches for the end of its rollout. */
export function operationsRule(live: LiveState, isJobRunning: (operation: string) => boolean): Rule {
  const tasks = new TaskKeeper(live);
  return (state, tx) => {
    const haveRulesWritten = tx.writes().length > 0;
    const operations = state.all('operations').filter(({ queued }) => !queued);
    const scoped = operations.filter(({ scope }) => scope);
    tasks.keep(tx, scoped, () => {
      if (!haveRulesWritten) for (const operation of scoped) endIfSettled(state, tx, operation);
    });
    for (const { id, scope } of operations) {
      if (scope || isJobRunning(id)) continue;
      endOperation(tx, state.env, id, 'failed', 'the controller stopped while it ran, so its outcome is unknown');
    }
    if (deploymentOf(state)?.destroying && !findResource(state, () => true)) deleteDeployment(tx);
  };
}

function endIfSettled(state: State, tx: Transaction, operation: OperationRecord): void {
  const { id, kind, scope, failure } = operation;
  const unsettled = unsettledReasons(state, tx, operation);
  if (!unsettled) return;
  // A unit that reports `waiting` has done all that it was told, but a deploy that leaves one has not succeeded.
  if (scope === 'all' && unsettled.length === 0) {
    for (const unit of tx.where(WAITING).sort(byId)) unsettled.push(`unit ${unit.id}: ${unit.report?.message}`);
  }
  // A failure that paused the rollout is still among the unsettled, and need not be given twice.
  let reasons = unsettled;
  if (failure) reasons = pauseOf(tx) ? [failure] : [failure, ...unsettled];

  const shown = reasons.slice(0, REASONS_SHOWN);
  if (reasons.length > shown.length) shown.push(`and ${reasons.length - shown.length} more`);
  if (kind === 'destroy' && reasons.length > 0)
    shown.push('what is left stays on record and is tried again, unless you abandon it with --force');
  endOperation(tx, state.env, id, reasons.length > 0 ? 'failed' : 'done', shown.join('; '));

  if (scope === 'all') tx.patch('deployments', tx.name, { lastDeployFailed: reasons.length > 0 });
  else if (kind === 'scale') {
    for (const unit of scope?.units ?? [])
      tx.patch('applications', applicationOf(unit), { scaledAt: state.env.clock.now() });
  }
}

/** Why the operation's failed or blocked tasks are so. None while any of its tasks may still move. */
function unsettledReasons(state: State, tx: Transaction, { id, kind, scope }: OperationRecord): string[] | undefined {
  let isAnythingBusy = false;
  for (const name of subjectsIn(state, BUSY)) {
    if (tx.get('tasks', taskId(id, name))) return undefined;
    isAnythingBusy = true;
  }
  const unsettled = [];
  for (const name of subjectsIn(state, UNSETTLED)) {
    const task = tx.get('tasks', taskId(id, name))?.task;
    const progress = summaryOfTask(state, name)?.progress;
    if (task && progress) unsettled.push({ task, ...progress });
  }
  const waitsForResume = pauseOf(tx)?.by === 'person' && scope === 'all' && kind !== 'destroy';
  if (unsettled.some(({ phase }) => phase === 'blocked') && (waitsForResume || isAnythingBusy)) return undefined;

  // What is blocked is usually so because of what has failed.
  const failed = unsettled.filter(({ phase }) => phase === 'failed');
  const causes = (failed.length > 0 ? failed : unsettled).sort((a, b) => compareTasks(a.task, b.task));
  return causes.map(({ task: { name }, message, awaitsBatch }, index) => {
    const why = awaitsBatch && index < REASONS_SHOWN ? whyNoBatch(state, subjectOf(name)) : '';
    return `${name}: ${message}${why}`;
  });
}

function whyNoBatch(state: State, name: string): string {
  for (const unit of state.where(UNITS_OF, applicationOf(name))) {
    const { progress } = summaryOf(state, unit);
    if (!unit.removing && progress.state !== 'ready')
      return `, which does not start while ${unit.id} is ${progress.state}`;
  }
  return '';
}

/** A deployment goes with its last resource, and not before. Its operations and tombstones stay. */
function deleteDeployment(tx: Transaction): void {
  for (const table of ['deployments', 'revisions', 'applications', 'secrets', 'blob_uses'] as const) {
    for (const { id } of tx.all(table)) tx.delete(table, id);
  }
}

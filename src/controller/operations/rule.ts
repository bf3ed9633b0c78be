// An operation does no work. It follows its machines and units, keeps their tasks, and ends once they have settled.
import { compareTasks, type Task } from '../../model/api/operation.ts';
import { applicationOf } from '../../model/names.ts';
import type { OperationRecord } from '../../store/records.ts';
import type { Transaction } from '../../store/state/transaction.ts';
import type { LiveState } from '../engine/live-state.ts';
import type { Rule } from '../engine/reconciler.ts';
import { endOperation } from '../transitions/operation.ts';
import { cancelRestart } from '../transitions/unit.ts';
import { BUSY, explain, UNSETTLED, WAITING } from '../views/failures.ts';
import { followsRollout, taskId } from '../views/operations.ts';
import { byId, deploymentOf } from '../views/records.ts';
import { findResource } from '../views/resources.ts';
import { rolloutOf } from '../views/rollout.ts';
import type { Progress, State } from '../views/state.ts';
import { awaitsRestart } from '../views/unit/lifecycle.ts';
import { subjectOf, subjectsIn, summaryOfTask, TaskKeeper } from './tasks.ts';

/** How many reasons a failed operation's message gives. */
const REASONS_SHOWN = 3;
const UNITS_SHOWN = 10;

interface Unsettled {
  /** The name of its task. */
  name: string;
  progress: Progress;
}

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
  const rollout = followsRollout(operation) ? rolloutOf(state) : undefined;
  if (rollout?.operation) return;
  const unsettled = unsettledTasks(state, tx, operation);
  if (!unsettled) return;

  const excused = new Set(operation.excused);
  const causes = causesAmong(state, operation, unsettled, excused);
  const describe = ({ name, progress }: Unsettled): string => `${name}: ${explain(state, subjectOf(name), progress)}`;
  const reasons = causes.slice(0, REASONS_SHOWN).map(describe);
  if (causes.length > reasons.length) reasons.push(`and ${causes.length - reasons.length} more`);
  if (kind === 'destroy' && reasons.length > 0)
    reasons.push('what is left stays on record and is tried again, unless you abandon it with --force');
  const skipped = kind === 'restart' ? cancelRestarts(tx, operation) : [];
  if (skipped.length > 0 && reasons.length > 0)
    reasons.push(`not restarted: ${skipped.slice(0, UNITS_SHOWN).join(', ')}`);
  let shown = reasons;
  // The failure of a rollout may still be among the unsettled, and need not be given twice.
  if (failure) shown = rollout ? [failure] : [failure, ...reasons.filter((reason) => !failure.includes(reason))];
  const hasFailed = shown.length > 0;

  const others = unsettled.filter(({ name }) => excused.has(name)).slice(0, REASONS_SHOWN);
  const warnings = others.map(
    ({ name, progress }) => `${name} was not ready before, and still is not: ${progress.message}`,
  );
  tx.patch('operations', id, { warnings: [...operation.warnings, ...warnings], excused: undefined });
  endOperation(
    tx,
    state.env,
    id,
    hasFailed ? 'failed' : 'done',
    hasFailed ? shown.join('; ') : (rollout?.message ?? ''),
  );

  if (scope === 'all') {
    if (hasFailed) tx.patch('deployments', tx.name, { lastDeployFailed: true });
  } else if (kind === 'scale') {
    for (const unit of scope?.units ?? [])
      tx.patch('applications', applicationOf(unit), { scaledAt: state.env.clock.now() });
  }
}

/** A restart that could not begin must not happen later, when nobody expects it. Returns the units concerned. */
function cancelRestarts(tx: Transaction, { scope }: OperationRecord): string[] {
  const units = typeof scope === 'object' ? scope.units.flatMap((name) => tx.get('units', name) ?? []) : [];
  const waiting = units.filter(awaitsRestart).map(({ id }) => id);
  for (const name of waiting) cancelRestart(tx, name);
  return waiting;
}

/** The operation's failed and blocked tasks. None while any of its tasks may still move. */
function unsettledTasks(state: State, tx: Transaction, { id }: OperationRecord): Unsettled[] | undefined {
  let isAnythingBusy = false;
  for (const name of subjectsIn(state, BUSY)) {
    if (tx.get('tasks', taskId(id, name))) return undefined;
    isAnythingBusy = true;
  }
  const unsettled: (Unsettled & { task: Task })[] = [];
  for (const name of subjectsIn(state, UNSETTLED)) {
    const task = tx.get('tasks', taskId(id, name))?.task;
    const progress = summaryOfTask(state, name)?.progress;
    if (task && progress) unsettled.push({ name, task, progress });
  }
  if (isAnythingBusy && unsettled.some(({ progress }) => progress.phase === 'blocked')) return undefined;
  return unsettled.sort((a, b) => compareTasks(a.task, b.task));
}

/** What makes the operation fail, if anything does. */
function causesAmong(state: State, operation: OperationRecord, all: Unsettled[], excused: Set<string>): Unsettled[] {
  const unsettled = all.filter(({ name }) => !excused.has(name));
  // What is blocked is usually so because of what has failed, or because the rollout has paused.
  const failed = unsettled.filter(({ progress }) => progress.phase === 'failed');
  if (failed.length > 0 || (followsRollout(operation) && rolloutOf(state))) return failed;
  if (unsettled.length > 0 || operation.scope !== 'all') return unsettled;
  const waiting = [...state.units.where(WAITING)].sort((a, b) => byId(a.record, b.record));
  return waiting
    .map(({ record, progress }) => ({ name: `unit ${record.id}`, progress }))
    .filter(({ name }) => !excused.has(name));
}

/** A deployment goes with its last resource, and not before. Its operations and tombstones stay. */
function deleteDeployment(tx: Transaction): void {
  for (const table of ['deployments', 'revisions', 'applications', 'secrets', 'blob_uses'] as const) {
    for (const { id } of tx.all(table)) tx.delete(table, id);
  }
}

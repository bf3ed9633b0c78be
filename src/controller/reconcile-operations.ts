// An operation does no work. It watches its machines and units, keeps their tasks, and ends once they have settled.
import { splitEndpoint } from '../model/blueprint.ts';
import { applicationOf } from '../model/names.ts';
import { MAX_STEPS, type Task } from '../model/operation.ts';
import type { Draft } from '../store/draft.ts';
import type { OperationRecord, UnitRecord } from '../store/records.ts';
import type { Deployment } from './deployment.ts';
import { recordOf } from './lookup.ts';
import { endOperation, putTask, taskId } from './operations.ts';
import { machineProgress, type Progress, unitProgress } from './progress.ts';
import { reconcileRollouts } from './reconcile-rollouts.ts';

/** By task name. */
type Subjects = Map<string, Progress<string>>;

const GONE: Progress<string> = { state: 'gone', phase: 'done', message: '' };
const TASK_STATES = { busy: 'running', blocked: 'running', done: 'done', failed: 'failed' } as const;
const FAILURES_NAMED = 3;

/** Rollouts move in the same step, so that no operation takes the moment between two batches for the end. */
export async function reconcileOperations(deployment: Deployment): Promise<undefined> {
  const { ledger, world } = deployment;
  await ledger.decide((draft) => {
    const now = world.clock.now();
    reconcileRollouts(deployment, draft);
    const isMoving = draft.writes().length > 0;
    for (const operation of ledger.all('operations')) {
      if (operation.queued) continue;
      if (operation.scope) {
        const subjects = keepTasks(deployment, draft, operation, now);
        if (!isMoving) conclude(deployment, draft, operation, subjects, now);
      } else if (!deployment.jobs.isRunning(operation.id)) {
        endOperation(
          draft,
          operation.id,
          'failed',
          'the controller stopped while it ran, so its outcome is unknown',
          now,
        );
      }
    }
    if (recordOf(ledger)?.destroying && ledger.all('machines').length === 0) forget(draft);
  });
}

function keepTasks(deployment: Deployment, draft: Draft, operation: OperationRecord, now: number): Subjects {
  const subjects = subjectsOf(deployment, operation);
  for (const [name, progress] of subjects) {
    const known = draft.get('tasks', taskId(operation.id, name))?.task;
    // What was fine all along has no part in the story, and nor has what an earlier operation could not remove.
    const isStuckLeaving = operation.kind !== 'destroy' && operation.scope === 'all' && isStuck(deployment, name);
    if (!known && (progress.phase === 'done' || isStuckLeaving)) subjects.delete(name);
    else putTask(draft, operation.id, taskFor(name, progress, known, now));
  }
  return subjects;
}

/** Whether it is on its way out, from a machine that cannot be reached. */
function isStuck({ ledger }: Deployment, task: string): boolean {
  const [kind, id = ''] = task.split(' ');
  const unit = kind === 'unit' ? ledger.get('units', id) : undefined;
  const machine = ledger.get('machines', unit?.machine ?? id);
  if (!machine || !(unit?.removing ?? machine.releasing)) return false;
  return [machine, ...(unit ? [] : ledger.containersOn(id))].some(({ trouble }) => trouble);
}

function conclude(
  deployment: Deployment,
  draft: Draft,
  operation: OperationRecord,
  subjects: Subjects,
  now: number,
): void {
  const { id, kind, scope, failure } = operation;
  const phases = new Set([...subjects.values()].map(({ phase }) => phase));
  if (phases.has('busy')) return;
  const waitsForResume = recordOf(draft)?.paused?.by === 'person' && scope === 'all' && kind !== 'destroy';
  if (phases.has('blocked') && (waitsForResume || isAnythingBusy(deployment))) return;

  const cause = phases.has('failed') ? 'failed' : 'blocked';
  const culprits = [...subjects]
    .filter(([, { phase }]) => phase === cause)
    .map(([name, { message, awaitsTurn }]) => `${name}: ${message}${awaitsTurn ? whyNoTurn(deployment, name) : ''}`);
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

function whyNoTurn(deployment: Deployment, task: string): string {
  const siblings = deployment.ledger.unitsOf(applicationOf(task.slice('unit '.length)));
  const other = siblings.find((unit) => !unit.removing && unitProgress(deployment, unit).state !== 'ready');
  return other ? `, which does not come while ${other.id} is ${unitProgress(deployment, other).state}` : '';
}

function subjectsOf(deployment: Deployment, { id: operation, scope }: OperationRecord): Subjects {
  const { ledger } = deployment;
  const subjects: Subjects = new Map();
  const addMachine = (id: string): void => {
    const machine = ledger.get('machines', id);
    subjects.set(`machine ${id}`, machine ? machineProgress(deployment, machine) : GONE);
  };
  const addUnit = (id: string): void => {
    const unit = ledger.get('units', id);
    subjects.set(`unit ${id}`, unit ? unitProgress(deployment, unit) : GONE);
  };

  const all = scope === 'all' || !scope;
  for (const id of all ? ledger.all('machines').map(({ id }) => id) : scope.machines) addMachine(id);
  for (const id of all ? ledger.all('units').map(({ id }) => id) : scope.units) addUnit(id);
  // Those that it merely affects count from when they stir, so that an old failure of theirs is not its failure.
  for (const unit of all ? [] : affectedBy(deployment, scope.units)) {
    if (unitProgress(deployment, unit).phase === 'busy') addUnit(unit.id);
  }
  for (const { operation: owner, task } of ledger.all('tasks')) {
    if (owner !== operation || subjects.has(task.name)) continue;
    const [kind, id = ''] = task.name.split(' ');
    (kind === 'machine' ? addMachine : addUnit)(id);
  }
  return subjects;
}

/** The peers of these units, their consumers, and those consumers' consumers. */
function affectedBy({ ledger }: Deployment, units: string[]): UnitRecord[] {
  const applications = new Set(units.map(applicationOf));
  const relations = (recordOf(ledger)?.relations ?? []).map((ends) =>
    ends.map((end) => splitEndpoint(end).application),
  );
  for (const application of applications) {
    for (const [consumer, provider] of relations) if (provider === application && consumer) applications.add(consumer);
  }
  return [...applications].flatMap((application) => ledger.unitsOf(application));
}

function isAnythingBusy(deployment: Deployment): boolean {
  const { ledger } = deployment;
  return (
    ledger.all('machines').some((machine) => machineProgress(deployment, machine).phase === 'busy') ||
    ledger.all('units').some((unit) => unitProgress(deployment, unit).phase === 'busy')
  );
}

function taskFor(name: string, progress: Progress<string>, known: Task | undefined, now: number): Task {
  const state = TASK_STATES[progress.phase];
  const startedAt = known?.startedAt ?? now;
  // An agent reports the steps of its latest orders only, and one operation can span several.
  const first = progress.steps?.[0]?.startedAt ?? Number.POSITIVE_INFINITY;
  const earlier = (known?.children ?? [])
    .filter((step) => step.startedAt < first)
    .map((step): Task => (step.state === 'running' ? { ...step, state: 'cancelled' } : step));
  const children = [...earlier, ...(progress.steps ?? [])].slice(-MAX_STEPS);
  return {
    name,
    state,
    message: progress.message ? `${progress.state}: ${progress.message}` : progress.state,
    startedAt,
    endedAt: state === 'running' ? undefined : known?.state === state ? known.endedAt : now,
    output: progress.output?.length ? progress.output : undefined,
    children: children.length > 0 ? children : undefined,
  };
}

/** The deployment goes with its last machine, and not before. Its operations stay. */
function forget(draft: Draft): void {
  for (const table of ['deployments', 'revisions', 'applications', 'secrets', 'blob_uses'] as const) {
    for (const { id } of draft.all(table)) draft.delete(table, id);
  }
}

// An operation has a task for each machine and unit that it has had to wait for, named as in `unit web/0`.
import { MAX_STEPS, type Task } from '../../model/api/operation.ts';
import { applicationOf } from '../../model/names.ts';
import type { OperationRecord } from '../../store/records.ts';
import type { Index } from '../../store/state/collection.ts';
import { TASKS_OF } from '../../store/state/indexes.ts';
import type { Transaction } from '../../store/state/transaction.ts';
import type { LiveState } from '../engine/live-state.ts';
import { putTask } from '../transitions/operation.ts';
import { UNSETTLED } from '../views/failures.ts';
import { taskId } from '../views/operations.ts';
import { relatedApplications, watchesConsumers } from '../views/relations.ts';
import type { Progress, State, Summary } from '../views/state.ts';

type AnySummary = Summary<unknown, string>;

/** What an operation waits for, when that is not everything. */
interface Scope {
  tasks: Set<string>;
  applications: Set<string>;
}

const GONE: Progress = { state: 'gone', phase: 'done', message: '' };
const TASK_STATES = { busy: 'running', blocked: 'running', done: 'done', failed: 'failed' } as const;

/** Keeps the running operations' tasks up to date. It looks only at what has changed since it last did. */
export class TaskKeeper {
  readonly #state: State;
  /** The task names of the machines and units whose summaries have changed. */
  #changed = new Set<string>();
  /** The operations whose tasks were up to date before those changes. */
  #current = new Map<string, Scope>();

  constructor(state: LiveState) {
    this.#state = state;
    state.machines.onSet((id) => this.#changed.add(`machine ${id}`));
    state.units.onSet((id) => this.#changed.add(`unit ${id}`));
    state.subscribe({ failed: () => this.#current.clear() });
  }

  /** Writes the tasks, and then calls `after`. If that throws or the commit fails, the next call starts afresh. */
  keep(tx: Transaction, operations: OperationRecord[], after: () => void): void {
    const [changed, before] = [this.#changed, this.#current];
    this.#changed = new Set();
    this.#current = new Map();
    const current = new Map<string, Scope>();
    for (const operation of operations) {
      const scope = before.get(operation.id) ?? scopeOf(operation);
      writeTasks(
        this.#state,
        tx,
        operation,
        scope,
        before.has(operation.id) ? changed : this.#everyCandidate(operation),
      );
      current.set(operation.id, scope);
    }
    after();
    this.#current = current;
  }

  #everyCandidate({ id }: OperationRecord): Set<string> {
    const withTasks = this.#state.where(TASKS_OF, id).map(({ task }) => task.name);
    return new Set([...subjectsIn(this.#state, UNSETTLED), ...withTasks]);
  }
}

/** The task names of the machines and units in an index. */
export function* subjectsIn({ machines, units }: State, index: Index<AnySummary>): Generator<string> {
  for (const { record } of machines.where(index)) yield `machine ${record.id}`;
  for (const { record } of units.where(index)) yield `unit ${record.id}`;
}

/** The id of the machine or unit that a task is about. */
export function subjectOf(task: string): string {
  return task.slice(task.indexOf(' ') + 1);
}

export function summaryOfTask({ machines, units }: State, task: string): AnySummary | undefined {
  return (task.startsWith('unit ') ? units : machines).get(subjectOf(task));
}

function scopeOf({ scope }: OperationRecord): Scope {
  const { machines = [], units = [], applications = [] } = typeof scope === 'object' ? scope : {};
  return {
    tasks: new Set([...machines.map((id) => `machine ${id}`), ...units.map((id) => `unit ${id}`)]),
    applications: new Set([...applications, ...units.map(applicationOf)]),
  };
}

function writeTasks(state: State, tx: Transaction, operation: OperationRecord, scope: Scope, names: Set<string>): void {
  const affected = withDependents(state, scope.applications);
  const joins = (name: string, { progress, isStuck }: AnySummary): boolean => {
    // What was settled all along gets no task, and nor does what an earlier operation could not remove.
    if (progress.phase === 'done') return false;
    if (operation.scope === 'all') return operation.kind === 'destroy' || !isStuck;
    if (scope.tasks.has(name)) return true;
    // A unit that is merely affected joins when it becomes busy, so that an old failure of its is not this operation's.
    return progress.phase === 'busy' && name.startsWith('unit ') && affected.has(applicationOf(subjectOf(name)));
  };
  const now = state.env.clock.now();
  for (const name of names) {
    const known = tx.get('tasks', taskId(operation.id, name))?.task;
    const summary = summaryOfTask(state, name);
    if (known || (summary && joins(name, summary)))
      putTask(tx, operation.id, taskFor(name, summary?.progress ?? GONE, known, now));
  }
}

/** These applications, and all that react to them through relations, directly or through others. */
function withDependents(state: State, changed: Set<string>): Set<string> {
  const applications = new Set(changed);
  const relations = relatedApplications(state);
  for (const application of applications) {
    for (const { consumer, provider } of relations) {
      if (provider === application) applications.add(consumer);
      if (consumer === application && watchesConsumers(state, state.env.drivers, provider)) applications.add(provider);
    }
  }
  return applications;
}

function taskFor(name: string, progress: Progress, known: Task | undefined, now: number): Task {
  const state = TASK_STATES[progress.phase];
  let endedAt: number | undefined;
  if (state !== 'running') endedAt = known?.state === state ? known.endedAt : now;
  // An agent reports the steps of its latest assignment only, and one operation can span several.
  const firstReported = progress.steps?.[0]?.startedAt ?? Number.POSITIVE_INFINITY;
  const earlier = (known?.children ?? [])
    .filter((step) => step.startedAt < firstReported)
    .map((step): Task => (step.state === 'running' ? { ...step, state: 'cancelled' } : step));
  const children = [...earlier, ...(progress.steps ?? [])].slice(-MAX_STEPS);
  return {
    name,
    state,
    message: progress.message ? `${progress.state}: ${progress.message}` : progress.state,
    startedAt: known?.startedAt ?? now,
    endedAt,
    output: progress.output?.length ? progress.output : undefined,
    children: children.length > 0 ? children : undefined,
  };
}

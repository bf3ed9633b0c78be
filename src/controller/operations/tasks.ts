// An operation has a task for each machine and unit that it has had to wait for.

import { wantedCharm } from '../../drivers/charm/control/relations.ts';
import { MAX_STEPS, type Task } from '../../model/api/operation.ts';
import { splitEndpoint } from '../../model/blueprint/blueprint.ts';
import { applicationOf } from '../../model/names.ts';
import type { OperationRecord } from '../../store/records.ts';
import { TASKS_OF } from '../../store/state/indexes.ts';
import type { Transaction } from '../../store/state/transaction.ts';
import type { Deployment } from '../deployment.ts';
import { putTask, taskId } from '../transitions/operation.ts';
import type { Trait } from '../views/census.ts';
import { recordOf } from '../views/records.ts';
import { type Follower, UNSETTLED } from '../views/summaries.ts';
import type { Progress } from '../views/unit/progress.ts';

/** What an operation with a scope of its own waits for. */
interface Scope {
  /** Task names. */
  named: Set<string>;
  applications: Set<string>;
}

const GONE: Progress<string> = { state: 'gone', phase: 'done', message: '' };
const TASK_STATES = { busy: 'running', blocked: 'running', done: 'done', failed: 'failed' } as const;

/** Keeps the running operations' tasks, looking only at what has stirred since it last did. */
export class Tasks {
  readonly #deployment: Deployment;
  readonly #follower: Follower;
  /** The operations whose tasks were up to date then. */
  #kept = new Map<string, Scope>();

  constructor(deployment: Deployment) {
    this.#deployment = deployment;
    this.#follower = deployment.standing.follow();
  }

  keep(draft: Transaction, operations: OperationRecord[], now: number): void {
    const deployment = this.#deployment;
    const { machines, units } = this.#follower.take();
    const stirred = [...[...machines].map((id) => `machine ${id}`), ...[...units].map((id) => `unit ${id}`)];
    const kept = new Map<string, Scope>();
    for (const operation of operations) {
      const known = this.#kept.get(operation.id);
      const scope = known ?? scopeOf(operation);
      const names = known ? stirred : everyCandidate(deployment, operation);
      keepTasks(deployment, draft, operation, scope, names, now);
      kept.set(operation.id, scope);
    }
    this.#kept = kept;
  }

  /** For when what `keep` wrote was not committed. */
  startOver(): void {
    this.#kept.clear();
  }
}

/** The task names of the machines and units with a trait. */
export function* subjectsWith({ standing }: Deployment, trait: Trait<unknown, string>): Generator<string> {
  for (const { id } of standing.machines.having(trait)) yield `machine ${id}`;
  for (const { id } of standing.units.having(trait)) yield `unit ${id}`;
}

export function progressOf({ standing }: Deployment, task: string): Progress<string> {
  return (task.startsWith('unit ') ? standing.units : standing.machines).progressOf(subjectOf(task)) ?? GONE;
}

export function subjectOf(task: string): string {
  return task.slice(task.indexOf(' ') + 1);
}

function scopeOf({ scope }: OperationRecord): Scope {
  const { machines = [], units = [], applications = [] } = typeof scope === 'object' ? scope : {};
  return {
    named: new Set([...machines.map((id) => `machine ${id}`), ...units.map((id) => `unit ${id}`)]),
    applications: new Set([...applications, ...units.map(applicationOf)]),
  };
}

function everyCandidate(deployment: Deployment, { id }: OperationRecord): Set<string> {
  const withTasks = deployment.ledger.where(TASKS_OF, id).map(({ task }) => task.name);
  return new Set([...subjectsWith(deployment, UNSETTLED), ...withTasks]);
}

function keepTasks(
  deployment: Deployment,
  draft: Transaction,
  operation: OperationRecord,
  { named, applications }: Scope,
  names: Iterable<string>,
  now: number,
): void {
  const affected = withConsumers(deployment, applications);
  // What was fine all along has no part in the story, and nor has what an earlier operation could not remove.
  const joins = (name: string, { phase }: Progress<string>): boolean => {
    if (phase === 'done') return false;
    if (operation.scope === 'all') return operation.kind === 'destroy' || !isStuck(deployment, name);
    // Those that it merely affects count from when they stir, so that an old failure of theirs is not its failure.
    const isAffected = name.startsWith('unit ') && affected.has(applicationOf(subjectOf(name)));
    return named.has(name) || (isAffected && phase === 'busy');
  };
  for (const name of names) {
    const known = draft.get('tasks', taskId(operation.id, name))?.task;
    const progress = progressOf(deployment, name);
    if (known || joins(name, progress)) putTask(draft, operation.id, taskFor(name, progress, known, now));
  }
}

/** These applications, their consumers, and those consumers' consumers. A charm listens to either end of a relation. */
function withConsumers({ ledger }: Deployment, providers: Set<string>): Set<string> {
  const applications = new Set(providers);
  const relations = (recordOf(ledger)?.relations ?? []).map((ends) =>
    ends.map((end) => splitEndpoint(end).application),
  );
  for (const application of applications) {
    for (const [consumer = '', provider = ''] of relations) {
      if (provider === application) applications.add(consumer);
      if (consumer === application && wantedCharm(ledger, provider)) applications.add(provider);
    }
  }
  return applications;
}

/** Whether it is on its way out, from a machine that cannot be reached. */
function isStuck({ ledger }: Deployment, task: string): boolean {
  const [kind, id = ''] = task.split(' ');
  const unit = kind === 'unit' ? ledger.get('units', id) : undefined;
  const machine = ledger.get('machines', unit?.machine ?? id);
  if (!machine || !(unit?.removing ?? machine.releasing)) return false;
  return [machine, ...(unit ? [] : ledger.containersOn(id))].some(({ trouble }) => trouble);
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

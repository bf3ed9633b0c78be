// An operation does no work. It watches its machines and units, keeps their tasks, and ends once they have settled.
import { splitEndpoint } from '../model/blueprint.ts';
import { applicationOf } from '../model/names.ts';
import { MAX_STEPS, type Outcome, type Task } from '../model/operation.ts';
import type { Draft } from '../store/draft.ts';
import type { OperationRecord, UnitRecord } from '../store/records.ts';
import type { Deployment } from './deployment.ts';
import { recordOf } from './lookup.ts';
import { endOperation, putTask, taskId } from './operations.ts';
import { machineProgress, type Progress, unitProgress } from './progress.ts';

/** By task name. */
type Subjects = Map<string, Progress<string>>;

const GONE: Progress<string> = { state: 'gone', phase: 'done', message: '' };
const TASK_STATES = { busy: 'running', blocked: 'running', done: 'done', failed: 'failed' } as const;
const FAILURES_NAMED = 3;

export async function reconcileOperations(deployment: Deployment): Promise<undefined> {
  const { ledger, world } = deployment;
  if (ledger.all('operations').length === 0 && !recordOf(ledger)?.destroying) return;
  await ledger.update((draft) => {
    const now = world.clock.now();
    // Progress is read from what is on disk, so an operation that shares this commit is left for the next.
    for (const operation of ledger.all('operations')) {
      if (draft.get('operations', operation.id)?.state !== 'running') continue;
      if (operation.scope) follow(deployment, draft, operation, now);
      else if (!deployment.jobs.isRunning(operation.id)) {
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

function follow(deployment: Deployment, draft: Draft, operation: OperationRecord, now: number): void {
  const subjects = subjectsOf(deployment, operation);
  for (const [name, progress] of subjects) {
    const known = draft.get('tasks', taskId(operation.id, name))?.task;
    // What was fine all along has no part in the story.
    if (!known && progress.phase === 'done') continue;
    putTask(draft, operation.id, taskFor(name, progress, known, now));
  }

  const phases = new Set([...subjects.values()].map(({ phase }) => phase));
  if (phases.has('busy') || (phases.has('blocked') && isAnythingBusy(deployment))) return;
  const cause = phases.has('failed') ? 'failed' : 'blocked';
  const culprits = [...subjects].filter(([, { phase }]) => phase === cause);
  const outcome: Outcome = culprits.length > 0 ? 'failed' : 'done';
  const named = culprits.slice(0, FAILURES_NAMED).map(([name, { message }]) => `${name}: ${message}`);
  if (culprits.length > named.length) named.push(`and ${culprits.length - named.length} more`);
  endOperation(draft, operation.id, outcome, named.join('; '), now);
  if (operation.kind === 'deploy')
    draft.patch('deployments', deployment.name, { lastDeployFailed: outcome === 'failed' });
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

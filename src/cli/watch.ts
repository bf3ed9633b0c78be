// Follows an operation to its end. The operation belongs to the controller, and goes on whatever happens here.
import { setTimeout as sleep } from 'node:timers/promises';
import { compareTasks, type Operation, type OperationEvent, type Task } from '../model/api/operation.ts';
import type { Started } from '../model/api/requests.ts';
import { BilletError } from '../model/errors.ts';
import { Disconnected, follow, runningController } from './client/client.ts';
import { Unreachable } from './client/remote.ts';
import type { OperationFlags } from './flags.ts';
import { oneLine, print, printJson, tell, warn } from './output.ts';
import { type ProgressView, progressView } from './views/progress.ts';

type Output = Extract<OperationEvent, { kind: 'output' }>;

interface WatchOptions {
  /** Receives a job's output, which is shown instead of progress. */
  onOutput?(output: Output): Promise<void>;
  /** Prints the result for people, once the operation is done. */
  onDone?(operation: Operation): Promise<void> | void;
}

const MAX_FAILURES_SHOWN = 5;
const MAX_RECONNECTS = 5;
/** An upgrade stops the controller and starts the next within this time. */
const HANDOVER_TIMEOUT_MS = 3000;

/** Shows an operation until it ends, and throws if it fails or is cancelled. With --detach, only prints its id. */
export async function watch(
  started: Started,
  flags: OperationFlags,
  { onOutput, onDone }: WatchOptions = {},
): Promise<void> {
  const { operation: id, changes, warnings } = started;
  const running = { operation: id, state: 'running', changes, warnings };
  warn(warnings);
  if (flags.detach) {
    if (flags.json) return printJson(running);
    tell(`Follow it with "billet operations ${id}".`);
    return print(id);
  }

  const view = onOutput ? undefined : await progressView();
  const tasks = new Map<string, Task>();
  const leave = (why: string): void => {
    view?.close();
    if (flags.json) printJson(running);
    tell(`${why}, but operation ${id} goes on. "billet operations ${id}" shows it, and "billet cancel ${id}" ends it.`);
    process.exit(1);
  };
  const interrupted = (): void => leave('\nStopped watching');
  process.once('SIGINT', interrupted);
  const timer = flags.timeout ? setTimeout(() => leave('error: timed out waiting'), flags.timeout) : undefined;
  const operation = await untilEnd(id, tasks, view, onOutput).finally(() => {
    process.off('SIGINT', interrupted);
    clearTimeout(timer);
    view?.close();
  });

  warn(operation.warnings);
  const { state, message } = operation;
  const sorted = [...tasks.values()].sort(compareTasks);
  if (flags.json)
    printJson({
      operation: id,
      state,
      message,
      changes,
      warnings: [...warnings, ...operation.warnings],
      tasks: sorted,
    });
  if (state === 'done') return flags.json ? undefined : onDone?.(operation);
  if (state === 'cancelled') throw new BilletError('failed', `${operation.kind} was cancelled: ${message}`);
  if (!onOutput) showFailures(sorted, operation);
  throw new BilletError('failed', `${operation.kind} failed: ${message}`);
}

async function untilEnd(
  id: string,
  tasks: Map<string, Task>,
  view: ProgressView | undefined,
  onOutput: WatchOptions['onOutput'],
): Promise<Operation> {
  for (let attempt = 1; attempt <= MAX_RECONNECTS; attempt++) {
    try {
      for await (const event of follow<OperationEvent>(`/operations/${id}/events`)) {
        if (event.kind === 'end') return event.operation;
        if (event.kind === 'output') await onOutput?.(event);
        if (event.kind === 'closing') {
          if (await hasSuccessor()) break;
          throw new BilletError(
            'unavailable',
            `the controller was stopped; operation ${id} goes on when it next starts`,
          );
        }
        if (event.kind === 'task') {
          tasks.set(event.task.name, event.task);
          view?.show(event.task);
        }
      }
    } catch (error) {
      // The controller crashed. The next request starts a new controller, which continues the operation.
      if (error instanceof Disconnected) continue;
      if (!(error instanceof Unreachable) || !(await hasSuccessor())) throw error;
    }
  }
  throw new BilletError(
    'unavailable',
    `the controller keeps going away; operation ${id} goes on with the next command`,
  );
}

/**
 * Waits briefly for a new controller, as in an upgrade. None is started, since a user may have stopped it on purpose.
 */
async function hasSuccessor(): Promise<boolean> {
  for (const deadline = Date.now() + HANDOVER_TIMEOUT_MS; Date.now() < deadline; await sleep(50)) {
    if (await runningController()) return true;
  }
  return false;
}

function showFailures(tasks: Task[], { output }: Operation): void {
  // After a rollback the unit is healthy again, so the failed step's output is on the operation instead.
  const failed = output?.length
    ? [{ name: 'The step that failed', message: 'printed:', output }]
    : tasks.filter(({ state, output }) => state === 'failed' && output?.length);
  for (const { name, message, output = [] } of failed.slice(0, MAX_FAILURES_SHOWN)) {
    tell(`\n${name} ${oneLine(message)}\n${output.map((line) => `  | ${oneLine(line)}`).join('\n')}`);
  }
  if (failed.length > 0) tell('');
}

import type { OperationEvent, OperationReader } from '../../model/api/operation.ts';
import { BilletError, messageOf } from '../../model/errors.ts';
import type { TaskRecord } from '../../store/records.ts';
import { TASKS_OF } from '../../store/state/indexes.ts';
import { Mutex } from '../../system/mutex.ts';
import type { Context } from '../engine/context.ts';
import { publicOperation } from '../views/operations.ts';

/** Passes a job's output to a reader from now on. Returns the function that ends this. */
type ReadOutput = (operation: string, reader: OperationReader) => () => void;

/** Sends `reader` a running operation's tasks, then each change, and resolves after the operation's end. */
export function watchOperation(
  context: Context,
  readOutput: ReadOutput,
  id: string,
  reader: OperationReader,
  signal: AbortSignal,
): Promise<void> {
  const { state } = context;
  const inOrder = new Mutex();
  // A commit's events go together, since the mutex is slow with a queue of thousands.
  const send = (events: OperationEvent[]): Promise<void> =>
    inOrder.run(async () => {
      for (const event of events) await reader(event);
    });
  const subscriptions: (() => void)[] = [];

  return new Promise<void>((resolve, reject) => {
    const pass = (tasks: TaskRecord[]): void =>
      void send(tasks.map(({ task }) => ({ kind: 'task', task }))).catch(reject);
    const finish = (event: OperationEvent): void => void send([event]).then(resolve, reject);
    const onClosing = (): void => finish({ kind: 'closing' });
    signal.addEventListener('abort', () => resolve());
    context.signal.addEventListener('abort', onClosing);

    pass(state.where(TASKS_OF, id));
    subscriptions.push(
      () => context.signal.removeEventListener('abort', onClosing),
      readOutput(id, (event) => send([event])),
      state.subscribe({
        committed(writes) {
          const tasks: TaskRecord[] = [];
          for (const { table, after } of writes) if (table === 'tasks' && after?.operation === id) tasks.push(after);
          pass(tasks);
          for (const { table, after } of writes) {
            if (table === 'operations' && after?.id === id && after.state !== 'running')
              finish({ kind: 'end', operation: publicOperation(after) });
          }
        },
        // The operation's end could not be recorded either, so the reader would wait for ever.
        failed: (error) =>
          reject(new BilletError('unavailable', `${messageOf(error)}. Operation ${id} goes on once that is fixed`)),
      }),
    );
  }).finally(() => {
    for (const end of subscriptions) end();
  });
}

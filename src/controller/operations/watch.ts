import type { OperationEvent, OperationReader } from '../../model/api/operation.ts';
import { BilletError, messageOf } from '../../model/errors.ts';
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
  const send: OperationReader = (event) => inOrder.run(() => reader(event));
  const subscriptions: (() => void)[] = [];

  return new Promise<void>((resolve, reject) => {
    const pass = (event: OperationEvent): void => void send(event).catch(reject);
    const finish = (event: OperationEvent): void => void send(event).then(resolve, reject);
    const onClosing = (): void => finish({ kind: 'closing' });
    signal.addEventListener('abort', () => resolve());
    context.signal.addEventListener('abort', onClosing);

    for (const { task } of state.where(TASKS_OF, id)) pass({ kind: 'task', task });
    subscriptions.push(
      () => context.signal.removeEventListener('abort', onClosing),
      readOutput(id, send),
      state.subscribe({
        committed(writes) {
          for (const { table, after } of writes) {
            if (table === 'tasks' && after?.operation === id) pass({ kind: 'task', task: after.task });
          }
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

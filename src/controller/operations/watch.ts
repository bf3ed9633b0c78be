import type { OperationEvent } from '../../model/api/operation.ts';
import { BilletError, messageOf } from '../../model/errors.ts';
import { TASKS_OF } from '../../store/state/indexes.ts';
import type { Reader } from '../agents/jobs.ts';
import type { Deployment } from '../deployment.ts';
import { publicOperation } from '../transitions/operation.ts';

/** Tells `reader` of a running operation's tasks, then of each change, and resolves after its end. */
export function watch(deployment: Deployment, id: string, reader: Reader, signal: AbortSignal): Promise<void> {
  const { ledger, jobs } = deployment;
  let sent = Promise.resolve();
  const send = (event: OperationEvent): Promise<void> => {
    sent = sent.then(() => reader(event));
    return sent;
  };
  const endings: (() => void)[] = [];

  return new Promise<void>((resolve, reject) => {
    const tell = (event: OperationEvent): void => void send(event).catch(reject);
    const finish = (event: OperationEvent): void => void send(event).then(resolve, reject);
    const onClosing = (): void => finish({ kind: 'closing' });
    signal.addEventListener('abort', () => resolve());
    deployment.signal.addEventListener('abort', onClosing);

    for (const { task } of ledger.where(TASKS_OF, id)) tell({ kind: 'task', task });
    endings.push(
      () => deployment.signal.removeEventListener('abort', onClosing),
      jobs.read(id, send),
      ledger.subscribe({
        committed(writes) {
          for (const { table, after } of writes)
            if (table === 'tasks' && after?.operation === id) tell({ kind: 'task', task: after.task });
          for (const { table, after } of writes) {
            if (table === 'operations' && after?.id === id && after.state !== 'running')
              finish({ kind: 'end', operation: publicOperation(after) });
          }
        },
        // Its end could not be recorded either, so a watcher would wait for ever.
        failed: (error) =>
          reject(new BilletError('unavailable', `${messageOf(error)}. Operation ${id} goes on once that is mended`)),
      }),
    );
  }).finally(() => {
    for (const end of endings) end();
  });
}

import type { Drivers } from '../../drivers/driver.ts';
import type { OperationReader } from '../../model/api/operation.ts';
import type { Job, JobRequest, Started } from '../../model/api/requests.ts';
import { BilletError, messageOf } from '../../model/errors.ts';
import { own } from '../../model/value.ts';
import type { ControllerCalls, JobResult } from '../../protocol/messages.ts';
import type { UnitRecord } from '../../store/records.ts';
import type { View } from '../../store/state/transaction.ts';
import type { Context } from '../engine/context.ts';
import { endOperation, openOperation, putTask } from '../transitions/operation.ts';
import { applicationFor, changeableDeployment } from '../views/records.ts';
import { targetUnits } from '../views/unit/targets.ts';

interface Running {
  units: UnitRecord[];
  readers: Set<OperationReader>;
  /** Output waits for this, so that whoever asked for the job misses none. */
  firstReader: Promise<void>;
  readerCame(): void;
}

/** How long a job's output waits for whoever asked for the job to begin reading. */
const FIRST_READER_TIMEOUT_MS = 10_000;

/**
 * Runs the jobs of `run` and `exec`. Unlike all other work, a job is never repeated, so it ends with the controller.
 */
export class Jobs {
  readonly #context: Context;
  readonly #running = new Map<string, Running>();

  constructor(context: Context) {
    this.#context = context;
    context.state.subscribe({
      committed: (writes) => {
        for (const write of writes)
          if (write.table === 'operations' && write.after?.state === 'cancelled') this.#cancel(write.id);
      },
    });
  }

  isRunning(operation: string): boolean {
    return this.#running.has(operation);
  }

  async start({ target, job, detach, by }: JobRequest): Promise<Started> {
    const { state, env } = this.#context;
    let readerCame = (): void => {};
    const firstReader = new Promise<void>((resolve) => {
      readerCame = resolve;
      env.clock.after(detach ? 0 : FIRST_READER_TIMEOUT_MS, resolve);
    });
    const { operation, units } = await state.update((tx) => {
      changeableDeployment(tx);
      const units = targetUnits(tx, [target]);
      if (units.length === 0) throw new BilletError('not-found', `"${target}" has no units`);
      if (job.kind === 'run') for (const unit of units) checkAction(tx, env.drivers, unit, job.action);
      // The arguments are left out, since they may hold anything.
      const summary = `${job.kind} ${target} ${job.kind === 'run' ? job.action : job.command[0]}`;
      const operation = openOperation(tx, env, { kind: job.kind, summary, by });
      const startedAt = env.clock.now();
      for (const { id } of units)
        putTask(tx, operation, { name: `unit ${id}`, state: 'running', message: 'running', startedAt });
      this.#running.set(operation, { units, readers: new Set(), firstReader, readerCame });
      return { operation, units };
    });
    this.#run(operation, units, job)
      .catch((error) => env.log.error({ deployment: state.name, operation, err: error }, 'cannot record a job'))
      .finally(() => this.#running.delete(operation));
    return { operation, units: units.map(({ id }) => id), changes: [], warnings: [] };
  }

  /** Passes the job's output to `reader` from now on. Returns the function that ends this. */
  read(operation: string, reader: OperationReader): () => void {
    const running = this.#running.get(operation);
    running?.readers.add(reader);
    running?.readerCame();
    return () => running?.readers.delete(reader);
  }

  async deliver({ job, stream, text }: Parameters<ControllerCalls['output']>[0]): Promise<void> {
    const [operation = '', unit = ''] = job.split(' ');
    const running = this.#running.get(operation);
    await running?.firstReader;
    await Promise.allSettled(
      [...(running?.readers ?? [])].map((reader) => reader({ kind: 'output', unit, stream, text })),
    );
  }

  async #run(operation: string, units: UnitRecord[], job: Job): Promise<void> {
    const { state, env } = this.#context;
    const startedAt = env.clock.now();
    const failures = await Promise.all(
      units.map(async (unit) => {
        const { ok, message, output } = await this.#runOn(operation, unit, job);
        const task = {
          name: `unit ${unit.id}`,
          state: ok ? 'done' : 'failed',
          message,
          output,
          startedAt,
          endedAt: env.clock.now(),
        } as const;
        await state.update(
          (tx) => tx.get('operations', operation)?.state === 'running' && putTask(tx, operation, task),
        );
        return ok ? [] : [`${task.name}: ${message}`];
      }),
    );
    const message = failures.flat().join('; ');
    await state.update((tx) => endOperation(tx, env, operation, message ? 'failed' : 'done', message));
  }

  async #runOn(operation: string, unit: UnitRecord, job: Job): Promise<JobResult> {
    const rpc = this.#context.state.agents.get(unit.machine)?.rpc;
    if (!rpc) return { ok: false, message: `machine ${unit.machine} cannot be reached`, output: [] };
    try {
      return await rpc.call('runJob', { id: `${operation} ${unit.id}`, unit: unit.uid, job });
    } catch (error) {
      return { ok: false, message: messageOf(error), output: [] };
    }
  }

  #cancel(operation: string): void {
    for (const unit of this.#running.get(operation)?.units ?? []) {
      const rpc = this.#context.state.agents.get(unit.machine)?.rpc;
      // If this fails the connection is gone, and `#runOn` reports that.
      rpc?.call('cancelJob', { id: `${operation} ${unit.id}` }).catch(() => {});
    }
  }
}

function checkAction(view: View, drivers: Drivers, unit: UnitRecord, action: string): void {
  const { actions } = drivers.declarations(applicationFor(view, unit).definition);
  if (own(actions, action)) return;
  throw new BilletError(
    'not-found',
    `${unit.id} has no action "${action}"; it has ${Object.keys(actions).join(', ') || 'none'}`,
  );
}

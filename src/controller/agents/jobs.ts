import type { OperationEvent } from '../../model/api/operation.ts';
import type { Job, JobRequest, Started } from '../../model/api/requests.ts';
import { BilletError, messageOf } from '../../model/errors.ts';
import { own } from '../../model/value.ts';
import type { ControllerCalls, JobResult } from '../../protocol/messages.ts';
import type { UnitRecord } from '../../store/records.ts';
import type { View } from '../../store/state/transaction.ts';
import type { Deployment } from '../deployment.ts';
import { endOperation, openOperation, putTask } from '../transitions/operation.ts';
import { applicationFor, changeable, targetUnits } from '../views/records.ts';

export type Reader = (event: OperationEvent) => Promise<void>;

interface Running {
  units: UnitRecord[];
  readers: Set<Reader>;
  /** Output waits for this, so that whoever asked for the job misses none. */
  firstReader: Promise<void>;
  readerCame(): void;
}

const READER_PATIENCE = 10_000;

/** `run` and `exec`. Unlike all else they are done once and never again, so they end with the controller. */
export class Jobs {
  readonly #deployment: Deployment;
  readonly #running = new Map<string, Running>();

  constructor(deployment: Deployment) {
    this.#deployment = deployment;
    deployment.ledger.subscribe({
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
    const { ledger, world, name } = this.#deployment;
    let readerCame = (): void => {};
    const firstReader = new Promise<void>((resolve) => {
      readerCame = resolve;
      world.clock.after(detach ? 0 : READER_PATIENCE, resolve);
    });
    const { operation, units } = await ledger.update((draft) => {
      changeable(draft, name);
      const units = targetUnits(draft, [target]);
      if (units.length === 0) throw new BilletError('not-found', `"${target}" has no units`);
      if (job.kind === 'run') for (const unit of units) checkAction(draft, unit, job.action);
      // The arguments are left out, since they may hold anything.
      const summary = `${job.kind} ${target} ${job.kind === 'run' ? job.action : job.command[0]}`;
      const operation = openOperation(draft, this.#deployment, { kind: job.kind, summary, by });
      const startedAt = world.clock.now();
      for (const { id } of units)
        putTask(draft, operation, { name: `unit ${id}`, state: 'running', message: 'running', startedAt });
      this.#running.set(operation, { units, readers: new Set(), firstReader, readerCame });
      return { operation, units };
    });
    this.#run(operation, units, job)
      .catch((error) => world.log.error({ operation, err: error }, 'cannot record a job'))
      .finally(() => this.#running.delete(operation));
    return { operation, units: units.map(({ id }) => id), changes: [], warnings: [] };
  }

  /** Passes the job's output to `reader` from now on. Returns the function that ends this. */
  read(operation: string, reader: Reader): () => void {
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
    const { ledger, world } = this.#deployment;
    const startedAt = world.clock.now();
    const failures = await Promise.all(
      units.map(async (unit) => {
        const { ok, message, output } = await this.#runOn(operation, unit, job);
        const task = {
          name: `unit ${unit.id}`,
          state: ok ? 'done' : 'failed',
          message,
          output,
          startedAt,
          endedAt: world.clock.now(),
        } as const;
        await ledger.update(
          (draft) => draft.get('operations', operation)?.state === 'running' && putTask(draft, operation, task),
        );
        return ok ? [] : [`${task.name}: ${message}`];
      }),
    );
    const message = failures.flat().join('; ');
    await ledger.update((draft) =>
      endOperation(draft, operation, message ? 'failed' : 'done', message, world.clock.now()),
    );
  }

  async #runOn(operation: string, unit: UnitRecord, job: Job): Promise<JobResult> {
    const link = this.#deployment.connections.get(unit.machine)?.link;
    if (!link) return { ok: false, message: `machine ${unit.machine} cannot be reached`, output: [] };
    try {
      return await link.call('runJob', { id: `${operation} ${unit.id}`, unit: unit.uid, job });
    } catch (error) {
      return { ok: false, message: messageOf(error), output: [] };
    }
  }

  #cancel(operation: string): void {
    for (const unit of this.#running.get(operation)?.units ?? []) {
      const link = this.#deployment.connections.get(unit.machine)?.link;
      // If this fails the connection is gone, and `#runOn` reports that.
      link?.call('cancelJob', { id: `${operation} ${unit.id}` }).catch(() => {});
    }
  }
}

function checkAction(view: View, unit: UnitRecord, action: string): void {
  const { definition } = applicationFor(view, unit);
  const actions: Record<string, object> =
    definition.kind === 'native' ? definition.workload.actions : (definition.package?.actions ?? {});
  if (own(actions, action)) return;
  throw new BilletError(
    'not-found',
    `${unit.id} has no action "${action}"; it has ${Object.keys(actions).join(', ') || 'none'}`,
  );
}

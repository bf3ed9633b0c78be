import { EventEmitter, once } from 'node:events';
import type { Memory } from '../../../agent/progress/unit-store.ts';
import type { StepProcess } from '../../../agent/workspace/step-process.ts';
import type { TimedCommand } from '../../../model/blueprint/workload.ts';
import { type CommandContext, runStep } from '../../../supervise/commands.ts';

/** Runs a unit's `migrate` hook. It begins only when the controller allows it, and then only its own timeout ends it. */
export class Migration {
  readonly #memory: Memory;
  readonly #step: StepProcess;
  readonly #onChange: () => void;
  readonly #events = new EventEmitter();
  /** The revision whose hook waits for `mayMigrate`. */
  #waiting: number | undefined;

  constructor(memory: Memory, step: StepProcess, onChange: () => void) {
    this.#memory = memory;
    this.#step = step;
    this.#onChange = onChange;
  }

  /** The revision whose hook is running, or is waiting to. */
  get revision(): number | undefined {
    return this.#memory.progress.migrating ?? this.#waiting;
  }

  /** Whether the hook is running, be it this agent's or its predecessor's. */
  get isRunning(): boolean {
    return this.#memory.progress.migrating !== undefined;
  }

  ordersChanged(): void {
    this.#events.emit('orders');
  }

  /** Reports that the hook is due, and waits for the controller's answer. */
  async awaitPermission(revision: number, signal: AbortSignal): Promise<void> {
    this.#waiting = revision;
    this.#onChange();
    try {
      while (!this.#memory.orders?.mayMigrate)
        await once(this.#events, 'orders', { signal }).catch(() => signal.throwIfAborted());
      signal.throwIfAborted();
    } catch (error) {
      this.#waiting = undefined;
      throw error;
    }
  }

  async run(revision: number, hook: TimedCommand, context: CommandContext): Promise<void> {
    try {
      this.#waiting = undefined;
      this.#memory.note({ migrating: revision });
      await runStep('it', hook, context);
      this.#memory.note({ migrating: undefined, migrated: revision });
    } finally {
      this.#memory.note({ migrating: undefined });
    }
  }

  /** Waits for a hook that the last agent began. Its exit status is lost, so it does not count as done. */
  async awaitInherited(): Promise<void> {
    const timeout = this.#memory.orders?.spec?.workload?.hooks.migrate?.timeout;
    await this.#step.outlast(undefined, timeout);
    this.#memory.note({ migrating: undefined });
  }
}

import { EventEmitter, once } from 'node:events';
import type { StepProcess } from '../../../agent/workspace/step-process.ts';
import type { TimedCommand } from '../../../model/blueprint/workload.ts';
import { type CommandContext, runStep } from '../../../supervise/commands.ts';
import type { NativeStore } from './store.ts';

/**
 * Runs a unit's `migrate` hook. The hook begins only when the controller allows it, and then only its own timeout ends
 * it.
 */
export class Migration {
  readonly #store: NativeStore;
  readonly #step: StepProcess;
  readonly #onChange: () => void;
  readonly #events = new EventEmitter();
  /** The revision whose hook waits for `mayMigrate`. */
  #waiting: number | undefined;

  constructor(store: NativeStore, step: StepProcess, onChange: () => void) {
    this.#store = store;
    this.#step = step;
    this.#onChange = onChange;
  }

  /** The revision whose hook is running, or is waiting to. */
  get revision(): number | undefined {
    return this.#store.progress.migrating ?? this.#waiting;
  }

  /** Whether the hook is running, under this agent or left by the previous one. */
  get isRunning(): boolean {
    return this.#store.progress.migrating !== undefined;
  }

  assignmentChanged(): void {
    this.#events.emit('assignment');
  }

  /** Reports that the hook is due, and waits for the controller's answer. */
  async awaitPermission(revision: number, signal: AbortSignal): Promise<void> {
    this.#waiting = revision;
    this.#onChange();
    try {
      while (!this.#store.assignment?.mayMigrate)
        await once(this.#events, 'assignment', { signal }).catch(() => signal.throwIfAborted());
      signal.throwIfAborted();
    } catch (error) {
      this.#waiting = undefined;
      throw error;
    }
  }

  async run(revision: number, hook: TimedCommand, context: CommandContext): Promise<void> {
    try {
      this.#waiting = undefined;
      this.#store.update({ migrating: revision });
      await runStep('it', hook, context);
      this.#store.update({ migrating: undefined, migrated: revision });
    } finally {
      this.#store.update({ migrating: undefined });
    }
  }

  /**
   * Waits for a hook that the previous agent started. The exit status is lost, so the migration does not count as done.
   */
  async awaitInherited(): Promise<void> {
    const timeout = this.#store.assignment?.spec?.workload?.hooks.migrate?.timeout;
    await this.#step.awaitInherited(undefined, timeout);
    this.#store.update({ migrating: undefined });
  }
}

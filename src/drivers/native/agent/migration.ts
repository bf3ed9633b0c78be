import { EventEmitter, once } from 'node:events';
import type { StepProcess } from '../../../agent/workspace/step-process.ts';
import type { TimedCommand } from '../../../model/blueprint/workload.ts';
import { BilletError } from '../../../model/errors.ts';
import type { Assignment } from '../../../model/unit.ts';
import { type CommandContext, failureOf, runLogged } from '../../../supervise/commands.ts';
import type { RunResult } from '../../../system/processes/run.ts';
import { planMigration } from './decisions.ts';
import type { NativeStore } from './store.ts';

export const MIGRATE_STEP = 'migrate hook';

const CUT_SHORT = 'it was cut short, as by a reboot, and may have done half its work';
const RETRY_ADVICE = 'only "billet resume" or a deploy runs it again';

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

  /** Throws the hook's last failure, unless a retry has been asked for since. */
  refuseRepeat(assignment: Assignment): void {
    const { progress } = this.#store;
    const failed = progress.failedMigration;
    if (failed && planMigration(assignment, progress) === 'refuse')
      throw new BilletError('failed', `${failed.message}; ${RETRY_ADVICE}`, failed.output);
  }

  /** Reports that the hook is due, and waits for the controller's answer. False if the migration is done already. */
  async awaitPermission(revision: number, signal: AbortSignal): Promise<boolean> {
    this.#waiting = revision;
    this.#onChange();
    let mayRun = false;
    try {
      while (!this.#store.assignment?.mayMigrate && !this.#store.assignment?.migrationDone)
        await once(this.#events, 'assignment', { signal }).catch(() => signal.throwIfAborted());
      signal.throwIfAborted();
      mayRun = !this.#store.assignment.migrationDone;
      return mayRun;
    } finally {
      if (!mayRun) this.#waiting = undefined;
    }
  }

  async run(revision: number, hook: TimedCommand, context: CommandContext): Promise<void> {
    const { timeout } = hook;
    try {
      this.#waiting = undefined;
      // An earlier attempt's outcome must not be taken for this one's.
      this.#step.forget();
      this.#store.update({ migrating: revision });
      const result = await this.#step.runOnce(
        { name: MIGRATE_STEP, version: String(revision), timeout },
        (recording) => runLogged(hook.run, context, { ...recording, timeout }),
        (ended) => this.#recordEnd(revision, failureOf('it', ended, timeout)),
      );
      const failure = failureOf('it', result, timeout);
      if (failure) throw failure;
    } finally {
      this.#store.update({ migrating: undefined });
    }
  }

  /** Waits for a hook that the previous agent started, and records how it ended. */
  async awaitInherited(): Promise<void> {
    const revision = this.#store.progress.migrating;
    if (revision === undefined) return;
    await this.#step.awaitInherited();
    this.#recordEnd(revision, inheritedFailure(this.#step.inheritedResult(MIGRATE_STEP, String(revision))));
    this.#step.forget();
  }

  #recordEnd(revision: number, failure: BilletError | undefined): void {
    if (!failure) {
      this.#store.update({ migrating: undefined, migrated: revision, failedMigration: undefined });
      return;
    }
    const { message, output } = failure;
    const attempt = this.#store.assignment?.attempt ?? 0;
    this.#store.update({ migrating: undefined, failedMigration: { revision, attempt, message, output } });
  }
}

function inheritedFailure(result: RunResult | undefined): BilletError | undefined {
  return result ? failureOf('it', result) : new BilletError('failed', CUT_SHORT);
}

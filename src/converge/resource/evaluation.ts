import type { Command } from '../../model/blueprint/workload.ts';
import type { Resource } from '../../model/catalog/catalog.ts';
import { isBilletError, messageOf } from '../../model/errors.ts';
import type { Value } from '../../model/value.ts';
import { type RecordingOptions, type RunOptions, type RunResult, run } from '../../system/processes/run.ts';
import type { Change, GuardResult, Kept, RefreshResult, ResourceResult } from '../report.ts';
import { redactResult } from './redact.ts';
import type { RunContext } from './run-context.ts';

interface EvaluationHooks {
  /** Stores the refreshes that a change of this resource will owe. Resolves to false if there are none to store. */
  beforeChange(): Promise<boolean>;
  onOutput?(resource: Resource, text: string): void;
}

/** The evaluation of one resource: its type makes changes through this, which records what was found and done. */
export class Evaluation {
  readonly noop: boolean;
  found: Record<string, Value> = {};
  /** Lines to show even though nothing failed. */
  output: string[] = [];
  readonly changes: Change[] = [];
  readonly guards: GuardResult[] = [];
  readonly warnings: string[] = [];
  readonly kept: Kept[] = [];
  /** Set when a change failed partway, so that the resource's subscribers are still owed their refresh. */
  altered = false;
  /** Set when a change has done what a refresh would: a service that has just started needs no restart. */
  refreshed = false;
  /**
   * Set when a refresh could not tell whether it was needed. The refresh then stays owed, and a later run tries again.
   */
  refreshUndecided = false;
  #resource: Resource;
  readonly #context: RunContext;
  readonly #hooks: EvaluationHooks;
  readonly #errors: string[] = [];
  readonly #started = process.uptime();
  #changeBegun = false;
  #owesRefresh = false;

  constructor(resource: Resource, noop: boolean, context: RunContext, hooks: EvaluationHooks) {
    this.#resource = resource;
    this.noop = noop;
    this.#context = context;
    this.#hooks = hooks;
  }

  get failed(): boolean {
    return this.#errors.length > 0;
  }

  get changeBegun(): boolean {
    return this.#changeBegun;
  }

  /** Whether this resource's change has stored refreshes, which a failure cancels unless `altered` is set. */
  get owesRefresh(): boolean {
    return this.#owesRefresh;
  }

  /** Makes one change, or under noop only reports it. The refreshes that it owes are on disk before `act` starts. */
  async change(change: string | Change, act: () => unknown): Promise<void> {
    if (!this.noop) {
      await this.beginChange();
      await act();
    }
    await this.changed(change);
  }

  /** The first half of `change`: stores the owed refreshes. For a type that changes several resources at once. */
  async beginChange(): Promise<void> {
    if (this.#changeBegun || this.noop) return;
    this.#owesRefresh = await this.#hooks.beforeChange();
    this.#changeBegun = true;
  }

  /** The second half of `change`: adds the change to the report. */
  async changed(change: string | Change): Promise<void> {
    await this.beginChange();
    this.changes.push(typeof change === 'string' ? { message: change } : change);
  }

  /** Redacts this resource's result, as when a concat includes a sensitive fragment. */
  markSensitive(): void {
    this.#resource = { ...this.#resource, sensitive: [...(this.#resource.sensitive ?? []), 'content'] };
  }

  /** Marks the resource as failed, without stopping its type's code. Rethrows an abort. */
  fail(error: unknown): void {
    this.#context.signal?.throwIfAborted();
    this.#errors.push(messageOf(error));
    if (isBilletError(error) && error.output.length > 0) this.output = error.output;
  }

  /**
   * Runs a command for this resource. With `quiet`, the output is only returned, and is not logged. With `recordAs`,
   * the unit's recorder keeps the outcome under that name.
   */
  async run(
    command: Command,
    { quiet, recordAs, ...options }: RunOptions & { quiet?: boolean; recordAs?: string },
  ): Promise<RunResult> {
    const { unit, signal } = this.#context;
    const wrapped = unit?.wrap?.(command) ?? { command, env: {} };
    const silent = quiet || this.#resource.sensitive?.length;
    const start = (recording: RecordingOptions): Promise<RunResult> =>
      run(wrapped.command, {
        signal,
        mask: unit?.mask,
        ...recording,
        ...options,
        env: { ...options.env, ...wrapped.env },
        onOutput: silent ? undefined : (text) => this.#hooks.onOutput?.(this.#resource, text),
      });
    try {
      if (recordAs && unit?.recorder) return await unit.recorder.runOnce(recordAs, options.timeout, start);
      return await start({ onSpawn: unit?.onSpawn });
    } finally {
      // A command that changes the machine may add users or packages too.
      if (this.#changeBegun) this.#context.clearCache();
    }
  }

  #state(): ResourceResult['state'] {
    if (this.failed) return 'failed';
    if (this.changes.length === 0) return 'unchanged';
    return this.noop ? 'pending' : 'changed';
  }

  /** The resource's result. `skip` is given for a resource that was not evaluated. */
  result(refresh?: RefreshResult, skip?: Pick<ResourceResult, 'state' | 'message'>): ResourceResult {
    const { type, title, position, parameters, sensitive } = this.#resource;
    const result: ResourceResult = {
      type,
      title,
      state: skip?.state ?? this.#state(),
      message: skip?.message ?? (this.failed ? this.#errors.join('\n') : summarise(this.changes)),
      output: this.output,
      found: this.found,
      changes: this.changes,
      guards: this.guards,
      warnings: this.warnings,
      refresh,
      loglevel: parameters.loglevel?.toString(),
      position,
      ms: Math.round((process.uptime() - this.#started) * 1e5) / 100,
    };
    if (this.kept.length > 0) result.kept = this.kept;
    return sensitive?.length ? redactResult(result, this.#resource) : result;
  }
}

function summarise(changes: Change[]): string {
  if (changes.length <= 1) return changes[0]?.message ?? '';
  const shown = changes.slice(0, 3).map(({ message }) => message);
  return shown.join('; ') + (changes.length > shown.length ? `; and ${changes.length - shown.length} more` : '');
}

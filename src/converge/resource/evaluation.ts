import type { Command } from '../../model/blueprint/workload.ts';
import type { Resource } from '../../model/catalog/catalog.ts';
import { isBilletError, messageOf } from '../../model/errors.ts';
import type { Value } from '../../model/value.ts';
import { type RunOptions, type RunResult, run } from '../../system/processes/run.ts';
import type { Change, GuardResult, RefreshResult, ResourceResult } from '../report.ts';
import { redactResult } from './redact.ts';
import type { Host } from './run-context.ts';

interface VisitHooks {
  /** Puts on disk the refreshes that a change of this resource owes. False if there are none to keep. */
  announce(): Promise<boolean>;
  onOutput?(resource: Resource, text: string): void;
}

/** One resource's turn: its way to change the machine, and the record of what it found and did. */
export class Visit {
  readonly noop: boolean;
  found: Record<string, Value> = {};
  /** Lines to show even though nothing failed. */
  output: string[] = [];
  readonly changes: Change[] = [];
  readonly guards: GuardResult[] = [];
  readonly warnings: string[] = [];
  /** Set when a change failed part of the way through, so that its subscribers are still owed their refresh. */
  altered = false;
  /** Set when a change has done what a refresh would: a service that has just started needs no restart. */
  refreshed = false;
  /** Set when a refresh could not tell whether it is needed, so that a later run asks again. */
  undecided = false;
  #resource: Resource;
  readonly #host: Host;
  readonly #hooks: VisitHooks;
  readonly #errors: string[] = [];
  readonly #started = process.uptime();
  #announced = false;
  #owes = false;

  constructor(resource: Resource, noop: boolean, host: Host, hooks: VisitHooks) {
    this.#resource = resource;
    this.noop = noop;
    this.#host = host;
    this.#hooks = hooks;
  }

  get failed(): boolean {
    return this.#errors.length > 0;
  }

  get announced(): boolean {
    return this.#announced;
  }

  /** Whether a later run depends on `altered`. */
  get owes(): boolean {
    return this.#owes;
  }

  /** Makes one change, unless under noop. What it owes is on disk before `act` starts. */
  async change(change: string | Change, act: () => unknown): Promise<void> {
    if (!this.noop) {
      await this.announce();
      await act();
    }
    await this.changed(change);
  }

  /** The first half of `change`, for a type that acts for several resources at once. */
  async announce(): Promise<void> {
    if (this.#announced || this.noop) return;
    this.#owes = await this.#hooks.announce();
    this.#announced = true;
  }

  /** The second half of `change`. */
  async changed(change: string | Change): Promise<void> {
    await this.announce();
    this.changes.push(typeof change === 'string' ? { message: change } : change);
  }

  /** For a resource that turns out to handle the sensitive value of another. */
  conceal(): void {
    this.#resource = { ...this.#resource, sensitive: [...(this.#resource.sensitive ?? []), 'content'] };
  }

  /** Fails the resource, and lets it carry on. An abort is thrown onwards. */
  fail(error: unknown): void {
    this.#host.signal?.throwIfAborted();
    this.#errors.push(messageOf(error));
    if (isBilletError(error) && error.output.length > 0) this.output = error.output;
  }

  /** Runs a command for this resource. With `quiet`, its output is an answer and not for the log. */
  async run(command: Command, { quiet, ...options }: RunOptions & { quiet?: boolean }): Promise<RunResult> {
    const wrapped = this.#host.unit?.wrap?.(command) ?? { command, env: {} };
    const silent = quiet || this.#resource.sensitive?.length;
    try {
      return await run(wrapped.command, {
        signal: this.#host.signal,
        onSpawn: this.#host.unit?.onSpawn,
        mask: this.#host.unit?.mask,
        ...options,
        env: { ...options.env, ...wrapped.env },
        onOutput: silent ? undefined : (text) => this.#hooks.onOutput?.(this.#resource, text),
      });
    } finally {
      // A command that changes the machine may add users or packages too.
      if (this.#announced) this.#host.forget();
    }
  }

  /** With `passedOver`, the result of a resource whose turn never came. */
  result(refresh?: RefreshResult, passedOver?: Pick<ResourceResult, 'state' | 'message'>): ResourceResult {
    const { type, title, position, parameters, sensitive } = this.#resource;
    const changedState = this.noop ? 'pending' : 'changed';
    const result: ResourceResult = {
      type,
      title,
      state: passedOver?.state ?? (this.failed ? 'failed' : this.changes.length > 0 ? changedState : 'unchanged'),
      message: passedOver?.message ?? (this.failed ? this.#errors.join('\n') : summarise(this.changes)),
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
    return sensitive?.length ? redactResult(result, this.#resource) : result;
  }
}

function summarise(changes: Change[]): string {
  if (changes.length <= 1) return changes[0]?.message ?? '';
  const shown = changes.slice(0, 3).map(({ message }) => message);
  return shown.join('; ') + (changes.length > shown.length ? `; and ${changes.length - shown.length} more` : '');
}

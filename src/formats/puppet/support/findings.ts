import { formatProblem, isBilletError, type Problem } from '../../../model/errors.ts';
import { locate, PuppetError, Refusal } from '../errors.ts';
import type { Place } from '../syntax/source.ts';

/** The problems found so far, without duplicates. */
export class Findings {
  readonly #problems = new Map<string, Problem>();

  /** Runs `work`, and records any error. Use it to read files, since billet cannot run a file that it cannot read. */
  attempt<T>(
    at: Place | undefined,
    work: () => T,
    counts: (fault: PuppetError) => boolean = () => true,
  ): T | undefined {
    try {
      return work();
    } catch (thrown) {
      const error = locate(thrown, at);
      if (isBilletError(error)) this.add(...error.problems);
      else if (!(error instanceof PuppetError)) throw error;
      else if (counts(error)) this.add({ message: error.message, position: error.position });
      return undefined;
    }
  }

  /**
   * Runs `work`, and records only what Puppet supports and billet does not. A missing name would fail in Puppet too.
   */
  probe<T>(at: Place | undefined, work: () => T): T | undefined {
    return this.attempt(at, work, (fault) => fault instanceof Refusal);
  }

  add(...problems: Problem[]): void {
    for (const problem of problems) this.#problems.set(formatProblem(problem), problem);
  }

  get sorted(): Problem[] {
    const { compare } = new Intl.Collator('en', { numeric: true });
    return [...this.#problems].sort(([a], [b]) => compare(a, b)).map(([, problem]) => problem);
  }
}

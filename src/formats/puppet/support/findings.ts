import { formatProblem, isBilletError, type Problem } from '../../../model/errors.ts';
import { locate, PuppetError, Refusal } from '../errors.ts';
import type { Place } from '../syntax/source.ts';

/** The faults met so far, each once. */
export class Findings {
  readonly #problems = new Map<string, Problem>();

  /** Notes any fault of `work`. It is for reading files: one that billet cannot read, it cannot run. */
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

  /** Notes only what Puppet could do. A name that is simply missing is no better off there. */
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

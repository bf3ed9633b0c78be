import { BilletError, isBilletError, type Problem } from '../../model/errors.ts';
import { MAX_PROBLEMS } from '../common/limits.ts';
import { entriesOf, type Node, type Place, positionOf } from '../yaml/node.ts';

/** A message that is costly to work out is a function, which is not called past the limit on problems. */
type Message = string | (() => string);

function inFileOrder(problems: Iterable<Problem>): Problem[] {
  const all = [...problems];
  const files = [...new Set(all.map(({ position }) => position?.file))];
  return all.sort(
    ({ position: a }, { position: b }) =>
      files.indexOf(a?.file) - files.indexOf(b?.file) || (a && b ? a.line - b.line || a.column - b.column : 0),
  );
}

/** Collects what is wrong with a set of files, so that it is all reported at once. */
export class Problems {
  readonly #errors = new Map<string, Problem>();
  readonly #warnings = new Map<string, Problem>();
  readonly #refused = new Set<Place | undefined>();

  get warnings(): Problem[] {
    return inFileOrder(this.#warnings.values());
  }

  /** Reports an error. Returns undefined, which a reader can return in place of the value. */
  add(place: Place | undefined, message: Message): undefined {
    this.#refused.add(place);
    this.#record(this.#errors, place, message);
    if (this.#errors.size >= MAX_PROBLEMS) {
      const last = { message: `stopped after ${MAX_PROBLEMS} errors; there may be more` };
      throw new BilletError('invalid', [...inFileOrder(this.#errors.values()), last]);
    }
  }

  warn(place: Place | undefined, message: Message): void {
    if (this.#warnings.size < MAX_PROBLEMS) this.#record(this.#warnings, place, message);
  }

  /** Whether an error has been reported at this very node. */
  has(place: Place): boolean {
    return this.#refused.has(place);
  }

  /** Whether a key of this mapping has an error. That key may be a misspelling of a key that seems to be missing. */
  within(node: Node | undefined): boolean {
    return entriesOf(node).some(({ key }) => this.has(key));
  }

  /** Runs `work`, and reports a BilletError from it at `place`. */
  attempt<T>(place: Place | undefined, work: () => T): T | undefined {
    try {
      return work();
    } catch (error) {
      if (!isBilletError(error) || error.problems.some(({ position }) => position)) throw error;
      return this.add(place, error.message);
    }
  }

  /** Reports an error after which nothing more can be read, and throws all errors so far. */
  stop(place: Place | undefined, message: string): never {
    this.add(place, message);
    throw this.#error();
  }

  throwIfAny(): void {
    if (this.#errors.size > 0) throw this.#error();
  }

  #error(): BilletError {
    return new BilletError('invalid', inFileOrder(this.#errors.values()));
  }

  // Problems are keyed by place and text, since an anchor or a recipe is read once for each use.
  #record(problems: Map<string, Problem>, place: Place | undefined, message: Message): void {
    const text = typeof message === 'string' ? message : message();
    const key = `${place?.origin.file}:${place?.offset}:${text}`;
    if (!problems.has(key)) problems.set(key, { message: text, ...(place && { position: positionOf(place) }) });
  }
}

/** Quotes a user's text for a message: on one line, and cut short. */
export function quote(text: string): string {
  return JSON.stringify(text.length > 80 ? `${text.slice(0, 77)}...` : text);
}

import { Superseded } from '../../../agent/progress/steps.ts';

/** How a newer assignment ends a converge run: at once, or as soon as the run is running no command. */
export class Interruption {
  readonly #controller = new AbortController();
  readonly signal = this.#controller.signal;
  #outdated = false;
  /** The run is waiting for the service or the controller, and is running no command. */
  #waiting = false;

  abort(): void {
    this.#controller.abort(new Superseded());
  }

  /**
   * Notes that the unit's endpoints have changed. A command under way may finish, but the run ends instead of waiting
   * for the service, which may need the new endpoints to become ready.
   */
  markOutdated(): void {
    this.#outdated = true;
    if (this.#waiting) this.abort();
  }

  /** Throws if there is any newer assignment, even one that changes only endpoints. */
  throwIfOutdated(): void {
    if (this.#outdated) this.abort();
    this.signal.throwIfAborted();
  }

  /** Runs a wait that any newer assignment ends. */
  async waitFor<T>(wait: () => Promise<T>): Promise<T> {
    this.#waiting = true;
    if (this.#outdated) this.abort();
    try {
      return await wait();
    } finally {
      this.#waiting = false;
    }
  }
}

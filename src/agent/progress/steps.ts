import { MAX_STEPS, type Task } from '../../model/api/operation.ts';
import { BilletError, isBilletError, messageOf } from '../../model/errors.ts';

export interface Failure {
  step: string;
  message: string;
  output: string[];
}

/** Records the steps taken for an assignment, for the unit's report and its log. */
export class Steps {
  list: Task[] = [];
  /** The first failure. Later failures often follow from it. */
  failure: Failure | undefined;
  readonly #note: (line: string) => void;
  readonly #onChange: () => void;
  readonly #sourceCopies: RegExp;

  constructor(note: (line: string) => void, onChange: () => void, sourcesDir: string) {
    this.#sourceCopies = new RegExp(`${sourcesDir.replace(/\W/g, '\\$&')}/\\w+/`, 'g');
    this.#note = note;
    this.#onChange = onChange;
  }

  get current(): string | undefined {
    return this.list.findLast(({ state }) => state === 'running')?.name;
  }

  begin(name: string): void {
    this.list = [...this.list.slice(1 - MAX_STEPS), { name, state: 'running', message: '', startedAt: Date.now() }];
    this.#onChange();
  }

  end(name: string, state: Exclude<Task['state'], 'running'>, text: string, output: string[] = []): void {
    // Name sources as the blueprint does, and not by the path of the agent's copy.
    const message = text.replace(this.#sourceCopies, '');
    const isThisStep = (step: Task): boolean => step.name === name && step.state === 'running';
    if (!this.list.some(isThisStep)) this.begin(name);
    const ending = { state, message, endedAt: Date.now(), output: output.length > 0 ? output : undefined };
    this.list = this.list.map((step) => (isThisStep(step) ? { ...step, ...ending } : step));
    if (state === 'failed') this.failure ??= { step: name, message, output };
    this.#note(`${name}: ${state === 'failed' ? 'failed: ' : ''}${message || state}`);
    this.#onChange();
  }

  /** Runs `work` as a step, and rethrows its error. */
  async run(name: string, work: () => Promise<unknown>): Promise<void> {
    this.begin(name);
    try {
      await work();
    } catch (error) {
      if (error instanceof Superseded) this.end(name, 'cancelled', error.message);
      else this.fail(name, error);
      throw error;
    }
    this.end(name, 'done', '');
  }

  fail(name: string, error: unknown): void {
    this.end(name, 'failed', messageOf(error), isBilletError(error) ? error.output : []);
  }
}

/** The abort reason for work that a newer assignment, or the unit's removal, has made pointless. */
export class Superseded extends BilletError {
  constructor() {
    super('conflict', 'superseded by a newer assignment');
  }
}

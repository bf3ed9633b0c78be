import { join } from 'node:path';
import { ifDiskAllows, StateFile } from '../../system/files/files.ts';

/** How many forms are kept besides the latest ones. Each makes masking a little slower. */
export const EARLIER_FORMS_KEPT = 200;

/**
 * The forms of secrets that a unit has been given, oldest first. A unit may print an old value long after a rotation,
 * from a file or a process that still has it, so the next agent must mask that value too.
 */
export class SecretHistory {
  readonly #file: StateFile<string[]>;
  #forms: string[];

  constructor(stateDir: string, note: (message: string) => void) {
    this.#file = new StateFile(join(stateDir, 'masked.json'), 1, ['string']);
    this.#forms = this.#file.readOrSetAside(note) ?? [];
  }

  get forms(): string[] {
    return this.#forms;
  }

  add(latest: string[]): void {
    const known = new Set(this.#forms);
    if (latest.every((form) => known.has(form))) return;
    for (const form of latest) known.delete(form);
    this.#forms = [...[...known].slice(-EARLIER_FORMS_KEPT), ...latest];
    ifDiskAllows(() => this.#file.write(this.#forms));
  }
}

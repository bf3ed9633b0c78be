import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { BilletError, messageOf } from '../../model/errors.ts';
import type { UnitFlags, UnitIdentity } from '../../model/unit.ts';

const CHECK_INTERVAL_MS = 2000;

/** Watches a protected unit's folder. If the folder vanishes, the unit fails instead of getting a new, empty one. */
export class DataGuard {
  readonly #identity: UnitIdentity;
  /** A file that tells a controller about to take over the host that this unit is protected. */
  readonly #marker: string;
  #timer: NodeJS.Timeout | undefined;

  constructor(identity: UnitIdentity, stateDir: string) {
    this.#identity = identity;
    this.#marker = join(stateDir, 'protected');
  }

  /** The failure message while the unit is protected and its folder is missing. */
  get loss(): string | undefined {
    const { name, dir } = this.#identity;
    if (!this.#timer || existsSync(dir)) return undefined;
    const advice = `put it back and run "billet restart ${name}", or give up its data with "billet remove-unit ${name} --delete-data"`;
    return `it is protected, and its folder ${dir} has vanished; ${advice}`;
  }

  check(): void {
    const { loss } = this;
    if (loss) throw new BilletError('failed', loss);
  }

  /**
   * Starts or stops watching, as the latest assignment says. `onChange` is called when the folder vanishes or returns.
   */
  set(flags: UnitFlags | undefined, onChange: () => void): void {
    const isProtected = flags?.protected === true;
    if (isProtected === (this.#timer !== undefined)) return;
    clearInterval(this.#timer);
    this.#timer = isProtected ? this.#watch(onChange) : undefined;
    try {
      if (isProtected) writeFileSync(this.#marker, `${this.#identity.name}\n`);
      else rmSync(this.#marker, { force: true });
    } catch (error) {
      // A full disk must not keep the agent from supervising the unit.
      console.error(`cannot update ${this.#marker}: ${messageOf(error)}`);
    }
  }

  #watch(onChange: () => void): NodeJS.Timeout {
    let existed = existsSync(this.#identity.dir);
    return setInterval(() => {
      if (existsSync(this.#identity.dir) === existed) return;
      existed = !existed;
      onChange();
    }, CHECK_INTERVAL_MS).unref();
  }
}

import { join } from 'node:path';
import type { Task } from '../model/operation.ts';
import type { Orders, UnitEvent } from '../model/unit.ts';
import { StateFile } from '../system/files.ts';
import { asksTheSame, hashOf } from './spec-hash.ts';
import type { Failure } from './steps.ts';

/** How far a unit has come. */
export interface Progress {
  /** The digest of the orders that were last carried out, well or not. */
  finished?: string;
  /** The hash of the spec that the machine matches. Unset while it matches none. */
  converged?: string;
  failure?: Failure;
  /** A repair that failed. The service still runs, so this is no failure of the unit. */
  warning?: string;
  installed: boolean;
  migrated?: number;
  /** The revision whose `migrate` hook has been started and has not ended. */
  migrating?: number;
  /** Whether a pass has ever run to its end. */
  established: boolean;
  /** What notifications have asked of the service, and it has not had yet. */
  owed?: 'restart' | 'reload';
  /** The last of the orders' restarts that was done. */
  restart: number;
  removing: boolean;
  exports: Record<string, string>;
  exportSecrets?: string[];
  steps: Task[];
  events: UnitEvent[];
}

const FORMAT = 1;
const FRESH: Progress = {
  installed: false,
  established: false,
  restart: 0,
  removing: false,
  exports: {},
  steps: [],
  events: [],
};

/** What the agent keeps on disk of one unit, so that its successor carries on from there. */
export class Memory {
  readonly #ordersFile: StateFile<Orders>;
  readonly #progressFile: StateFile<Progress>;
  #orders: Orders | undefined;
  #progress: Progress;

  constructor(stateDir: string) {
    this.#ordersFile = new StateFile(join(stateDir, 'orders.json'), FORMAT);
    this.#progressFile = new StateFile(join(stateDir, 'progress.json'), FORMAT);
    this.#orders = this.#ordersFile.read();
    this.#progress = this.#progressFile.read() ?? FRESH;
  }

  get orders(): Orders | undefined {
    return this.#orders;
  }

  get progress(): Readonly<Progress> {
    return this.#progress;
  }

  accept(orders: Orders): void {
    const complete = { ...orders, spec: orders.spec ?? this.#orders?.spec };
    const before = this.#orders?.spec;
    this.#ordersFile.write(complete);
    this.#orders = complete;
    if (before && orders.spec && asksTheSame(before, orders.spec) && this.#progress.converged === hashOf(before))
      this.note({ converged: hashOf(orders.spec) });
  }

  /** Holds in memory even when the disk refuses it, so that a full disk can still be reported. */
  note(changes: Partial<Progress>): void {
    const before = JSON.stringify(this.#progress);
    this.#progress = { ...this.#progress, ...changes };
    if (JSON.stringify(this.#progress) !== before) this.#progressFile.write(this.#progress);
  }
}

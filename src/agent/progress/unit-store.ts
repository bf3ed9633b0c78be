import { join } from 'node:path';
import type { Task } from '../../model/api/operation.ts';
import type { Assignment, UnitEvent } from '../../model/unit.ts';
import { wasStarted } from '../../supervise/service/service-state.ts';
import { isDamaged, retriedOnFullDisk } from '../../system/files/files.ts';
import type { Shape } from '../../system/files/json-shape.ts';
import { MirroredFile } from '../../system/files/mirrored-file.ts';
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

const ORDERS_SHAPE: Shape = {
  id: 'string',
  name: 'string',
  dir: 'string',
  digest: 'string',
  stopped: 'boolean',
  restart: 'number',
  'spec?': { revision: 'number', address: 'string', ports: [{}], options: {}, secrets: ['string'] },
};

const PROGRESS_SHAPE: Shape = {
  installed: 'boolean',
  established: 'boolean',
  restart: 'number',
  removing: 'boolean',
  exports: {},
  steps: [{}],
  events: [{ sequence: 'number', task: {} }],
};

/** Sets aside a file that is damaged beyond its copy, if the unit can do without it. */
function readOrDrop<State extends object>(
  file: MirroredFile<State>,
  note: (message: string) => void,
  canDrop = (): boolean => true,
): State | undefined {
  try {
    return file.read();
  } catch (error) {
    if (!isDamaged(error) || !canDrop()) throw error;
    return file.main.readOrSetAside(note);
  }
}

/** What the agent keeps on disk of one unit, so that its successor carries on from there. */
export class Memory {
  /** What was done about damaged files, for the unit's log. */
  readonly repairs: string[] = [];
  readonly #ordersFile: MirroredFile<Assignment>;
  readonly #writeProgress: () => void;
  #orders: Assignment | undefined;
  #progress: Progress;

  constructor(stateDir: string) {
    const note = (message: string): void => void this.repairs.push(message);
    this.#ordersFile = new MirroredFile(join(stateDir, 'orders.json'), FORMAT, ORDERS_SHAPE, note);
    const progressFile = new MirroredFile<Progress>(join(stateDir, 'progress.json'), FORMAT, PROGRESS_SHAPE, note);
    this.#writeProgress = retriedOnFullDisk(() => progressFile.write(this.#progress));
    // The controller sends lost orders again.
    this.#orders = readOrDrop(this.#ordersFile, note);
    // To run an install hook twice may destroy data. A service that was started shows that it has run.
    const needsNoGuess = (): boolean =>
      wasStarted(join(stateDir, 'service')) ||
      (this.#orders !== undefined && !this.#orders.spec?.workload?.hooks.install);
    this.#progress = readOrDrop(progressFile, note, needsNoGuess) ?? FRESH;
  }

  get orders(): Assignment | undefined {
    return this.#orders;
  }

  get progress(): Readonly<Progress> {
    return this.#progress;
  }

  accept(orders: Assignment): void {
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
    if (JSON.stringify(this.#progress) !== before) this.#writeProgress();
  }
}

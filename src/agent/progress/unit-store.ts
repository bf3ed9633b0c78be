// The two files that every unit keeps, so that the next agent can carry on: its assignment and its progress.
import { join } from 'node:path';
import { messageOf } from '../../model/errors.ts';
import type { Assignment } from '../../model/unit.ts';
import { isDamaged, retriedOnFullDisk } from '../../system/files/files.ts';
import type { Shape } from '../../system/files/json-shape.ts';
import { MirroredFile } from '../../system/files/mirrored-file.ts';
import type { Failure } from './steps.ts';

/** How far a unit has come with its assignment. Each kind of unit may add fields. */
export interface Progress {
  /** The digest of the last assignment that was carried out, with or without success. */
  finished?: string;
  failure?: Failure;
  /** The unit's removal has begun. */
  removing: boolean;
}

/** How a kind of unit stores its progress. */
export interface ProgressFormat<Stored extends Progress> {
  initial: Stored;
  shape: Shape;
  /** Whether it is safe to start again from `initial` when the file and its copy are both damaged. */
  canReset(assignment: Assignment | undefined): boolean;
}

type Note = (message: string) => void;

const FORMAT = 1;

export const SPEC_SHAPE: Shape = {
  revision: 'number',
  address: 'string',
  ports: [{}],
  options: {},
  secrets: ['string'],
};

const ASSIGNMENT_SHAPE: Shape = {
  id: 'string',
  name: 'string',
  dir: 'string',
  digest: 'string',
  stopped: 'boolean',
  restart: 'number',
  'spec?': SPEC_SHAPE,
};

function assignmentFile(stateDir: string, note: Note): MirroredFile<Assignment> {
  return new MirroredFile(join(stateDir, 'orders.json'), FORMAT, ASSIGNMENT_SHAPE, note);
}

/** Reads a file. If it is damaged and has no good copy, sets it aside when `canDrop` allows, and otherwise throws. */
function readOrDrop<State extends object>(
  file: MirroredFile<State>,
  note: Note,
  canDrop: () => boolean,
): State | undefined {
  try {
    return file.read();
  } catch (error) {
    if (!isDamaged(error) || !canDrop()) throw error;
    return file.main.readOrSetAside(note);
  }
}

/** Reads a unit's stored assignment. A damaged one is dropped, because the controller sends it again. */
export function readAssignment(stateDir: string, note: Note): Assignment | undefined {
  return readOrDrop(assignmentFile(stateDir, note), note, () => true);
}

export class UnitStore<Stored extends Progress = Progress> {
  /** What was done about damaged files when the store was opened, for the unit's log. */
  readonly repairs: string[] = [];
  readonly #assignmentFile: MirroredFile<Assignment>;
  readonly #writeProgress: () => void;
  #assignment: Assignment | undefined;
  #progress: Stored;

  constructor(stateDir: string, { initial, shape, canReset }: ProgressFormat<Stored>) {
    const note = (message: string): void => void this.repairs.push(message);
    this.#assignmentFile = assignmentFile(stateDir, note);
    this.#assignment = readAssignment(stateDir, note);
    const progressFile = new MirroredFile<Stored>(join(stateDir, 'progress.json'), FORMAT, shape, note);
    this.#writeProgress = retriedOnFullDisk(() => progressFile.write(this.#progress));
    this.#progress = readOrDrop(progressFile, note, () => canReset(this.#assignment)) ?? initial;
  }

  get assignment(): Assignment | undefined {
    return this.#assignment;
  }

  get progress(): Readonly<Stored> {
    return this.#progress;
  }

  /** Stores an assignment. One without a spec keeps the stored spec. */
  accept(assignment: Assignment): void {
    const complete = { ...assignment, spec: assignment.spec ?? this.#assignment?.spec };
    this.#assignmentFile.write(complete);
    this.#assignment = complete;
  }

  /** Changes the progress. If the write throws, the change still holds in memory, so a full disk can be reported. */
  update(changes: Partial<Stored>): void {
    const before = JSON.stringify(this.#progress);
    this.#progress = { ...this.#progress, ...changes };
    if (JSON.stringify(this.#progress) !== before) this.#writeProgress();
  }

  /** As `update`, but only logs a failed write. For changes whose loss costs no more than some repeated work. */
  tryUpdate(changes: Partial<Stored>): void {
    try {
      this.update(changes);
    } catch (error) {
      console.error(`cannot record the progress of ${this.#assignment?.name ?? 'a unit'}: ${messageOf(error)}`);
    }
  }
}

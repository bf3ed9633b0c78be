// What the agent asks of a unit, whatever its kind. The kinds are in src/drivers.
import type { Inspection } from '../model/api/details.ts';
import type { Job } from '../model/api/requests.ts';
import type { Assignment, UnitIdentity, UnitReport, UnitSpec } from '../model/unit.ts';
import type { UnitUpdate } from '../protocol/messages.ts';
import type { RunOptions, RunResult } from '../system/processes/run.ts';
import type { BlobCache } from './blob-cache.ts';
import type { Workspace } from './workspace/workspace.ts';

/** A kind of unit. The agent imports every kind, so the code that runs units belongs behind `load`. */
export interface UnitKind {
  /** Whether this kind runs a unit with this spec, whether newly assigned or stored. A unit may have no spec yet. */
  owns(spec: UnitSpec | undefined): boolean;
  /**
   * Loads the kind's code, once, when the machine first has such a unit. `agentDir` is for files that its units share.
   */
  load(agentDir: string): Promise<OpenUnit>;
}

/** Creates a unit, or resumes the one whose state is in `stateDir`. */
export type OpenUnit = (options: UnitOptions) => Unit;

export interface UnitOptions {
  identity: UnitIdentity;
  /** An existing directory for the unit's state. */
  stateDir: string;
  blobs: BlobCache;
  /** The unit calls this whenever its report may have changed. */
  onChange(): void;
}

export interface Unit {
  readonly workspace: Workspace;
  /** Aborted when the unit's removal begins. */
  readonly leaving: AbortController;
  readonly spec: UnitSpec | undefined;
  /** An earlier spec that the unit may go back to by itself, so its files must stay in the cache. */
  readonly fallbackSpec?: UnitSpec | undefined;
  readonly metrics: Record<string, number>;
  inspect(): Inspection;
  /** Stores an assignment and begins work on it. Returns once the assignment is on disk. */
  ensure(assignment: Assignment): void;
  startJob(job: Job, options: JobOptions): Promise<JobEnd>;
  remove(): Promise<Removal>;
  statusUpdate(): UnitUpdate;
}

/** The part of a report that `billet status` shows. */
export type Condition = Pick<UnitReport, 'state' | 'message' | 'output'>;

export interface Removal {
  /** The hooks that failed. A failure is only a warning, because no hook may prevent a removal. */
  warnings: string[];
  /** An update that the controller must record before it learns that the unit is gone. */
  finalUpdate?: UnitUpdate;
}

export interface JobOptions {
  signal: AbortSignal;
  onOutput: RunOptions['onOutput'];
}

export interface JobEnd extends RunResult {
  /** Why the job has failed, whatever its exit status. */
  failure?: string;
  /** The job's results, for the user who ran it. They may be a password, so only the copy in `output` is masked. */
  results?: string;
}

// What the agent asks of a unit, whatever its kind.
import type { Inspection } from '../model/api/details.ts';
import type { Job } from '../model/api/requests.ts';
import type { Assignment, UnitIdentity, UnitSpec } from '../model/unit.ts';
import type { UnitUpdate } from '../protocol/messages.ts';
import type { RunOptions, RunResult } from '../system/processes/run.ts';
import type { BlobCache } from './blob-cache.ts';
import type { Site } from './workspace/workspace.ts';

export interface JobOptions {
  signal: AbortSignal;
  onOutput: RunOptions['onOutput'];
}

export interface JobEnd extends RunResult {
  /** Why it has failed, whatever its exit status. */
  failure?: string;
  /** What it hands to whoever ran it. That may be a password, so only the copy in `output` is masked. */
  results?: string;
}

export interface Unit {
  readonly site: Site;
  /** Aborted when the unit is removed. */
  readonly leaving: AbortController;
  readonly spec: UnitSpec | undefined;
  readonly metrics: Record<string, number>;
  inspect(): Inspection;
  /** Returns once the orders are on disk. */
  ensure(orders: Assignment): void;
  startJob(job: Job, options: JobOptions): Promise<JobEnd>;
  /** A hook that fails is a warning: nothing may keep a unit from going. */
  remove(): Promise<{ warnings: string[] }>;
  news(): UnitUpdate;
}

/** Makes a unit, or takes up the one that `stateDir` holds. */
export type UnitKind = (identity: UnitIdentity, stateDir: string, blobs: BlobCache, onChange: () => void) => Unit;

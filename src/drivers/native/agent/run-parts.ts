// What the stages of one converge run share.
import type { BlobCache } from '../../../agent/blob-cache.ts';
import type { Steps } from '../../../agent/progress/steps.ts';
import type { Workspace } from '../../../agent/workspace/workspace.ts';
import type { Assignment } from '../../../model/unit.ts';
import type { Interruption } from './interruption.ts';
import type { Migration } from './migration.ts';
import type { NativeStore } from './store.ts';

/** The parts that last as long as the unit. */
export interface UnitParts {
  workspace: Workspace;
  store: NativeStore;
  blobs: BlobCache;
  migration: Migration;
}

export interface RunParts extends UnitParts {
  assignment: Assignment;
  isRepair: boolean;
  steps: Steps;
  interruption: Interruption;
}

// What a native unit keeps on disk.
import { join } from 'node:path';
import { type Progress, UnitStore } from '../../../agent/progress/unit-store.ts';
import type { Task } from '../../../model/api/operation.ts';
import type { Assignment, UnitEvent } from '../../../model/unit.ts';
import { wasStarted } from '../../../supervise/service/service-state.ts';
import type { Shape } from '../../../system/files/json-shape.ts';
import { type InstallProgress, installHookOf } from './install-hook.ts';
import { differOnlyInMarks, hashOf } from './spec-hash.ts';

export type Refresh = 'restart' | 'reload';

export interface NativeProgress extends Progress, InstallProgress {
  /** The hash of the spec to which the resources have converged. Unset while they match no spec. */
  converged?: string;
  /** A resource's warning, or why the last drift repair failed. The service still runs, so the unit has not failed. */
  warning?: string;
  /** The last revision whose `migrate` hook succeeded. */
  migrated?: number;
  /** The revision whose `migrate` hook has started and has not ended. */
  migrating?: number;
  /** The last failure of the `migrate` hook, with the assignment's `attempt` counter at that time. */
  failedMigration?: { revision: number; attempt: number; message: string; output: string[] };
  /**
   * The directory may hold code whose migration has not succeeded. This outlasts the assignment that brought the code,
   * until a converge run has migrated or has put other code in place.
   */
  unmigratedCode?: boolean;
  /** A converge run has brought the unit up at least once. */
  established: boolean;
  /** The pending refresh: what notifications have asked of the service, and has not been done yet. */
  owed?: Refresh;
  /** The assignment's `restart` counter at the last restart. */
  restart: number;
  exports: Record<string, string>;
  exportSecrets?: string[];
  steps: Task[];
  events: UnitEvent[];
}

const INITIAL: NativeProgress = {
  installed: false,
  established: false,
  restart: 0,
  removing: false,
  exports: {},
  steps: [],
  events: [],
};

const SHAPE: Shape = {
  installed: 'boolean',
  established: 'boolean',
  restart: 'number',
  removing: 'boolean',
  exports: {},
  steps: [{}],
  events: [{ sequence: 'number', task: {} }],
};

export class NativeStore extends UnitStore<NativeProgress> {
  constructor(stateDir: string) {
    // Running an install hook twice may destroy data. So the progress is reset only if a started service proves that
    // the hook has run, or if the unit has no such hook.
    const canReset = (assignment: Assignment | undefined): boolean =>
      wasStarted(join(stateDir, 'service')) || (assignment !== undefined && !assignment.spec?.workload?.hooks.install);
    super(stateDir, { initial: INITIAL, shape: SHAPE, canReset });
    this.#assumeInstallHook();
  }

  /** Stores an assignment. A converged unit stays converged if the new spec differs only in its marks. */
  override accept(assignment: Assignment): void {
    const before = this.assignment?.spec;
    const after = assignment.spec;
    super.accept(assignment);
    this.#assumeInstallHook();
    if (before && after && differOnlyInMarks(before, after) && this.progress.converged === hashOf(before))
      this.update({ converged: hashOf(after) });
  }

  /** Progress that 0.1.0 stored, or that was lost, does not say which hook ran. It is taken to be the present one. */
  #assumeInstallHook(): void {
    const spec = this.assignment?.spec;
    if (spec && !this.progress.installHook) this.tryUpdate({ installHook: installHookOf(spec) });
  }
}

// What a native unit keeps on disk.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { type Progress, SPEC_SHAPE, UnitStore } from '../../../agent/progress/unit-store.ts';
import type { Task } from '../../../model/api/operation.ts';
import type { Assignment, UnitEvent, UnitSpec } from '../../../model/unit.ts';
import { same } from '../../../model/value.ts';
import { wasStarted } from '../../../supervise/service/service-state.ts';
import { StateFile } from '../../../system/files/files.ts';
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
  /** The revision of the last converge run that brought it up. */
  revision?: number;
  /** How often a converge run has started, restarted or reloaded the service. */
  starts?: number;
  /** The pending refresh: what notifications have asked of the service, and has not been done yet. */
  owed?: Refresh;
  /**
   * The files have begun to change, and have not passed the service's check. This holds what was pending before, which
   * is all that will be if they go back.
   */
  unchecked?: { owed?: Refresh; unmigratedCode?: boolean };
  /** The last converge run failed and put the files back, so the service still runs the checked spec. */
  wentBack?: boolean;
  /** Files have gone back since the service last started, and the refresh that they had asked for was dropped. */
  refreshDropped?: boolean;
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
  exportSecrets: [],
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
  readonly #checkedFile: StateFile<UnitSpec>;
  #checked: UnitSpec | undefined;

  constructor(stateDir: string) {
    // Running an install hook twice may destroy data. So the progress is reset only if a started service proves that
    // the hook has run, or if the unit has no such hook.
    const canReset = (assignment: Assignment | undefined): boolean =>
      wasStarted(join(stateDir, 'service')) || (assignment !== undefined && !assignment.spec?.workload?.hooks.install);
    super(stateDir, { initial: INITIAL, shape: SHAPE, canReset });
    this.#checkedFile = new StateFile(join(stateDir, 'checked.json'), 1, SPEC_SHAPE);
    this.#checked = this.#checkedFile.readOrSetAside((message) => this.repairs.push(message));
    this.#assumeInstallHook();
  }

  /** For a service with a check: the last spec whose files it was given, to which they go back if the next fails. */
  get checked(): UnitSpec | undefined {
    return this.#checked;
  }

  setChecked(spec: UnitSpec | undefined): void {
    if (same(spec, this.#checked)) return;
    if (spec) this.#checkedFile.write(spec);
    else rmSync(this.#checkedFile.path, { force: true });
    this.#checked = spec;
  }

  /** Stores an assignment. A converged unit stays converged if the new spec differs only in its marks. */
  override accept(assignment: Assignment): void {
    const before = this.assignment?.spec;
    const after = assignment.spec;
    const isConverged = (spec: UnitSpec): boolean => this.progress.converged === hashOf(spec);
    // The spec that a check is added to has passed none, but it is what the service runs.
    if (before && after?.workload?.service?.check && isConverged(before)) this.setChecked(before);
    super.accept(assignment);
    this.#assumeInstallHook();
    if (!after) return;
    if ([before, this.#checked].some((spec) => spec && differOnlyInMarks(spec, after) && isConverged(spec)))
      this.update({ converged: hashOf(after) });
    if (this.#checked && differOnlyInMarks(this.#checked, after)) this.setChecked(after);
  }

  /** Progress that 0.1.0 stored, or that was lost, does not say which hook ran. It is taken to be the present one. */
  #assumeInstallHook(): void {
    const spec = this.assignment?.spec;
    if (spec && !this.progress.installHook) this.tryUpdate({ installHook: installHookOf(spec) });
  }
}

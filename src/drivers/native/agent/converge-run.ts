import { Steps } from '../../../agent/progress/steps.ts';
import type { Workload } from '../../../model/blueprint/workload.ts';
import { BilletError } from '../../../model/errors.ts';
import type { Assignment, UnitSpec } from '../../../model/unit.ts';
import { bringUp, INSTALL_STEP, recordInstalled, settleFiles } from './bring-up.ts';
import { changeService, stopService } from './change-service.ts';
import { beginChange, hasLostDirectory } from './check.ts';
import { convergeResources } from './converge-resources.ts';
import { planRun } from './decisions.ts';
import { Interruption } from './interruption.ts';
import { readExports } from './read-exports.ts';
import type { RunParts, UnitParts } from './run-parts.ts';

/** One attempt to make a unit match its assignment: directory, resources, hooks, service and exports, in that order. */
export class ConvergeRun {
  readonly assignment: Assignment;
  /** Whether this run repairs drift on a timer. No operation waits for such a run. */
  readonly isRepair: boolean;
  readonly steps: Steps;
  readonly interruption = new Interruption();
  /** The first warning of a resource, such as that a build was not run again. The unit's log has them all. */
  warning: string | undefined;
  readonly #parts: RunParts;

  constructor(unit: UnitParts & { onChange(): void }, assignment: Assignment, isRepair: boolean) {
    this.assignment = assignment;
    this.isRepair = isRepair;
    this.steps = new Steps(unit.workspace.note, unit.onChange, unit.workspace.sourcesDir);
    this.#parts = { ...unit, assignment, isRepair, steps: this.steps, interruption: this.interruption };
  }

  get aborted(): boolean {
    return this.interruption.signal.aborted;
  }

  /** Never rejects. A failure is recorded in `steps`. */
  async run(): Promise<void> {
    const parts = this.#parts;
    const { workspace, store, migration, steps } = parts;
    let stage = 'prepare';
    try {
      if (migration.isRunning) await steps.run("await the last agent's migration", () => migration.awaitInherited());
      const plan = planRun(this.assignment, store.progress.converged, this.isRepair);
      if (plan.kind === 'stop') return await stopService(parts);
      await this.#awaitInheritedCommand();
      if (plan.kind === 'converge' && !this.isRepair) beginChange(store, plan.spec, workspace.service.status.state);
      await workspace.prepare(plan.spec);
      if (plan.kind === 'prepare') return await stopService(parts);

      stage = 'converge';
      const { spec, workload } = plan;
      if (plan.kind === 'converge') await this.#converge(spec, workload, () => bringUp(parts, spec, workload));
      else await bringUp(parts, spec, workload);
      if (!steps.failure) await readExports(parts, spec, workload);
    } catch (error) {
      if (!this.aborted && !steps.failure) steps.fail(stage, error);
    }
    // An inherited outcome that this run did not reach must not stand in for a later retry or repair.
    if (!this.aborted && stage === 'converge') workspace.step.forget();
    if (!this.aborted && steps.failure) await this.#goBack();
  }

  /** Puts back the files that failed before they had passed the check. The service is left alone if it can be. */
  async #goBack(): Promise<void> {
    const { workspace, store, steps } = this.#parts;
    const { checked, progress } = store;
    const workload = checked?.workload;
    const goesBack = workload !== undefined && progress.unchecked !== undefined;
    if (checked && goesBack) {
      const restore = async (): Promise<void> => {
        await workspace.prepare(checked);
        await this.#converge(checked, workload, async () => {
          await settleFiles(this.#parts, checked, workload);
          return false;
        });
        if (store.progress.unchecked) throw new BilletError('failed', 'some files may still be the new ones');
      };
      // The step has recorded any error.
      await steps.run('put the files back', restore).catch(() => undefined);
    }
    if (this.aborted) return;
    // If the files cannot go back, a service that is down is better tried on them than held for ever.
    store.tryUpdate({ wentBack: goesBack && !store.progress.unchecked, unchecked: undefined });
    if (checked && workload && store.progress.wentBack && hasLostDirectory(workspace.service.status))
      await changeService(this.#parts, checked, workload).catch(() => undefined);
  }

  async #awaitInheritedCommand(): Promise<void> {
    const { step } = this.#parts.workspace;
    if (step.isInherited)
      await this.steps.run("await the last agent's command", () => step.awaitInherited(this.interruption.signal));
    // Store this now, because the resources come before the hook, and their commands replace the record of it.
    if (step.inheritedResult(INSTALL_STEP)?.code === 0) recordInstalled(this.#parts);
  }

  #converge(spec: UnitSpec, workload: Workload, atService: () => Promise<boolean>): Promise<void> {
    const onWarning = (warning: string): void => {
      this.warning ??= warning;
    };
    return convergeResources(this.#parts, spec, workload, { atService, onWarning });
  }
}

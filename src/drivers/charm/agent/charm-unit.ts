import { setImmediate } from 'node:timers/promises';
import { redact } from '../../../agent/progress/redact.ts';
import { type Failure, Steps, Superseded } from '../../../agent/progress/steps.ts';
import { type Progress, type ProgressFormat, UnitStore } from '../../../agent/progress/unit-store.ts';
import type { JobEnd, JobOptions, Removal, Unit, UnitOptions } from '../../../agent/unit.ts';
import { openWorkspace, type Workspace } from '../../../agent/workspace/workspace.ts';
import type { Inspection } from '../../../model/api/details.ts';
import type { Job } from '../../../model/api/requests.ts';
import { BilletError, messageOf } from '../../../model/errors.ts';
import { type Assignment, flagsOf, type UnitSpec } from '../../../model/unit.ts';
import type { UnitUpdate } from '../../../protocol/messages.ts';
import type { Mutex } from '../../../system/mutex.ts';
import { bootId } from '../../../system/processes/processes.ts';
import { CharmFiles } from './charm-files.ts';
import type { HookCommandServer } from './commands/server.ts';
import type { Hook } from './hooks/hook.ts';
import { nextDeadline, nextRemovalHook, nextStep } from './hooks/next-hook.ts';
import { removeJujudStub } from './jujud.ts';
import { type HookInput, Runner } from './runner.ts';
import { CharmStore } from './state.ts';
import { conditionOf, portsOf } from './status.ts';

const FIRST_RETRY_MS = 2000;
const MAX_WAIT_MS = 300_000;
/**
 * How long a finished step stays in reports. Assignments come in quick succession, and an operation takes steps only
 * from a report on the latest one.
 */
const KEEP_STEPS_MS = 2000;

/** The hooks that have run are recorded in the charm's own state, so losing this progress repeats no hook. */
const PROGRESS: ProgressFormat<Progress> = {
  initial: { removing: false },
  shape: { removing: 'boolean' },
  canReset: () => true,
};

/** What the charms on one machine share. */
interface SharedByCharms {
  /** As in Juju, one hook runs on a machine at a time, so that two never use the package manager together. */
  hookLock: Mutex;
  commands: HookCommandServer;
}

/** A unit that runs a charm. It runs one hook at a time, until the charm has seen all of its latest assignment. */
export class CharmUnit implements Unit {
  readonly workspace: Workspace;
  readonly leaving = new AbortController();
  readonly metrics = {};
  readonly #store: UnitStore;
  readonly #charmStore: CharmStore;
  readonly #files: CharmFiles;
  readonly #runner: Runner;
  readonly #hookLock: Mutex;
  readonly #onChange: () => void;
  #steps: Steps;
  #working: Promise<void> | undefined;
  #timer: NodeJS.Timeout | undefined;
  #failures = 0;

  constructor({ identity, stateDir, blobs, onChange }: UnitOptions, { hookLock, commands }: SharedByCharms) {
    this.#store = new UnitStore(stateDir, PROGRESS);
    const workspace = openWorkspace(identity, stateDir);
    this.workspace = workspace;
    for (const repair of this.#store.repairs) workspace.note(repair);
    this.#charmStore = new CharmStore(stateDir, workspace.note);
    this.#files = new CharmFiles(workspace, blobs);
    this.#runner = new Runner({ workspace, charmStore: this.#charmStore, files: this.#files, commands, onChange });
    this.#hookLock = hookLock;
    this.#onChange = onChange;
    this.#steps = this.#newSteps();
    workspace.hide(this.spec?.secrets ?? []);
    workspace.guard.set(this.#store.assignment, onChange);
    // Mask secrets now: the log and the status may already quote them, and can be read before any hook runs.
    if (this.spec?.charm) this.#runner.hideSecrets(this.spec.charm);
    // The previous agent's hook may be using the package manager, so hold the lock until it ends. Its writes are lost,
    // so it then runs again.
    const signal = this.#store.progress.removing ? undefined : this.leaving.signal;
    if (workspace.step.isInherited) hookLock.run(() => workspace.step.awaitInherited(signal)).catch(() => {});
    this.#startCatchingUp();
  }

  get spec(): UnitSpec | undefined {
    return this.#store.assignment?.spec;
  }

  inspect(): Inspection {
    return { processes: [], probes: [], samples: {} };
  }

  /** Accepts an assignment. A hook that is under way is left to finish. */
  ensure(assignment: Assignment): void {
    this.workspace.hide(assignment.spec?.secrets ?? []);
    this.#store.accept(assignment);
    this.workspace.guard.set(assignment, this.#onChange);
    this.#startCatchingUp();
  }

  async startJob(job: Job, options: JobOptions): Promise<JobEnd> {
    try {
      return await this.#hookLock.run(() => {
        if (!this.#files.isWhole) throw new BilletError('conflict', 'it has not been installed yet');
        return this.#runner.runJob(job, this.#hookInput(), options);
      }, options.signal);
    } finally {
      this.#startCatchingUp();
    }
  }

  async remove(): Promise<Removal> {
    const { workspace } = this;
    const warnings: string[] = [];
    this.#store.tryUpdate({ removing: true });
    workspace.guard.set(undefined, this.#onChange);
    this.leaving.abort(new Superseded());
    clearTimeout(this.#timer);
    await this.#working;
    this.#steps = this.#newSteps();
    if (!this.#files.isWhole && this.#charmStore.state.seen.installed)
      warnings.push('its last hooks were not run, since an upgrade had left its charm half replaced');
    const next = (): Hook | undefined =>
      this.#files.isWhole ? nextRemovalHook(this.#charmStore.state, workspace.identity.name) : undefined;
    for (let hook = next(); hook; hook = next()) {
      const due = hook;
      await this.#hookLock
        .run(() => this.#runHook(due))
        .catch((error) => {
          warnings.push(`${due.name} hook: ${messageOf(error)}`);
          this.#charmStore.change(due.apply);
        });
    }
    removeJujudStub(workspace.identity.id);
    await workspace.remove();
    // What a leader's last hooks wrote is for the next leader, so the controller must record it first.
    return { warnings, finalUpdate: this.statusUpdate() };
  }

  statusUpdate(): UnitUpdate {
    const { assignment, progress } = this.#store;
    const { state, shown } = this.#charmStore;
    const { identity, mask } = this.workspace;
    const { digest = '', stopped = true, restart = 0 } = assignment ?? {};
    const { loss } = this.workspace.guard;
    const failure = loss ? { step: 'prepare', message: loss, output: [] } : progress.failure;
    // The unit stays failed while it retries a hook. Otherwise no operation that waits for it could end.
    const busy = digest !== progress.finished || (this.#working !== undefined && !failure);
    const report = {
      id: identity.id,
      name: identity.name,
      digest,
      stopped,
      ...flagsOf(assignment),
      restart,
      revision: this.spec?.revision ?? 0,
      restartKey: '',
      busy,
      ...redact(conditionOf(this.#charmStore, { stopped, busy, step: this.#steps.current, failure }), mask),
      serving: state.seen.started !== undefined && !loss,
      hasRun: state.seen.statusAt > 0,
      restarts: 0,
      exports: {},
      ports: portsOf(state),
      version: shown.version,
      principal: this.spec?.charm?.principal,
      published: { unit: state.holdings, application: state.application },
      steps: this.#steps.list.map((step) => redact(step, mask)),
    };
    return { report, events: [] };
  }

  #hookInput(): HookInput {
    const { spec, stopped, paused, restart } = this.#store.assignment as Assignment;
    if (!spec?.charm) throw new Error('internal error: the assignment of a charm has no charm');
    const { address, options, charm } = spec;
    const unit = this.workspace.identity.name;
    const wanted = { unit, address, options, spec: charm, stopped, paused, restart, boot: bootId(), now: Date.now() };
    return { spec, wanted, leaving: this.leaving.signal.aborted };
  }

  #startCatchingUp(): void {
    if (this.#working || !this.#store.assignment || this.#store.progress.removing) return;
    clearTimeout(this.#timer);
    this.#working = this.#catchUp();
    this.#onChange();
  }

  /** Takes steps until none is due or one fails. A newer assignment retries a failed step at once. */
  async #catchUp(): Promise<void> {
    const { signal } = this.leaving;
    // Let a starting agent open all its units first, because another unit's inherited hook may need the lock.
    await setImmediate();
    let digest: string | undefined;
    let failure: Failure | undefined;
    do {
      const steps = this.#newSteps();
      steps.list = this.#steps.list.filter(({ endedAt = 0 }) => endedAt > Date.now() - KEEP_STEPS_MS);
      this.#steps = steps;
      try {
        for (digest = this.#store.assignment?.digest; this.#isDue(); digest = this.#store.assignment?.digest) {
          await this.#hookLock.run(() => {
            digest = this.#store.assignment?.digest;
            return this.#step();
          }, signal);
          this.#store.tryUpdate({ failure: undefined });
          this.#failures = 0;
        }
      } catch (error) {
        if (!signal.aborted && !steps.failure) steps.fail('prepare', error);
      }
      failure = steps.failure;
    } while (!signal.aborted && digest !== this.#store.assignment?.digest);
    this.#working = undefined;
    if (signal.aborted) return;
    // A hook that failed has committed nothing, but the status that it set stays.
    this.#saveStatus();
    this.#store.tryUpdate({ finished: digest, failure });
    this.#scheduleNext(failure);
    this.#onChange();
  }

  /** Sets the timer for the retry of a failed hook, or for the next hook that falls due by time. */
  #scheduleNext(failure: Failure | undefined): void {
    const { wanted } = this.#hookInput();
    const deadline = failure
      ? wanted.now + FIRST_RETRY_MS * 2 ** this.#failures++
      : nextDeadline(this.#charmStore.state, wanted);
    if (deadline !== undefined)
      this.#timer = setTimeout(() => this.#startCatchingUp(), Math.min(deadline - wanted.now, MAX_WAIT_MS));
  }

  #isDue(): boolean {
    const { wanted } = this.#hookInput();
    return nextStep(this.#charmStore.state, wanted, this.#files.holds(wanted.spec.charm)) !== undefined;
  }

  /** Takes the next step. It is chosen only now that the unit holds the lock, from the latest assignment. */
  async #step(): Promise<void> {
    this.workspace.guard.check();
    const { spec, wanted } = this.#hookInput();
    const { charm } = wanted.spec;
    const step = nextStep(this.#charmStore.state, wanted, this.#files.holds(charm));
    if (step?.kind === 'leadership') {
      this.#charmStore.change((state) => (state.application = step.application));
    } else if (step?.kind === 'unpack') {
      await this.#steps.run('unpack the charm', async () => {
        await this.workspace.prepare(spec);
        this.#charmStore.change(({ seen }) => (seen.upgrade = seen.installed));
        await this.#files.replace(charm, this.leaving.signal);
      });
    } else if (step?.kind === 'hook') {
      await this.#runHook(step.hook, this.leaving.signal);
    }
  }

  #runHook(hook: Hook, signal?: AbortSignal): Promise<void> {
    const run = (): Promise<void> => this.#runner.runHook(hook, this.#hookInput(), signal);
    if (!this.#files.programFor(`hooks/${hook.name}`)) return run();
    return this.#steps.run(`${hook.name} hook${hook.relation?.unit ? ` for ${hook.relation.unit}` : ''}`, run);
  }

  #newSteps(): Steps {
    return new Steps(this.workspace.note, this.#onChange, this.workspace.sourcesDir);
  }

  /** Stores the charm's status. The status is only shown, so a full disk must not stop the unit. */
  #saveStatus(): void {
    try {
      this.#charmStore.commit(this.#charmStore.state);
    } catch (error) {
      console.error(`cannot record the progress of ${this.workspace.identity.name}: ${messageOf(error)}`);
    }
  }
}

import { setImmediate } from 'node:timers/promises';
import type { BlobCache } from '../../../agent/blob-cache.ts';
import { conceal } from '../../../agent/progress/redact.ts';
import { type Failure, Steps, Superseded } from '../../../agent/progress/steps.ts';
import { Memory, type Progress } from '../../../agent/progress/unit-store.ts';
import type { JobEnd, JobOptions, Unit } from '../../../agent/unit.ts';
import type { Site } from '../../../agent/workspace/workspace.ts';
import type { Inspection } from '../../../model/api/details.ts';
import type { Job } from '../../../model/api/requests.ts';
import { BilletError, messageOf } from '../../../model/errors.ts';
import { type Assignment, flagsOf, type UnitSpec } from '../../../model/unit.ts';
import type { UnitUpdate } from '../../../protocol/messages.ts';
import { bootId } from '../../../system/processes/processes.ts';
import { CharmFiles } from './charm-files.ts';
import type { Switchboard } from './commands/server.ts';
import { type Hook, nextDeadline, nextHook, nextLastHook } from './hooks/next-hook.ts';
import { removeStandIn } from './jujud.ts';
import { type Occasion, Runner } from './runner.ts';
import { CharmState } from './state.ts';
import { conditionOf, portsOf } from './status.ts';

const FIRST_RETRY = 2000;
const LONGEST_WAIT = 300_000;
/** Orders come in quick rounds, and an operation takes steps only from a report on the latest. */
const STEPS_LINGER = 2000;

/** Runs hooks, one at a time, until the charm has seen all that its latest orders hold. */
export class CharmUnit implements Unit {
  readonly site: Site;
  readonly leaving = new AbortController();
  readonly metrics = {};
  readonly #memory: Memory;
  readonly #state: CharmState;
  readonly #files: CharmFiles;
  readonly #runner: Runner;
  readonly #switchboard: Switchboard;
  readonly #onChange: () => void;
  #steps: Steps;
  #working: Promise<void> | undefined;
  #timer: NodeJS.Timeout | undefined;
  #failures = 0;

  constructor(site: Site, blobs: BlobCache, switchboard: Switchboard, onChange: () => void) {
    this.site = site;
    this.#memory = new Memory(site.stateDir);
    this.#state = new CharmState(site.stateDir, site.note);
    this.#files = new CharmFiles(site, blobs);
    this.#runner = new Runner({ site, state: this.#state, files: this.#files, switchboard, onChange });
    this.#switchboard = switchboard;
    this.#onChange = onChange;
    this.#steps = this.#newSteps();
    site.hide(this.spec?.secrets ?? []);
    site.guard.set(this.#memory.orders, onChange);
    // The log and the status may quote them already, and can be read before any hook runs.
    if (this.spec?.charm) this.#runner.hideSecrets(this.spec.charm);
    // The last agent's hook may be in the package manager. Its writes are lost, so it is then run again.
    const signal = this.#memory.progress.removing ? undefined : this.leaving.signal;
    if (site.step.isInherited) switchboard.inTurn(undefined, () => site.step.outlast(signal)).catch(() => {});
    this.#work();
  }

  get spec(): UnitSpec | undefined {
    return this.#memory.orders?.spec;
  }

  inspect(): Inspection {
    return { processes: [], probes: [], samples: {} };
  }

  /** A hook that is under way is left to finish. */
  ensure(orders: Assignment): void {
    this.site.hide(orders.spec?.secrets ?? []);
    this.#memory.accept(orders);
    this.site.guard.set(orders, this.#onChange);
    this.#work();
  }

  async startJob(job: Job, options: JobOptions): Promise<JobEnd> {
    try {
      return await this.#switchboard.inTurn(options.signal, () => {
        if (!this.#files.isWhole) throw new BilletError('conflict', 'it has not been installed yet');
        return this.#runner.runJob(job, this.#occasion(), options);
      });
    } finally {
      this.#work();
    }
  }

  async remove(): Promise<{ warnings: string[] }> {
    const { site } = this;
    const warnings: string[] = [];
    this.#remember({ removing: true });
    site.guard.set(undefined, this.#onChange);
    this.leaving.abort(new Superseded());
    clearTimeout(this.#timer);
    await this.#working;
    this.#steps = this.#newSteps();
    if (!this.#files.isWhole && this.#state.books.seen.installed)
      warnings.push('its last hooks were not run, since an upgrade had left its charm half replaced');
    const next = (): Hook | undefined =>
      this.#files.isWhole ? nextLastHook(this.#state.books, site.identity.name) : undefined;
    for (let hook = next(); hook; hook = next()) {
      const due = hook;
      await this.#switchboard
        .inTurn(undefined, () => this.#runHook(due))
        .catch((error) => {
          warnings.push(`${due.name} hook: ${messageOf(error)}`);
          this.#state.change(due.apply);
        });
    }
    removeStandIn(site.identity.id);
    await site.remove();
    return { warnings };
  }

  news(): UnitUpdate {
    const { orders, progress } = this.#memory;
    const { books, shown } = this.#state;
    const { identity, mask } = this.site;
    const { digest = '', stopped = true, restart = 0 } = orders ?? {};
    const { loss } = this.site.guard;
    const failure = loss ? { step: 'prepare', message: loss, output: [] } : progress.failure;
    // It stays failed while it tries again, or nothing that waits for it could end.
    const busy = digest !== progress.finished || (this.#working !== undefined && !failure);
    const report = {
      id: identity.id,
      name: identity.name,
      digest,
      stopped,
      ...flagsOf(orders),
      restart,
      revision: this.spec?.revision ?? 0,
      restartKey: '',
      busy,
      ...conceal(conditionOf(this.#state, { stopped, busy, step: this.#steps.current, failure }), mask),
      serving: books.seen.started !== undefined && !loss,
      hasRun: books.seen.statusAt > 0,
      restarts: 0,
      exports: {},
      ports: portsOf(books),
      version: shown.version,
      principal: this.spec?.charm?.principal,
      published: { unit: books.holdings, application: books.application },
      steps: this.#steps.list.map((step) => conceal(step, mask)),
    };
    return { report, events: [] };
  }

  #occasion(): Occasion {
    const { spec, stopped, paused, restart } = this.#memory.orders as Assignment;
    if (!spec?.charm) throw new Error('internal error: the orders of a charm have no charm');
    const { address, options, charm } = spec;
    const unit = this.site.identity.name;
    const wanted = { unit, address, options, spec: charm, stopped, paused, restart, boot: bootId(), now: Date.now() };
    return { spec, wanted, leaving: this.leaving.signal.aborted };
  }

  #work(): void {
    if (this.#working || !this.#memory.orders || this.#memory.progress.removing) return;
    clearTimeout(this.#timer);
    this.#working = this.#catchUp();
    this.#onChange();
  }

  async #catchUp(): Promise<void> {
    const { signal } = this.leaving;
    // An agent that starts takes up all its units first, since one of them may still hold the machine's turn.
    await setImmediate();
    let digest: string | undefined;
    let failure: Failure | undefined;
    do {
      const steps = this.#newSteps();
      steps.list = this.#steps.list.filter(({ endedAt = 0 }) => endedAt > Date.now() - STEPS_LINGER);
      this.#steps = steps;
      try {
        for (digest = this.#memory.orders?.digest; this.#isDue(); digest = this.#memory.orders?.digest) {
          await this.#switchboard.inTurn(signal, () => {
            digest = this.#memory.orders?.digest;
            return this.#step();
          });
          this.#remember({ failure: undefined });
          this.#failures = 0;
        }
      } catch (error) {
        if (!signal.aborted && !steps.failure) steps.fail('prepare', error);
      }
      failure = steps.failure;
    } while (!signal.aborted && digest !== this.#memory.orders?.digest);
    this.#working = undefined;
    if (signal.aborted) return;
    // A hook that fails still leaves its status.
    this.#attempt(() => this.#state.commit(this.#state.books));
    this.#remember({ finished: digest, failure });
    this.#rest(failure);
    this.#onChange();
  }

  #rest(failure: Failure | undefined): void {
    const { wanted } = this.#occasion();
    const deadline = failure
      ? wanted.now + FIRST_RETRY * 2 ** this.#failures++
      : nextDeadline(this.#state.books, wanted);
    if (deadline !== undefined)
      this.#timer = setTimeout(() => this.#work(), Math.min(deadline - wanted.now, LONGEST_WAIT));
  }

  #isDue(): boolean {
    const { wanted } = this.#occasion();
    return this.#needsFiles() || this.#needsTerm() || nextHook(this.#state.books, wanted) !== undefined;
  }

  #needsFiles(): boolean {
    const { spec, stopped } = this.#occasion().wanted;
    return !stopped && !this.#files.holds(spec.charm);
  }

  #needsTerm(): boolean {
    const { spec, unit } = this.#occasion().wanted;
    return this.#state.books.application?.term !== (spec.leader.unit === unit ? spec.leader.term : undefined);
  }

  /** Chosen once it is the unit's turn, from the orders that it has by then. */
  async #step(): Promise<void> {
    this.site.guard.check();
    const { spec, wanted } = this.#occasion();
    const { leader, application: holdings, charm } = wanted.spec;
    if (this.#needsTerm()) {
      const application = leader.unit === wanted.unit ? { term: leader.term, holdings } : undefined;
      this.#state.change((books) => (books.application = application));
    } else if (this.#needsFiles()) {
      await this.#steps.take('unpack the charm', async () => {
        await this.site.prepare(spec);
        this.#state.change(({ seen }) => (seen.upgrade = seen.installed));
        await this.#files.replace(charm, this.leaving.signal);
      });
    } else {
      const hook = nextHook(this.#state.books, wanted);
      if (hook) await this.#runHook(hook, this.leaving.signal);
    }
  }

  #runHook(hook: Hook, signal?: AbortSignal): Promise<void> {
    const run = (): Promise<void> => this.#runner.runHook(hook, this.#occasion(), signal);
    if (!this.#files.programFor(`hooks/${hook.name}`)) return run();
    return this.#steps.take(`${hook.name} hook${hook.relation?.unit ? ` for ${hook.relation.unit}` : ''}`, run);
  }

  #newSteps(): Steps {
    return new Steps(this.site.note, this.#onChange, this.site.sourcesDir);
  }

  #remember(changes: Partial<Progress>): void {
    this.#attempt(() => this.#memory.note(changes));
  }

  /** For what is only shown, and so must not stop anything on a full disk. */
  #attempt(write: () => void): void {
    try {
      write();
    } catch (error) {
      console.error(`cannot record the progress of ${this.site.identity.name}: ${messageOf(error)}`);
    }
  }
}

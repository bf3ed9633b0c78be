// What must hold of rollouts. Whether a revision has run is judged from the agents, and the rest from each commit.
import { applicationOf } from '../../src/model/names.ts';
import type { Records, Table, UnitRecord, Write } from '../../src/store/records.ts';
import type { Unit } from './agent.ts';
import { STABLE_FOR } from './blueprints.ts';
import type { Simulation } from './simulation.ts';

/** One stretch for which a unit's service was up at a revision. */
interface Run {
  application: string;
  revision: number;
  /** It took a restart to get from another revision to this one. */
  isAfterRestart: boolean;
  since: number;
  until?: number;
}

export class RolloutInvariants {
  readonly #simulation: Simulation;
  readonly #runs = new Map<Unit, Run[]>();

  constructor(simulation: Simulation) {
    this.#simulation = simulation;
  }

  cameUp(unit: Unit, revision: number, isRestart: boolean): void {
    const runs = this.#runs.get(unit) ?? [];
    const last = runs.at(-1);
    if (last?.revision === revision && last.until === undefined && !isRestart) return;
    this.wentDown(unit);
    const isAfterRestart = last?.revision === revision ? last.isAfterRestart : isRestart;
    const since = this.#simulation.scheduler.now;
    this.#runs.set(unit, [...runs, { application: applicationOf(unit.orders.name), revision, isAfterRestart, since }]);
  }

  wentDown(unit: Unit): void {
    const last = this.#runs.get(unit)?.at(-1);
    if (last) last.until ??= this.#simulation.scheduler.now;
  }

  /** Called once the records hold these writes. */
  committed(writes: Write[]): void {
    for (const { table, id, before, after } of writes) {
      if (!before || !after) continue;
      if (table === 'applications' && after.good && after.good !== before.good) this.#checkHasRun(id, after.good);
      if (table === 'deployments' && after.goodRevisions.at(-1) !== before.goodRevisions.at(-1))
        this.#checkIsGood(after.goodRevisions.at(-1), writes);
      if ('revision' in after && after.revision !== before.revision) this.#checkOperation(table, id, writes);
      if (table === 'units' && before.inService && !before.batchStep && after.batchStep === 'draining')
        this.#checkBatch(after, writes);
    }
    const { invariants: records } = this.#simulation;
    const [{ rollout } = {}] = records.all('deployments');
    if (rollout && rollout.message === undefined && records.get('operations', rollout.operation)?.state !== 'running')
      this.#fail('a rollout has not ended with its operation');
  }

  /** A unit that a person has since stopped or removed, or that is lost, no longer speaks for or against a revision. */
  #checkHasRun(application: string, revision: number): void {
    const { invariants: records, scheduler } = this.#simulation;
    const members = records.all('units').filter(({ id }) => applicationOf(id) === application);
    const runsOf = (unit: Unit): Run[] => this.#runs.get(unit).filter((run) => run.revision === revision);
    const units = [...this.#runs.keys()].filter((unit) => applicationOf(unit.orders.name) === application);
    if (!units.some((unit) => runsOf(unit).length > 0))
      this.#fail(`revision ${revision} of ${application} is good, and has never run`);
    for (const unit of units) {
      const record = members.find(({ uid }) => uid === unit.orders.id);
      if (!record?.hasRun || record.stopped || record.removing || record.revision !== revision) continue;
      const runs = runsOf(unit);
      const hasStayed = runs.some(({ since, until = scheduler.now }) => until - since >= STABLE_FOR);
      if (runs.at(-1)?.isAfterRestart && !hasStayed)
        this.#fail(`revision ${revision} is good, and has not run for stable-for on ${record.id}`);
    }
    this.#simulation.count('good');
  }

  #checkIsGood(revision: number, writes: Write[]): void {
    const { invariants: records } = this.#simulation;
    // A deploy may have come after it in the same commit.
    if (records.all('deployments')[0].revision !== revision || writes.some(isNewOperation)) return;
    for (const name of Object.keys(records.get('revisions', String(revision)).blueprint.applications)) {
      const application = records.get('applications', name);
      if (application && application.good !== application.revision)
        this.#fail(`revision ${revision} is good, and its ${name} has never run`);
    }
  }

  #checkOperation(table: Table, id: string, writes: Write[]): void {
    const operations = [...this.#before(writes, 'operations'), ...this.#simulation.invariants.all('operations')];
    const begun = writes.flatMap(({ table, before, after }) =>
      table === 'operations' && after && !after.queued && (!before || before.queued) ? [after] : [],
    );
    const isCovered =
      table === 'units'
        ? [...begun, ...operations.filter(({ state, queued }) => state === 'running' && !queued)].some(
            ({ scope }) => scope === 'all' || scope?.units.includes(id),
          )
        : begun.some(({ kind }) => kind === 'deploy' || kind === 'rollback');
    if (!isCovered) this.#fail(`the revision of ${id} changed with no operation`);
  }

  /** A unit that serves is being taken down. The others count as the controller knew them. */
  #checkBatch(unit: UnitRecord, writes: Write[]): void {
    const { invariants: records } = this.#simulation;
    const name = applicationOf(unit.id);
    const application = this.#before(writes, 'applications').find(({ id }) => id === name);
    const revision = this.#before(writes, 'revisions').find(({ id }) => Number(id) === application.revision);
    const { batch = 1 } = revision.blueprint.applications[name].rollout ?? {};
    const machines = this.#before(writes, 'machines');
    const isLost = ({ machine }: UnitRecord): boolean => {
      const { lastError } = machines.find(({ id }) => id === machine);
      return lastError !== undefined && !lastError.transient;
    };
    const others = this.#before(writes, 'units').filter(
      ({ id, removing }) => applicationOf(id) === name && id !== unit.id && !removing,
    );
    const isTakenDown = ({ id }: UnitRecord): boolean => records.get('units', id)?.batchStep === 'draining';
    const isDown = (other: UnitRecord): boolean => !other.report?.serving || isLost(other) || isTakenDown(other);
    const running = others.filter(({ stopped, report }) => !stopped && report && !report.stopped);
    if (running.filter(isDown).length >= batch)
      this.#fail(`${unit.id} was taken down with ${batch} or more down already`);
    const isLast = others.every((other) => other.stopped || isDown(other));
    if (isLast && others.some((other) => other.stopped || isLost(other)) && unit.restart === unit.restartsAsked)
      this.#fail(`${unit.id} was taken down as the last ready unit`);
  }

  /** The records of a table as they were before these writes. */
  #before<T extends Table>(writes: Write[], table: T): Records[T][] {
    const written = writes.filter((write) => write.table === table);
    const others = this.#simulation.invariants.all(table).filter(({ id }) => !written.some((write) => write.id === id));
    return [...others, ...written.flatMap(({ before }) => before ?? [])];
  }

  #fail(why: string): void {
    this.#simulation.scheduler.fail(why);
  }
}

function isNewOperation({ table, before }: Write): boolean {
  return table === 'operations' && !before;
}

// What must hold of protected units and of migrations. It is judged from operations and agents, not from billet's own flags.
import { applicationOf } from '../../src/model/names.ts';
import type { OperationRecord, Write } from '../../src/store/records.ts';
import type { Server } from './cloud.ts';
import type { Simulation } from './simulation.ts';

/** Who an operation is by, when its command had --delete-data. */
export const CONSENTING = 'someone who gave --delete-data';

export class DataInvariants {
  readonly #simulation: Simulation;
  /** Whether the last deploy that has had its say protects db. */
  #isProtected = false;
  /** The revisions of web whose migration has begun on an agent, since a person last chose to go back. */
  #migrated: number[] = [];
  /** A migration that had been allowed before a person's rollback may still begin after it. */
  #wentBackOnRequest = false;

  constructor(simulation: Simulation) {
    this.#simulation = simulation;
  }

  /** Called once the records hold these writes. */
  committed(writes: Write[]): void {
    const accepted: OperationRecord[] = [];
    const enacted: OperationRecord[] = [];
    for (const { table, before, after } of writes) {
      if (table !== 'operations' || !after) continue;
      if (!before) accepted.push(after);
      if (!after.queued && (!before || before.queued)) enacted.push(after);
    }
    this.#checkProtection(writes, accepted, enacted);
    this.#checkRollback(writes, enacted);
  }

  migrationBegins(unit: string, revision: number): void {
    const { cloud, invariants: records } = this.#simulation;
    this.#simulation.count('migration', () => `${unit} at revision ${revision}`);
    // A unit that is being removed from a lost machine has been given up on.
    const rival = cloud
      .running()
      .flatMap(({ agent }) => [...agent.units.values()])
      .find(({ hook, orders }) => hook && records.get('units', orders.name)?.removing === false);
    if (rival) this.#fail(`${unit} begins a migration while ${rival.orders.name} is in one`);
    const application = records.get('applications', applicationOf(unit));
    if (application?.revision === revision) this.#migrated.push(revision);
    else if (application && application.revision < revision && !this.#wentBackOnRequest)
      this.#fail(`${unit} begins the migration of revision ${revision}, which has been rolled back`);
  }

  /** Web's migration uses db, so db's service must stay up under it. */
  beforeInterruption(name: string): void {
    if (applicationOf(name) !== 'db') return;
    const { cloud, invariants: records } = this.#simulation;
    for (const { hook, orders } of cloud.running().flatMap(({ agent }) => [...agent.units.values()])) {
      const unit = hook && records.get('units', orders.name);
      if (unit?.uid !== orders.id) continue;
      const isAbandoned = unit.removing && records.get('machines', unit.machine)?.lastError;
      if (!isAbandoned) this.#fail(`${name} was stopped under the migration on ${orders.name}`);
    }
  }

  beforeDeletion(server: Server): void {
    const unit = [...server.agent.units.values()].find(({ hook }) => hook);
    // A machine that could not be reached is released without its agent.
    if (unit && server.cutOffUntil === 0 && !server.host?.cutOffUntil)
      this.#fail(`the migration on ${unit.orders.name} was cut short`);
  }

  #checkProtection(writes: Write[], accepted: OperationRecord[], enacted: OperationRecord[]): void {
    const unprotects = enacted.some((operation) => this.#protectIn(operation) === false);
    // Commands share commits, and one may come after the deploy that ended the protection.
    const hasConsent = enacted.some(({ by }) => by === CONSENTING) || (unprotects && enacted.length > 1);
    for (const { table, id, before, after } of writes) {
      if (table !== 'units' || applicationOf(id) !== 'db' || !before || before.removing) continue;
      const isLost = !after || after.removing || after.slot > before.slot;
      // A cancel gives back a machine on which nothing has been heard to start.
      const isGivenBack = !before.report && !before.hasRun && writes.some(isCancel);
      if (isLost && this.#isProtected && !hasConsent && !isGivenBack)
        this.#fail(`the protected ${id} was removed or displaced without consent`);
      if (isLost && this.#isProtected) this.#simulation.count('consent');
    }
    const protects = accepted.some((operation) => this.#protectIn(operation) === true);
    if (protects) this.#isProtected = true;
    if (unprotects) this.#isProtected = false;
    if (!this.#simulation.invariants.get('applications', 'db')) this.#isProtected = false;
  }

  /** What a deploy says of db. Nothing for any other operation. */
  #protectIn({ summary }: OperationRecord): boolean | undefined {
    const [, revision] = /^deploy revision (\d+)$/.exec(summary) ?? [];
    if (!revision) return undefined;
    // A revision that has been dropped already was overtaken in the same commit.
    return this.#simulation.invariants.get('revisions', revision)?.blueprint.applications.db?.protect ?? false;
  }

  #checkRollback(writes: Write[], enacted: OperationRecord[]): void {
    // billet's own rollback gives its reason in its summary.
    const isAsked = enacted.some(
      ({ kind, summary }) => kind === 'deploy' || (kind === 'rollback' && !summary.includes(', since ')),
    );
    for (const { table, id, before, after } of writes) {
      if (table !== 'applications' || id !== 'web') continue;
      if (before && after && after.revision === before.revision) continue;
      const goesBack = before && after && after.revision < before.revision;
      const undone = goesBack && this.#migrated.find((revision) => revision > after.revision);
      if (undone && !isAsked) this.#fail(`web was rolled back unasked, past the migration of revision ${undone}`);
      if (goesBack || !after) this.#migrated = [];
      if (goesBack || !after) this.#wentBackOnRequest = isAsked || !after;
    }
  }

  #fail(why: string): void {
    this.#simulation.scheduler.fail(why);
  }
}

function isCancel({ table, after }: Write): boolean {
  return table === 'operations' && after?.state === 'cancelled';
}

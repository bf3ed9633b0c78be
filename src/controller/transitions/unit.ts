// The only code that writes a unit's record. views/unit/lifecycle.ts names the states.
import { DEFAULT_ROLLOUT } from '../../model/blueprint/policies.ts';
import { applicationOf } from '../../model/names.ts';
import type { UnitRecord } from '../../store/records.ts';
import type { Transaction } from '../../store/state/transaction.ts';
import { refuseProtected, withSubordinates } from '../views/protection.ts';
import { applicationFor, desiredApplication, machineOf } from '../views/records.ts';
import type { DecisionEnv } from '../views/state.ts';
import { canServe, hasStarted, isWatched, type Lifecycle, lifecycleOf } from '../views/unit/lifecycle.ts';

const STOP: Lifecycle[] = ['draining-to-stop', 'stopped'];
const REMOVE: Lifecycle[] = ['draining-to-remove', 'removing'];

/** The states that each state may lead to, besides itself. */
const MOVES: Record<Lifecycle, Lifecycle[]> = {
  steady: ['draining-to-update', 'updating', ...STOP, ...REMOVE],
  'draining-to-update': ['updating', ...STOP, ...REMOVE],
  updating: ['steady', 'draining-to-update', ...STOP, ...REMOVE],
  'draining-to-stop': ['stopped', 'steady', ...REMOVE],
  stopped: ['steady', 'removing'],
  'draining-to-remove': ['removing'],
  removing: [],
};

/** Changes a unit, if it is still on record. `fields` is computed from the record as the transaction has it. */
function move(tx: Transaction, name: string, fields: (unit: UnitRecord) => Partial<UnitRecord>): void {
  const unit = tx.get('units', name);
  if (!unit) return;
  const next = { ...unit, ...fields(unit) };
  const [from, to] = [lifecycleOf(unit), lifecycleOf(next)];
  if (from !== to && !MOVES[from].includes(to))
    throw new Error(`internal error: ${name} cannot go from ${from} to ${to}`);
  tx.put('units', next);
}

type NewUnit = Pick<UnitRecord, 'id' | 'uid' | 'machine' | 'slot' | 'revision'> &
  Partial<Pick<UnitRecord, 'principal' | 'stopped' | 'removing'>>;

export function addUnit(tx: Transaction, unit: NewUnit): void {
  const { id, uid, machine, slot, revision, principal, stopped = false, removing = false } = unit;
  const counters = { restart: 0, restartsAsked: 0, attempt: 0, lastEvent: 0 };
  tx.put('units', { id, uid, machine, slot, revision, principal, ...counters, stopped, removing, inService: false });
}

type Attributes = Pick<UnitRecord, 'slot' | 'ports' | 'portsTentative' | 'charmData' | 'lastError' | 'unhealthySince'>;

/** Sets fields that are no part of the lifecycle. */
export function setUnitAttributes(tx: Transaction, name: string, attributes: Partial<Attributes>): void {
  tx.patch('units', name, attributes);
}

// Reports

type Observation = Pick<UnitRecord, 'report' | 'lastEvent' | 'exports' | 'exportSecrets'>;

/**
 * Records what the agent reports, and puts the unit in service or takes it out accordingly. A watched service that is
 * not ready loses its deadline, and gets a new one when it is ready again.
 */
export function observeUnit(tx: Transaction, unit: UnitRecord, observation: Observation): void {
  const { report, lastEvent, exports, exportSecrets } = observation;
  const inService = canServe({ ...unit, report });
  if (!inService) deregister(tx, unit.id);
  const migrationUses = unit.migrationUses?.revision === report?.migrating ? unit.migrationUses : undefined;
  const hasRun = unit.hasRun ?? (report?.hasRun || undefined);
  const hasFaltered = report?.state !== 'ready' || report.restarts !== unit.report?.restarts;
  const watch = unit.watch && hasFaltered && isWatched(unit) ? { starts: unit.watch.starts } : unit.watch;
  tx.patch('units', unit.id, {
    report,
    lastEvent,
    exports,
    exportSecrets,
    inService,
    migrationUses,
    hasRun,
    watch,
    restored: undefined,
  });
}

/** For a unit that its agent does not know, as after the machine was reinstalled. */
export function forgetReport(tx: Transaction, name: string): void {
  tx.patch('units', name, { report: undefined, inService: false, lastEvent: 0, migrationUses: undefined });
}

/** After a restore: takes on the agent's restart count, and notes whether it has changed revision since the backup. */
export function catchUpWithAgent(
  tx: Transaction,
  name: string,
  restart: number,
  newerThanStore: UnitRecord['newerThanStore'],
): void {
  move(tx, name, (unit) => ({
    restart: Math.max(unit.restart, restart),
    restartsAsked: Math.max(unit.restartsAsked, unit.restart, restart),
    newerThanStore,
  }));
}

/** Has the agent try a failed converge run again. */
export function retryUnit(tx: Transaction, name: string): void {
  move(tx, name, ({ attempt }) => ({ attempt: attempt + 1, lastError: undefined }));
}

// Endpoints and drains

/** Takes a unit out of its consumers' endpoints. Those that require its application keep it until there is another. */
export function deregister(tx: Transaction, name: string): void {
  const unit = tx.get('units', name);
  if (!unit?.inService) return;
  tx.patch('units', name, { inService: false });
  tx.patch('applications', applicationOf(name), { lastEndpoint: { unit, machine: machineOf(tx, unit) } });
}

/** The drain that a planned stop of this unit needs. It is done at once if nothing can be connected to the unit. */
function drainFor(tx: Transaction, { clock, drivers }: DecisionEnv, unit: UnitRecord): UnitRecord['drain'] {
  if (unit.drain) return unit.drain;
  const running = applicationFor(tx, unit);
  // The newest revision says how long to wait, also for a unit that still runs an older one.
  const { rollout = DEFAULT_ROLLOUT } = desiredApplication(tx, applicationOf(unit.id)) ?? running;
  const isServing = hasStarted(unit) && !unit.stopped && !unit.removing;
  const hasPorts = drivers.declarations(running.definition).ports.length > 0;
  return { deadline: clock.now() + rollout.drainTimeout, done: !(isServing && hasPorts) };
}

/** Ends the drain with this deadline. A later drain of the same unit is left alone. */
export function finishDrain(tx: Transaction, name: string, deadline: number): void {
  move(tx, name, ({ drain }) => (drain?.deadline === deadline ? { drain: { deadline, done: true } } : {}));
}

// Stop, start and restart

export function stopUnit(tx: Transaction, env: DecisionEnv, name: string): void {
  deregister(tx, name);
  move(tx, name, (unit) => ({ stopped: true, batchStep: undefined, drain: drainFor(tx, env, unit) }));
}

export function startUnit(tx: Transaction, name: string): void {
  move(tx, name, (unit) => {
    if (!unit.stopped) return {};
    const started = { ...unit, stopped: false, drain: undefined };
    // A unit that is still draining has not stopped, so it goes straight back into service.
    return { ...started, inService: lifecycleOf(unit) === 'draining-to-stop' && canServe(started) };
  });
}

/** The restart happens when the unit gets its place in a batch. */
export function requestRestart(tx: Transaction, name: string): void {
  move(tx, name, ({ restartsAsked }) => ({ restartsAsked: restartsAsked + 1 }));
}

export function cancelRestart(tx: Transaction, name: string): void {
  move(tx, name, ({ restart }) => ({ restartsAsked: restart }));
}

// Rollouts

export function drainForUpdate(tx: Transaction, env: DecisionEnv, name: string): void {
  deregister(tx, name);
  move(tx, name, (unit) => ({ batchStep: 'draining', drain: drainFor(tx, env, unit) }));
}

/** Releases the unit's pending restart and held spec. With a revision, it also moves the unit to that. */
export function beginUpdate(tx: Transaction, name: string, revision: number | undefined): void {
  move(tx, name, (unit) => ({
    batchStep: 'updating',
    restart: unit.restartsAsked,
    ...(revision !== undefined && { ...atRevision(unit, revision), newerThanStore: undefined }),
  }));
}

/** A unit that changes revision is watched, even one with no report yet, since its agent may have started it. */
function atRevision(unit: UnitRecord, revision: number): Partial<UnitRecord> {
  if (revision === unit.revision) return {};
  return { revision, watch: { starts: unit.report?.starts ?? 0 } };
}

export function finishUpdate(tx: Transaction, name: string): void {
  move(tx, name, (unit) => ({
    batchStep: undefined,
    drain: undefined,
    inService: canServe({ ...unit, drain: undefined }),
  }));
}

/**
 * Moves a unit with no place in a batch, which is safe only if the unit runs nothing or the transaction is a dry run.
 */
export function setRevision(tx: Transaction, name: string, revision: number): void {
  move(tx, name, (unit) => ({ ...atRevision(unit, revision), restart: unit.restartsAsked }));
}

/** Watches a service that has restarted or reloaded although its unit's revision has not changed. */
export function watchUnit(tx: Transaction, name: string, startsBefore: number): void {
  tx.patch('units', name, { watch: { starts: startsBefore } });
}

/** For a watched unit that has become ready: it must stay so until the deadline. With none, it need not. */
export function setWatchDeadline(tx: Transaction, name: string, deadline: number | undefined): void {
  move(tx, name, ({ watch }) => ({
    watch: watch && { ...watch, ...(deadline ? { deadline } : { result: 'not-needed' }) },
  }));
}

/** Ends the watch with this deadline. A later watch of the same unit is left alone. */
export function markStable(tx: Transaction, name: string, deadline: number): void {
  move(tx, name, ({ watch }) => (watch?.deadline === deadline ? { watch: { ...watch, result: 'stable' } } : {}));
}

/** Holds these applications' services until the unit reports that its migration of this revision has ended. */
export function holdForMigration(tx: Transaction, name: string, revision: number, applications: string[]): void {
  tx.patch('units', name, { migrationUses: { revision, applications } });
}

// Removal

interface Removal {
  deleteData?: boolean;
  /** With this, each unit is drained first. */
  drain?: DecisionEnv;
  /** How a refusal names what was asked. By default, "remove". */
  action?: string;
}

/** Marks units and their subordinates for removal. Nothing else does, so this is where protection is enforced. */
export function removeUnits(tx: Transaction, names: string[], { deleteData, drain, action = 'remove' }: Removal): void {
  const named = names.flatMap((name) => tx.get('units', name) ?? []);
  const units = [...new Set(named.flatMap((unit) => withSubordinates(tx, unit)))];
  const staying = units.filter(({ removing }) => !removing);
  if (!deleteData) refuseProtected(tx, staying, action);
  for (const { id } of units) {
    if (drain) deregister(tx, id);
    move(tx, id, (unit) => ({
      removing: true,
      inService: false,
      lastError: undefined,
      drain: drain && drainFor(tx, drain, unit),
    }));
  }
}

/** Deletes the record of a unit that its agent has removed, or that goes with its machine. */
export function deleteUnit(tx: Transaction, name: string): void {
  tx.delete('units', name);
}

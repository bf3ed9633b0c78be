// Takes an application's units through a change a batch at a time: drain, change, wait for ready, put back.

import { hasStarted, mayRestart, Renderer } from '../../drivers/native/control/render.ts';
import type { UnitState } from '../../model/api/status.ts';
import type { Application } from '../../model/blueprint/blueprint.ts';
import { DEFAULT_ROLLOUT } from '../../model/blueprint/policies.ts';
import { applicationOf } from '../../model/names.ts';
import type { ApplicationRecord, UnitRecord } from '../../store/records.ts';
import type { Transaction, View } from '../../store/state/transaction.ts';
import { beginDrain, isDraining } from '../agents/drain.ts';
import { isListable } from '../agents/reports.ts';
import type { Deployment } from '../deployment.ts';
import { applicationAt, machineOf, recordOf } from '../views/records.ts';
import { gateOf, hasMigration } from '../views/rollout.ts';
import type { UnitTrait } from '../views/summaries.ts';
import { isBehind, unitProgress } from '../views/unit/progress.ts';
import { trackMigration } from './migration.ts';

/** In slot order, without those on their way out. */
export function membersOf({ ledger }: Deployment, application: string): UnitRecord[] {
  return ledger
    .unitsOf(application)
    .filter(({ removing }) => !removing)
    .sort((a, b) => a.slot - b.slot);
}

const UNFINISHED: UnitTrait = (unit, { phase }, { ledger }) =>
  !unit.removing && (unit.turn || phase !== 'done' || !isAtRevision(ledger, unit));
const IN_TURN: UnitTrait = ({ removing, turn }) => !removing && turn;
const DOWN: UnitTrait = (unit, { state }) => !unit.removing && (unit.turn || !isUp(unit, state));
const FAILED_AT_REVISION: UnitTrait = (unit, { state }, { ledger }) =>
  state === 'failed' && !unit.ahead && isAtRevision(ledger, unit);
const CHANGING: UnitTrait = (unit, _, { ledger }) => !unit.removing && (unit.turn || isBehind(ledger, unit));
const BEHIND_UNSTARTED: UnitTrait = (unit, _, { ledger }) =>
  !unit.removing && !unit.turn && !hasStarted(unit) && !unit.ahead && isBehind(ledger, unit);
const WAITING_UP: UnitTrait = (unit, { state }, deployment) => awaitsTurn(deployment, unit) && isUp(unit, state);
const WAITING_DOWN: UnitTrait = (unit, { state }, deployment) => awaitsTurn(deployment, unit) && !isUp(unit, state);

function isAtRevision(view: View, { id, revision }: UnitRecord): boolean {
  return revision === view.get('applications', applicationOf(id))?.revision;
}

/** One whose next spec cannot be made shows as failed, but goes on serving with its last. */
function isUp({ listed, report }: UnitRecord, state: UnitState): boolean {
  if (state === 'waiting') return report?.state === 'waiting';
  return state === 'ready' || (state === 'failed' && listed && report?.state === 'ready');
}

function awaitsTurn({ ledger, wishes, connections }: Deployment, unit: UnitRecord): boolean {
  if (unit.removing || unit.turn || unit.stopped || !connections.has(unit.machine)) return false;
  return unit.ahead ?? (hasStarted(unit) && (isBehind(ledger, unit) || wishes.of(unit).held === true));
}

/** Whether every unit runs the application's revision, or is stopped and will. */
export function isRolledOut({ standing }: Deployment, { id }: ApplicationRecord): boolean {
  return standing.units.count(UNFINISHED, id) === 0;
}

/** Makes the next moves for one application. It reads what is on disk, and writes to `draft`. */
export function advanceTurns(deployment: Deployment, draft: Transaction, record: ApplicationRecord): void {
  const { ledger, standing } = deployment;
  const application = applicationAt(ledger, record.id, record.revision);
  const paused = recordOf(ledger)?.paused !== undefined;
  const isMigrating = trackMigration(ledger, draft, record);
  if (!paused && !isMigrating && record.cleared !== record.revision) passGates(deployment, draft, record, application);

  const mayMove = (unit: UnitRecord): boolean => !paused && !gateOf(record, application, unit.id);
  for (const unit of standing.units.inOrder(IN_TURN, record.id)) {
    if (unit.turn === 'changing') continueTurn(deployment, draft, record, unit, mayMove(unit));
    else if (!isDraining(unit)) change(draft, record, unit, mayMove(unit));
  }
  // With nothing running, there is nothing to roll. Its gate is looked at when it starts.
  for (const unit of standing.units.having(BEHIND_UNSTARTED, record.id))
    draft.patch('units', unit.id, { revision: record.revision, restart: unit.restartsAsked });
  grantTurns(deployment, draft, record, mayMove);
}

function passGates(
  deployment: Deployment,
  draft: Transaction,
  record: ApplicationRecord,
  application: Application,
): void {
  const { id, revision, migration } = record;
  const awaited = (application.rollout?.after ?? []).flatMap(
    (name) => deployment.ledger.get('applications', name) ?? [],
  );
  const begun = migration?.revision === revision;
  if (!begun && !awaited.every((other) => isRolledOut(deployment, other))) return;
  if (!hasMigration(application) || (begun && migration.done)) {
    draft.patch('applications', id, { cleared: revision });
    return;
  }
  // One that cannot be reached may be in the middle of it, so it keeps the job.
  const runner = begun ? deployment.ledger.get('units', migration.unit) : undefined;
  if (runner && !runner.removing && !runner.stopped) return;
  const able = membersOf(deployment, id).filter((unit) => !unit.stopped && !machineOf(deployment.ledger, unit).trouble);
  // The unit of an unfinished migration would otherwise start that revision's code without it.
  const unfinished = able.find((unit) => unit.id === migration?.unit && !migration.done);
  // One that is not ready would otherwise use up the batch while it waits.
  const chosen = unfinished ?? able.find((unit) => unitProgress(deployment, unit).state !== 'ready') ?? able[0];
  if (chosen) draft.patch('applications', id, { migration: { unit: chosen.id, revision, done: false } });
}

function change(draft: Transaction, { revision }: ApplicationRecord, unit: UnitRecord, mayMove: boolean): void {
  draft.patch('units', unit.id, {
    turn: 'changing',
    restart: unit.restartsAsked,
    ...(mayMove && { revision, ahead: undefined }),
  });
}

function continueTurn(
  deployment: Deployment,
  draft: Transaction,
  record: ApplicationRecord,
  unit: UnitRecord,
  mayMove: boolean,
): void {
  const { report } = unit;
  const isReady =
    (report?.state === 'ready' || report?.state === 'waiting') &&
    !report.busy &&
    report.digest === deployment.wishes.of(unit).orders?.digest;
  if (isReady || !report || report.stopped) {
    const back = { ...unit, turn: undefined, drain: undefined };
    draft.put('units', { ...back, listed: isListable(back) });
  } else if (unit.restart !== unit.restartsAsked || (mayMove && unit.revision !== record.revision)) {
    // A newer change takes over. If the last one left it serving, that ends before any restart.
    const drains = unit.restart !== unit.restartsAsked || foresee(deployment, record, unit).restarts;
    if (unit.listed && drains) beginTurn(deployment, draft, unit);
    else change(draft, record, unit, mayMove);
  }
}

/** What the application's revision would mean for this unit now. It is `early` while it lacks what others will bring. */
function foresee(
  deployment: Deployment,
  { id, revision }: ApplicationRecord,
  unit: UnitRecord,
): { restarts: boolean; early: boolean } {
  const { ledger, world } = deployment;
  const machine = machineOf(ledger, unit);
  if (!machine.instance) return { restarts: false, early: false };
  const renderer = new Renderer(ledger, world.vault);
  const next = renderer.render({ ...unit, revision }, machine, machine.instance);
  // Such as an export that the same deploy adds.
  const isComing = (name: string): boolean => name !== id && deployment.standing.units.count(CHANGING, name) > 0;
  const early = next.kind === 'waiting' || (next.kind === 'failed' && [...renderer.read].some(isComing));
  return { restarts: mayRestart(unit, next), early };
}

function beginTurn({ world }: Deployment, draft: Transaction, unit: UnitRecord): void {
  beginDrain(draft, unit, world.clock.now());
  draft.patch('units', unit.id, { turn: 'draining' });
}

function grantTurns(
  deployment: Deployment,
  draft: Transaction,
  record: ApplicationRecord,
  mayMove: (unit: UnitRecord) => boolean,
): void {
  const { ledger, wishes } = deployment;
  const { units } = deployment.standing;
  const isDue = (unit: UnitRecord): boolean =>
    unit.ahead ? (recordOf(ledger)?.revision ?? 0) > (unit.report?.revision ?? 0) : unit.revision !== record.revision;
  const { batch } = applicationAt(ledger, record.id, record.revision).rollout ?? DEFAULT_ROLLOUT;
  // A revision that has failed on one unit is given to no other.
  const halted = units.count(FAILED_AT_REVISION, record.id) > 0;
  let inTurn = units.count(IN_TURN, record.id);
  let down = units.count(DOWN, record.id);

  /** False if it needs room in the batch and there is none. Those in later slots then wait behind it. */
  const offerTurn = (unit: UnitRecord, up: boolean): boolean => {
    const next = isDue(unit) && mayMove(unit) && !(halted && up) ? foresee(deployment, record, unit) : undefined;
    // Moved too early, it would restart later as if for a list, without a drain.
    const moves = next !== undefined && !(up && next.early);
    const restarts = unit.restart !== unit.restartsAsked;
    const { held = false } = wishes.of(unit);
    if (!moves && !restarts && !held) return true;

    const drains = restarts || (moves && next.restarts);
    if (up && (drains || held) && down >= batch) return false;
    // A restart that a list causes does not drain, or one outage would run through every relation.
    if (up && drains) beginTurn(deployment, draft, unit);
    else change(draft, record, unit, moves);
    inTurn += 1;
    if (up) down += 1;
    return true;
  };
  for (const unit of units.inOrder(WAITING_DOWN, record.id)) offerTurn(unit, false);
  for (const unit of units.inOrder(WAITING_UP, record.id)) if (inTurn >= batch || !offerTurn(unit, true)) break;
}

// Takes an application's units through a change a batch at a time: drain, change, wait for ready, put back.
import type { Application } from '../../model/blueprint.ts';
import { DEFAULT_ROLLOUT } from '../../model/policies.ts';
import type { Draft } from '../../store/draft.ts';
import type { ApplicationRecord, UnitRecord } from '../../store/records.ts';
import type { Deployment } from '../deployment.ts';
import { applicationAt, machineOf, recordOf } from '../lookup.ts';
import { isListable } from '../news.ts';
import { isBehind, unitProgress } from '../progress.ts';
import { hasStarted, mayRestart, Renderer } from '../render.ts';
import { beginDrain, isDraining } from './drain.ts';
import { gateOf, hasMigration } from './gates.ts';

/** In slot order, without those on their way out. */
export function membersOf({ ledger }: Deployment, application: string): UnitRecord[] {
  return ledger
    .unitsOf(application)
    .filter(({ removing }) => !removing)
    .sort((a, b) => a.slot - b.slot);
}

/** Whether every unit runs the application's revision, or is stopped and will. */
export function isRolledOut(deployment: Deployment, { id, revision }: ApplicationRecord): boolean {
  return membersOf(deployment, id).every(
    (unit) => unit.revision === revision && !unit.turn && unitProgress(deployment, unit).phase === 'done',
  );
}

/** Makes the next moves for one application. It reads what is on disk, and writes to `draft`. */
export function advanceTurns(deployment: Deployment, draft: Draft, record: ApplicationRecord): void {
  const application = applicationAt(deployment.ledger, record.id, record.revision);
  const units = membersOf(deployment, record.id);
  const paused = recordOf(deployment.ledger)?.paused !== undefined;
  if (!paused && record.cleared !== record.revision) passGates(deployment, draft, record, application, units);

  const mayMove = (unit: UnitRecord): boolean => !paused && !gateOf(record, application, unit.id);
  for (const unit of units) {
    if (unit.turn === 'draining' && !isDraining(unit)) change(draft, record, unit, mayMove(unit));
    else if (unit.turn === 'changing') continueTurn(deployment, draft, record, unit, mayMove(unit));
    // With nothing running, there is nothing to roll. Its gate is looked at when it starts.
    else if (!unit.turn && !hasStarted(unit) && !unit.ahead && isBehind(deployment.ledger, unit)) {
      draft.patch('units', unit.id, { revision: record.revision, restart: unit.restartsAsked });
    }
  }
  grantTurns(deployment, draft, record, units, mayMove);
}

function passGates(
  deployment: Deployment,
  draft: Draft,
  record: ApplicationRecord,
  application: Application,
  units: UnitRecord[],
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
  const able = units.filter((unit) => !unit.stopped && !machineOf(deployment.ledger, unit).trouble);
  // One that cannot be reached may be in the middle of it, so it keeps the job.
  if (begun && units.some((unit) => unit.id === migration.unit && !unit.stopped)) return;
  // One that is not ready would otherwise use up the batch while it waits.
  const chosen = able.find((unit) => unitProgress(deployment, unit).state !== 'ready') ?? able[0];
  if (chosen) draft.patch('applications', id, { migration: { unit: chosen.id, revision, done: false } });
}

function change(draft: Draft, { revision }: ApplicationRecord, unit: UnitRecord, mayMove: boolean): void {
  draft.patch('units', unit.id, {
    turn: 'changing',
    restart: unit.restartsAsked,
    ...(mayMove && { revision, ahead: undefined }),
  });
}

function continueTurn(
  deployment: Deployment,
  draft: Draft,
  record: ApplicationRecord,
  unit: UnitRecord,
  mayMove: boolean,
): void {
  const { report } = unit;
  const isReady =
    report?.state === 'ready' && !report.busy && report.digest === deployment.wishes.of(unit).orders?.digest;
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
  const isComing = (name: string): boolean =>
    name !== id && membersOf(deployment, name).some((other) => other.turn || isBehind(ledger, other));
  const early = next.kind === 'waiting' || (next.kind === 'failed' && [...renderer.read].some(isComing));
  return { restarts: mayRestart(unit, next), early };
}

function beginTurn({ world }: Deployment, draft: Draft, unit: UnitRecord): void {
  beginDrain(draft, unit, world.clock.now());
  draft.patch('units', unit.id, { turn: 'draining' });
}

function grantTurns(
  deployment: Deployment,
  draft: Draft,
  record: ApplicationRecord,
  units: UnitRecord[],
  mayMove: (unit: UnitRecord) => boolean,
): void {
  const { ledger, wishes, connections } = deployment;
  const isDue = (unit: UnitRecord): boolean =>
    unit.ahead ? (recordOf(ledger)?.revision ?? 0) > (unit.report?.revision ?? 0) : unit.revision !== record.revision;
  const waiting = units.filter(
    (unit) =>
      !unit.turn &&
      !unit.stopped &&
      (hasStarted(unit) || unit.ahead) &&
      connections.has(unit.machine) &&
      (isBehind(ledger, unit) || unit.ahead || wishes.of(unit).held),
  );
  if (waiting.length === 0) return;

  const { batch } = applicationAt(ledger, record.id, record.revision).rollout ?? DEFAULT_ROLLOUT;
  const states = new Map(units.map((unit) => [unit, unitProgress(deployment, unit).state]));
  // A revision that has failed on one unit is given to no other.
  const halted = units.some(
    (unit) => unit.revision === record.revision && states.get(unit) === 'failed' && !unit.ahead,
  );
  // One whose next spec cannot be made shows as failed, but goes on serving with its last.
  const isUp = (unit: UnitRecord): boolean =>
    states.get(unit) === 'ready' || (states.get(unit) === 'failed' && unit.listed && unit.report?.state === 'ready');
  let inTurn = units.filter(({ turn }) => turn).length;
  let down = units.filter((unit) => unit.turn || !isUp(unit)).length;

  for (const unit of waiting.sort((a, b) => Number(isUp(a)) - Number(isUp(b)))) {
    const up = isUp(unit);
    if (up && inTurn >= batch) break;
    const next = isDue(unit) && mayMove(unit) && !(halted && up) ? foresee(deployment, record, unit) : undefined;
    // Moved too early, it would restart later as if for a list, without a drain.
    const moves = next !== undefined && !(up && next.early);
    const restarts = unit.restart !== unit.restartsAsked;
    const { held = false } = wishes.of(unit);
    if (!moves && !restarts && !held) continue;

    const drains = restarts || (moves && next.restarts);
    if (up && (drains || held) && down >= batch) continue;
    // A restart that a list causes does not drain, or one outage would run through every relation.
    if (up && drains) beginTurn(deployment, draft, unit);
    else change(draft, record, unit, moves);
    inTurn += 1;
    if (up) down += 1;
  }
}

// How far a unit is from what is wanted of it.
import type { UnitState } from '../../../model/api/status.ts';
import { applicationOf } from '../../../model/names.ts';
import { formatDuration } from '../../../model/util/duration.ts';
import type { UnitRecord } from '../../../store/records.ts';
import type { View } from '../../../store/state/transaction.ts';
import { machineProgress } from '../machine/progress.ts';
import { desiredRevision, hasAgent, hasError, pauseOf } from '../records.ts';
import { changedByRollout, rolloutOf, watchTimeOf } from '../rollout.ts';
import type { Progress, State } from '../state.ts';
import { type Desired, desiredOf, predecessorOf } from './assignment.ts';
import { interruptionHold } from './holds.ts';
import { awaitsRestart, isWatched, lifecycleOf } from './lifecycle.ts';

type UnitProgress = Progress<UnitState>;

/** Whether a new revision or a restart has yet to reach the unit. */
export function isBehind(view: View, unit: UnitRecord): boolean {
  const desired = desiredRevision(view, applicationOf(unit.id));
  return awaitsRestart(unit) || (desired !== undefined && desired !== unit.revision);
}

export function unitProgress(state: State, unit: UnitRecord): UnitProgress {
  const { machine } = unit;
  const lifecycle = lifecycleOf(unit);
  const unreachable = hasError(state, machine) ? machineProgress(state, machine) : undefined;
  const loss = `machine ${machine} is lost: ${unreachable?.message}`;

  if (lifecycle === 'removing' || lifecycle === 'draining-to-remove') {
    const failure = unreachable?.phase === 'failed' && hasAgent(state, machine) ? loss : unit.lastError;
    if (failure) return { state: 'removing', phase: 'failed', message: failure };
    if (lifecycle === 'draining-to-remove') return { state: 'removing', phase: 'busy', message: 'draining' };
    const hold = interruptionHold(state, unit);
    const steps = unit.report?.removing ? unit.report.steps : undefined;
    return { state: 'removing', phase: hold ? 'blocked' : 'busy', message: hold ?? '', steps };
  }
  if (unreachable?.state === 'lost') return { state: 'lost', phase: unreachable.phase, message: loss };
  if (unit.lastError) return { state: 'failed', phase: 'failed', message: unit.lastError };

  const desired = desiredOf(state, unit.id);
  if (desired.obstacle?.kind === 'failed' && (lifecycle === 'steady' || lifecycle === 'updating'))
    return { state: 'failed', phase: 'failed', message: desired.obstacle.message };
  if (!unit.report) return beforeFirstReport(state, unit, desired);
  if (lifecycle === 'draining-to-stop' || lifecycle === 'draining-to-update')
    return { state: 'stopping', phase: 'busy', message: 'draining' };
  return asReported(state, unit, unit.report, desired);
}

function beforeFirstReport(state: State, unit: UnitRecord, { assignment, obstacle }: Desired): UnitProgress {
  if (unit.stopped && !assignment) return { state: 'stopped', phase: 'done', message: '' };
  if (!hasAgent(state, unit.machine))
    return { state: 'pending', phase: 'blocked', message: `waiting for machine ${unit.machine}` };
  if (unit.portsTentative) return { state: 'pending', phase: 'busy', message: '' };
  if (obstacle) return { state: 'waiting', phase: 'blocked', message: obstacle.message };
  const predecessor = predecessorOf(state, unit);
  if (predecessor) return { state: 'pending', phase: 'blocked', message: `waiting for ${predecessor.id} to go` };
  return { state: 'pending', phase: 'busy', message: '' };
}

function asReported(
  view: State,
  unit: UnitRecord,
  report: NonNullable<UnitRecord['report']>,
  { assignment, obstacle, isHeld, hold }: Desired,
): UnitProgress {
  const { state, message, output, steps } = report;
  if (unit.newerThanStore) return { state, phase: 'blocked', message: obstacle?.message ?? '' };
  if (hold) return { state, phase: 'blocked', message: hold };
  if (isHeld) return { ...awaitingBatch(view, unit, state), phase: report.busy ? 'busy' : 'blocked' };

  // A unit that reports `waiting` has done all that it was told, so it counts as up.
  const isUp = state === 'ready' || state === 'waiting';
  // The message of a unit that is up still holds while its new assignment is on its way.
  if (report.digest !== assignment?.digest)
    return { state: state === 'failed' ? 'pending' : state, phase: 'busy', message: isUp ? message : '' };
  if (report.busy || awaitsMachine(view, unit)) return { state, phase: 'busy', message, steps };
  if (obstacle && !unit.stopped)
    return { state: report.stopped ? 'waiting' : state, phase: 'blocked', message: obstacle.message };
  if (isUp && isBehind(view, unit)) {
    // A rollout that has paused itself has no operation, and no other operation should wait for it.
    const isLeftAlone = !awaitsRestart(unit) && rolloutOf(view)?.message !== undefined;
    return isLeftAlone ? { state, phase: 'done', message } : awaitingBatch(view, unit, state);
  }
  if (isUp && isWatched(unit) && unit.watch?.deadline !== undefined && changedByRollout(view).length > 0) {
    const stableFor = formatDuration(watchTimeOf(view, applicationOf(unit.id)));
    return { state, phase: 'busy', message: `checking that it stays ready for ${stableFor}`, steps };
  }

  if (state === 'failed') return { state, phase: 'failed', message, output, steps };
  return { state, phase: isUp || state === 'stopped' ? 'done' : 'busy', message, output, steps };
}

function awaitingBatch(view: State, unit: UnitRecord, state: UnitState): UnitProgress {
  const hold = interruptionHold(view, unit);
  if (hold) return { state, phase: 'blocked', message: hold };
  if (pauseOf(view)?.by === 'person' && !awaitsRestart(unit) && isBehind(view, unit))
    return { state, phase: 'blocked', message: 'waiting for "billet resume"' };
  return { state, phase: 'blocked', message: 'waiting for its batch', awaitsBatch: true };
}

/** A unit waits for its machine's connection and firewall, but not for the retry of one that has failed. */
function awaitsMachine(state: State, unit: UnitRecord): boolean {
  const machine = machineProgress(state, unit.machine);
  return machine?.phase === 'busy' && !machine.message;
}

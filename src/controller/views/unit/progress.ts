// How far a machine or a unit is from what is wanted of it. Status and operations both read this.

import type { Task } from '../../../model/api/operation.ts';
import type { MachineState, UnitState } from '../../../model/api/status.ts';
import { applicationOf } from '../../../model/names.ts';
import type { MachineRecord, UnitRecord } from '../../../store/records.ts';
import type { View } from '../../../store/state/transaction.ts';
import { isDraining } from '../../agents/drain.ts';
import type { Deployment } from '../../deployment.ts';
import { isFirewallBehind } from '../../provisioning/firewall.ts';
import { hostRecord, machineOf, predecessorOf } from '../records.ts';

/** `blocked` cannot move until something else does. */
type Phase = 'busy' | 'blocked' | 'done' | 'failed';

export interface Progress<State> {
  state: State;
  phase: Phase;
  message: string;
  awaitsTurn?: boolean;
  output?: string[];
  steps?: Task[];
}

/** Only a try that an operation has waited for counts against it: the cause may have been mended before. */
function isDue({ ledger }: Deployment, tried = 0): boolean {
  return ledger.all('operations').some(({ scope, startedAt }) => scope && startedAt > tried);
}

export function machineProgress(deployment: Deployment, machine: MachineRecord): Progress<MachineState> {
  const { trouble, releasing, instance, agent } = machine;
  if (trouble?.passing)
    return {
      state: releasing ? 'releasing' : instance ? 'starting' : 'provisioning',
      phase: 'busy',
      message: trouble.message,
    };
  if (trouble) {
    const state = releasing ? 'releasing' : agent ? 'lost' : 'failed';
    // A container that has not been made is not tried again while its host is down.
    const awaitsHost = !instance && !releasing && hostRecord(deployment.ledger, machine)?.trouble !== undefined;
    const isRetried = !trouble.refused && !awaitsHost && isDue(deployment, trouble.tried);
    const isBusy = deployment.isUnheard(machine.id) || isRetried;
    return { state, phase: isBusy && (releasing || !machine.gone) ? 'busy' : 'failed', message: trouble.message };
  }
  // Its units and containers go first, and they are the ones that can be busy or fail.
  if (releasing)
    return { state: 'releasing', phase: deployment.isOccupied(machine.id) ? 'blocked' : 'busy', message: '' };
  if (agent && isFirewallBehind(deployment.ledger, machine)) {
    const failure = machine.attempt?.firewall?.failure;
    const isBusy = !failure || failure.passing || isDue(deployment, failure.tried);
    return { state: 'running', phase: isBusy ? 'busy' : 'failed', message: failure?.message ?? '' };
  }
  if (agent) return { state: 'running', phase: deployment.connections.has(machine.id) ? 'done' : 'busy', message: '' };
  if (instance) return { state: 'starting', phase: 'busy', message: '' };
  const host = hostRecord(deployment.ledger, machine);
  if (host?.trouble && !host.trouble.passing)
    return { state: 'provisioning', phase: 'blocked', message: `waiting for machine ${host.id}` };
  return { state: 'provisioning', phase: 'busy', message: '' };
}

const AWAITING_TURN = { message: 'waiting for its turn', awaitsTurn: true };

/** Whether a new revision or a restart is still to reach it. */
export function isBehind(view: View, { id, revision, restart, restartsAsked }: UnitRecord): boolean {
  return restart !== restartsAsked || revision !== (view.get('applications', applicationOf(id))?.revision ?? revision);
}

/** A unit waits for its machine's connection and firewall, but not for a failure of theirs to pass. */
function holdsUp({ phase, message }: Progress<MachineState>): boolean {
  return phase === 'busy' && !message;
}

export function unitProgress(deployment: Deployment, unit: UnitRecord): Progress<UnitState> {
  const machine = machineOf(deployment.ledger, unit);
  const troubled = machine.trouble && machineProgress(deployment, machine);
  const loss = `machine ${machine.id} is lost: ${troubled?.message}`;

  if (unit.removing) {
    const message = troubled?.phase === 'failed' && machine.agent ? loss : unit.trouble;
    return {
      state: 'removing',
      phase: message ? 'failed' : 'busy',
      message: message ?? (isDraining(unit) ? 'draining' : ''),
    };
  }
  if (troubled?.state === 'lost') return { state: 'lost', phase: troubled.phase, message: loss };
  if (unit.trouble) return { state: 'failed', phase: 'failed', message: unit.trouble };

  const { report } = unit;
  const { orders, obstacle, held } = deployment.wishes.of(unit);
  if (obstacle?.kind === 'failed' && !unit.stopped && unit.turn !== 'draining')
    return { state: 'failed', phase: 'failed', message: obstacle.message };
  if (!report) {
    if (unit.stopped && !orders) return { state: 'stopped', phase: 'done', message: '' };
    if (unit.portsTentative && machine.agent) return { state: 'pending', phase: 'busy', message: '' };
    if (obstacle) return { state: 'waiting', phase: 'blocked', message: obstacle.message };
    if (!machine.agent) return { state: 'pending', phase: 'blocked', message: `waiting for machine ${machine.id}` };
    const predecessor = predecessorOf(deployment.ledger, unit);
    if (predecessor) return { state: 'pending', phase: 'blocked', message: `waiting for ${predecessor.id} to go` };
    return { state: 'pending', phase: 'busy', message: '' };
  }

  const { state, message, output, steps } = report;
  if (isDraining(unit) || unit.turn === 'draining') return { state: 'stopping', phase: 'busy', message: 'draining' };
  if (unit.ahead) return { state, phase: 'blocked', message: obstacle?.message ?? '' };
  if (held) return { state, phase: report.busy ? 'busy' : 'blocked', ...AWAITING_TURN };
  // Only a charm reports that it is waiting, and it has done its part by then.
  const isUp = state === 'ready' || state === 'waiting';
  // What a unit that is up last said still holds while its new orders are on their way.
  if (report.digest !== orders?.digest)
    return { state: state === 'failed' ? 'pending' : state, phase: 'busy', message: isUp ? message : '' };
  if (report.busy || holdsUp(machineProgress(deployment, machine))) return { state, phase: 'busy', message, steps };
  if (obstacle && !unit.stopped)
    return { state: report.stopped ? 'waiting' : state, phase: 'blocked', message: obstacle.message };
  if (isUp && isBehind(deployment.ledger, unit)) return { state, phase: 'blocked', ...AWAITING_TURN };
  const phase = state === 'failed' ? 'failed' : isUp || state === 'stopped' ? 'done' : 'busy';
  return { state, phase, message, output, steps };
}

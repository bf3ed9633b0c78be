// How far a machine is from what is wanted of it.
import type { MachineState } from '../../../model/api/status.ts';
import type { MachineRecord } from '../../../store/records.ts';
import { memoized } from '../../../store/state/tracking.ts';
import { hostRecord, isOccupied } from '../records.ts';
import type { Progress, State } from '../state.ts';
import { isFirewallOutdated } from './firewall.ts';

type MachineProgress = Progress<MachineState>;

/** None for a machine that is not on record. */
export const machineProgress = memoized((state: State, id: string): MachineProgress | undefined => {
  const machine = state.get('machines', id);
  if (!machine) return undefined;
  if (machine.lastError) return afterError(state, machine, machine.lastError);
  // A machine's units and containers are removed before it, and they are what can be busy or fail meanwhile.
  if (machine.releasing) return { state: 'releasing', phase: isOccupied(state, id) ? 'blocked' : 'busy', message: '' };
  if (machine.agent) return whileRunning(state, machine);
  if (machine.instance) return { state: 'starting', phase: 'busy', message: '' };
  const host = hostRecord(state, machine);
  if (host?.lastError && !host.lastError.transient)
    return { state: 'provisioning', phase: 'blocked', message: `waiting for machine ${host.id}` };
  return { state: 'provisioning', phase: 'busy', message: '' };
});

function afterError(
  state: State,
  machine: MachineRecord,
  error: NonNullable<MachineRecord['lastError']>,
): MachineProgress {
  const { id, releasing, instance, agent, terminated } = machine;
  const { message } = error;
  if (error.transient) {
    if (releasing) return { state: 'releasing', phase: 'busy', message };
    return { state: instance ? 'starting' : 'provisioning', phase: 'busy', message };
  }
  // A container that has not been created is not tried again while its host is down.
  const awaitsHost = !instance && !releasing && hostRecord(state, machine)?.lastError !== undefined;
  const isRetried = !error.refused && !awaitsHost && isRetryDue(state, error.tried);
  const isBusy = state.agents.isUncontacted(id) || isRetried;
  if (releasing) return { state: 'releasing', phase: isBusy ? 'busy' : 'failed', message };
  return { state: agent ? 'lost' : 'failed', phase: isBusy && !terminated ? 'busy' : 'failed', message };
}

function whileRunning(state: State, machine: MachineRecord): MachineProgress {
  if (!isFirewallOutdated(state, machine))
    return { state: 'running', phase: state.agents.isConnected(machine.id) ? 'done' : 'busy', message: '' };
  const failure = machine.createRequest?.firewall?.failure;
  const isBusy = !failure || failure.transient || isRetryDue(state, failure.tried);
  return { state: 'running', phase: isBusy ? 'busy' : 'failed', message: failure?.message ?? '' };
}

/** A failure counts against an operation only if the attempt began after it, since the cause may have been fixed. */
function isRetryDue(state: State, attemptedAt = 0): boolean {
  return state.all('operations').some(({ scope, startedAt }) => scope && startedAt > attemptedAt);
}

// Translates a charm's status and ports into a unit's report.

import type { Failure } from '../../../agent/progress/steps.ts';
import type { Condition } from '../../../agent/unit.ts';
import type { Ports } from '../../../model/blueprint/workload.ts';
import type { CharmState, Shown } from './state.ts';

export function conditionOf(
  { state, shown }: { state: CharmState; shown: Shown },
  { stopped, busy, step = '', failure }: { stopped: boolean; busy: boolean; step?: string; failure?: Failure },
): Condition {
  if (failure && !busy)
    return { state: 'failed', message: `${failure.step}: ${failure.message}`, output: failure.output };
  if (stopped) return { state: busy ? 'stopping' : 'stopped', message: '', output: [] };
  // A leader may have set only its application's status.
  const { status, message } = (shown.status.status === 'unknown' && state.application?.holdings.status) || shown.status;
  const isWorking = status === 'maintenance' && busy;
  if (!state.seen.started || isWorking)
    return {
      state: state.seen.statusAt ? 'starting' : 'installing',
      message: (isWorking && message) || step,
      output: [],
    };
  if (status === 'active' || status === 'unknown') return { state: 'ready', message, output: [] };
  return { state: 'waiting', message: message || status, output: [] };
}

/** The opened ports. A range keeps its full name, and takes the number of its first port. */
export function portsOf({ ports }: CharmState): Ports {
  return Object.keys(ports)
    .filter((name) => name !== 'icmp')
    .map((name) => ({ name, port: Number.parseInt(name, 10) }))
    .sort((a, b) => a.port - b.port);
}

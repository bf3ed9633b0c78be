// A charm's status, in billet's words.

import type { Failure } from '../../../agent/progress/steps.ts';
import type { Ports } from '../../../model/blueprint/workload.ts';
import type { UnitReport } from '../../../model/unit.ts';
import type { Books, CharmState } from './state.ts';

type Condition = Pick<UnitReport, 'state' | 'message' | 'output'>;

export function conditionOf(
  { books, shown }: CharmState,
  { stopped, busy, step = '', failure }: { stopped: boolean; busy: boolean; step?: string; failure?: Failure },
): Condition {
  if (failure && !busy)
    return { state: 'failed', message: `${failure.step}: ${failure.message}`, output: failure.output };
  if (stopped) return { state: busy ? 'stopping' : 'stopped', message: '', output: [] };
  // A leader may speak only for its application.
  const { status, message } = (shown.status.status === 'unknown' && books.application?.holdings.status) || shown.status;
  const isWorking = status === 'maintenance' && busy;
  if (!books.seen.started || isWorking)
    return {
      state: books.seen.statusAt ? 'starting' : 'installing',
      message: (isWorking && message) || step,
      output: [],
    };
  if (status === 'active' || status === 'unknown') return { state: 'ready', message, output: [] };
  return { state: 'waiting', message: message || status, output: [] };
}

/** A range is named in full, and numbered by its first port. */
export function portsOf({ ports }: Books): Ports {
  return Object.keys(ports)
    .filter((name) => name !== 'icmp')
    .map((name) => ({ name, port: Number.parseInt(name, 10) }))
    .sort((a, b) => a.port - b.port);
}

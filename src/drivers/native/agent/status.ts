// Works out what `billet status` shows for a native unit.
import type { Condition } from '../../../agent/unit.ts';
import type { Assignment } from '../../../model/unit.ts';
import type { ServiceStatus } from '../../../supervise/service/status-reporter.ts';
import type { NativeProgress } from './store.ts';

export const START_STEP = 'start service';
export const RESTART_STEP = 'restart service';

export function isStartStep(step: string | undefined): boolean {
  return step === START_STEP || step === RESTART_STEP;
}

interface UnitFacts {
  assignment: Assignment | undefined;
  progress: Pick<NativeProgress, 'failure' | 'established' | 'warning'>;
  service: ServiceStatus;
  /** The unit is still working on its assignment. */
  busy: boolean;
  /** The name of the step under way. */
  step?: string;
  /** The message for a protected directory that has vanished or been emptied. */
  loss?: string;
  /** Why the service is down and is not being started. */
  hold?: string;
  /** The message for scheduled actions that failed. */
  jobWarning?: string;
}

export function conditionOf({
  assignment,
  progress,
  service,
  busy,
  step = '',
  loss,
  hold,
  jobWarning,
}: UnitFacts): Condition {
  const { failure, established, warning } = progress;
  if (!assignment || assignment.stopped) return { state: busy ? 'stopping' : 'stopped', message: '', output: [] };
  if (loss) return { state: 'failed', message: loss, output: [] };
  if (failure && !busy)
    return { state: 'failed', message: joined(`${failure.step}: ${failure.message}`, hold), output: failure.output };

  const hasService = assignment.spec?.workload?.service !== undefined;
  const isUp = established && !failure && (!hasService || service.state === 'ready');
  if (busy && !isUp) {
    const isStarting = step ? isStartStep(step) : service.state !== 'stopped';
    if (isStarting) return { state: 'starting', message: service.message, output: [] };
    return { state: 'installing', message: joined(step, hold), output: [] };
  }

  const message = busy ? step : joined(service.message, warning, jobWarning);
  if (!hasService) return { state: 'ready', message, output: [] };
  // The assignment wants the service running, so a stopped one is in the middle of a restart.
  return { state: service.state === 'stopped' ? 'starting' : service.state, message, output: service.output };
}

function joined(...messages: (string | undefined)[]): string {
  return messages.filter(Boolean).join('; ');
}

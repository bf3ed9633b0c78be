import type { ServiceSettings } from '../../model/blueprint/workload.ts';

const FIRST_BACK_OFF_MS = 500;
const MAX_BACK_OFF_MS = 30_000;

interface RestartDecision {
  /** The times of the failures that still count, including this one. */
  failures: number[];
  /** How long to wait before the next start. */
  delay: number;
  /** The service has failed more than `restart.max` times within the window. */
  pastLimit: boolean;
}

/** Decides when to restart after a failure at `now`, given the times of the earlier failures. */
export function decideRestart(
  { max, window }: ServiceSettings['restart'],
  earlier: number[],
  now: number,
): RestartDecision {
  const recent = earlier.filter((time) => time <= now && now - time < window);
  const pastLimit = recent.length >= max;
  const backOff = recent.length === 0 ? 0 : Math.min(FIRST_BACK_OFF_MS * 2 ** (recent.length - 1), MAX_BACK_OFF_MS);
  return { failures: [...recent, now].slice(-max - 1), delay: pastLimit ? MAX_BACK_OFF_MS : backOff, pastLimit };
}

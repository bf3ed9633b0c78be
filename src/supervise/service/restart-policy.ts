import type { ServiceSettings } from '../../model/blueprint/workload.ts';

const FIRST_BACK_OFF = 500;
const LONGEST_BACK_OFF = 30_000;

interface Verdict {
  /** The times of the failures that still count. */
  failures: number[];
  delay: number;
  pastLimit: boolean;
}

/** What follows a failure at `now`, given the times of the earlier ones. */
export function judgeFailure({ max, window }: ServiceSettings['restart'], earlier: number[], now: number): Verdict {
  const recent = earlier.filter((time) => time <= now && now - time < window);
  const pastLimit = recent.length >= max;
  const backOff = recent.length === 0 ? 0 : Math.min(FIRST_BACK_OFF * 2 ** (recent.length - 1), LONGEST_BACK_OFF);
  return { failures: [...recent, now].slice(-max - 1), delay: pastLimit ? LONGEST_BACK_OFF : backOff, pastLimit };
}

import { setTimeout as sleep } from 'node:timers/promises';
import { BilletError } from '../../../model/errors.ts';

/** For one request and its answer. */
export const CALL_TIMEOUT = 30_000;
/** For how long a cloud may deny knowing something that it has just made. */
export const LONGEST_LAG = 300_000;

const FIRST_PAUSE = 200;
const LONGEST_PAUSE = 5000;
const TRIES = 7;
const LONGEST_WAIT = 300_000;

/** Random within its upper half, so that machines that were throttled together do not return together. */
export function backOff(round: number, signal: AbortSignal): Promise<void> {
  const pause = Math.min(FIRST_PAUSE * 2 ** round, LONGEST_PAUSE);
  return sleep((pause * (1 + Math.random())) / 2, undefined, { signal });
}

/** Tries again, a few times, after the errors that `isPassing` picks. */
export async function retrying<T>(
  call: () => Promise<T>,
  isPassing: (error: unknown) => boolean,
  signal: AbortSignal,
): Promise<T> {
  for (let round = 0; ; round++) {
    try {
      return await call();
    } catch (error) {
      if (round + 1 === TRIES || !isPassing(error)) throw error;
    }
    await backOff(round, signal);
  }
}

/** Polls until `holds` does. After some minutes it throws `complaint`, so that the wait shows in status. */
export async function until(holds: () => Promise<boolean>, complaint: string, signal: AbortSignal): Promise<void> {
  const deadline = Date.now() + LONGEST_WAIT;
  for (let round = 0; !(await holds()); round++) {
    if (Date.now() > deadline) throw new BilletError('unavailable', complaint);
    await backOff(round, signal);
  }
}

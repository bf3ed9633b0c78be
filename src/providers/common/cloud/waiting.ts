// How long billet waits for a cloud, and how often it asks again.
import { BilletError } from '../../../model/errors.ts';
import { type BackOff, poll } from '../../../system/retry.ts';

/** The limit on one request and its response. */
export const CALL_TIMEOUT_MS = 30_000;
/** How long a cloud may deny knowing something that it has just created. */
export const MAX_LAG_MS = 300_000;

/** The delays between polls, and between the attempts of one call. */
export const POLLING: BackOff = { firstDelayMs: 200, maxDelayMs: 5000 };
/** For a call that was throttled, or failed in a way that may pass. After these attempts, the controller backs off. */
export const CALL_RETRIES: BackOff = { ...POLLING, attempts: 7 };

const WAIT_TIMEOUT_MS = 300_000;

/** Polls until `holds` is true. After five minutes it throws `message`, so that the wait shows in `billet status`. */
export async function waitUntil(holds: () => Promise<boolean>, message: string, signal: AbortSignal): Promise<void> {
  const held = await poll(holds, { ...POLLING, timeoutMs: WAIT_TIMEOUT_MS, signal });
  if (!held) throw new BilletError('unavailable', message);
}

// billet's retries, with exponential back-off on the real clock. The controller's work queue schedules its own.
import pRetry from 'p-retry';

export interface BackOff {
  /** The first delay is random between half of this and all of it, so that callers that failed together spread out. */
  firstDelayMs: number;
  /** Each delay is about twice the one before, up to this limit. */
  maxDelayMs: number;
  /** The most attempts to make, including the first. Default: no limit. */
  attempts?: number;
  /** No delay extends past this long after the start. An attempt in flight is not interrupted. Default: no limit. */
  timeoutMs?: number;
  /** An abort rejects with the signal's reason, even if the attempt in flight goes on to succeed. */
  signal?: AbortSignal;
}

export interface RetryOptions extends BackOff {
  /** Whether to try again after this error. A `TypeError` is a bug, and is never retried. */
  shouldRetry(error: unknown): boolean;
}

/** Calls `attempt` until it succeeds. Throws its last error if that must not be retried, or a limit is reached. */
export function retry<T>(attempt: () => T | Promise<T>, options: RetryOptions): Promise<T> {
  const { firstDelayMs, maxDelayMs, attempts = Infinity, timeoutMs, signal, shouldRetry } = options;
  return pRetry(() => attempt(), {
    retries: attempts - 1,
    minTimeout: firstDelayMs / 2,
    maxTimeout: maxDelayMs,
    maxRetryTime: timeoutMs,
    randomize: true,
    signal,
    shouldRetry: ({ error }) => shouldRetry(error),
  });
}

/**
 * Calls `check` until it returns a truthy value, and returns that value; or `undefined`, if a limit is reached first.
 * An error from `check` ends the polling.
 */
export async function poll<T>(check: () => Promise<T | false | undefined>, backOff: BackOff): Promise<T | undefined> {
  const notYet = new Error('the condition does not hold yet');
  const attempt = async (): Promise<T> => {
    const value = await check();
    if (!value) throw notYet;
    return value;
  };
  try {
    return await retry(attempt, { ...backOff, shouldRetry: (error) => error === notYet });
  } catch (error) {
    if (error === notYet) return undefined;
    throw error;
  }
}

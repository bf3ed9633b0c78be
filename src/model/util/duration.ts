import { own } from '../value.ts';

const MILLISECONDS = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
const DURATION = /^(\d+(\.\d+)?|(\d+(\.\d+)? ?(ms|s|m|h|d) ?)+)$/;
/** A timer can wait 2^31 ms, a little over this. */
export const MAX_DAYS = 24;

/** Parses a duration such as `1m30s` to milliseconds. A bare number is seconds. */
export function readDuration(written: string, maxDays = MAX_DAYS): number | undefined {
  if (!DURATION.test(written)) return undefined;
  let total = 0;
  for (const [, amount, unit = 's'] of written.matchAll(/([\d.]+) ?([a-z]+)?/g)) {
    total += Number(amount) * (own(MILLISECONDS, unit) ?? 0);
  }
  return total <= maxDays * MILLISECONDS.d ? Math.round(total) : undefined;
}

/** Writes milliseconds as `readDuration` reads them: `250ms`, `1.5s`, `2m`. */
export function formatDuration(ms: number): string {
  if (ms < 1000) return `${ms}ms`;
  return ms % 60_000 === 0 ? `${ms / 60_000}m` : `${ms / 1000}s`;
}

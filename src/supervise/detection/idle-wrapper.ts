// Tells a start script that has launched a daemon and now only sleeps from a script that pauses between jobs.

import { linkOf } from '../processes/proc-files.ts';
import { argumentsOf } from '../processes/process-info.ts';
import type { ProcessEntry } from '../processes/process-table.ts';

const HOUR = 3600;
const YEAR = 365 * 24 * HOUR;
const SECONDS_IN: Record<string, number> = { m: 60, h: HOUR, d: 24 * HOUR };

/** How many seconds a `sleep` or a `tail` of /dev/null lasts. 0 for any other process. */
function lengthOfPause(process: ProcessEntry): number {
  if (process.name === 'tail') return argumentsOf(process).includes('/dev/null') ? Infinity : 0;
  if (process.name !== 'sleep') return 0;
  const seconds = (time: string): number =>
    /^inf/i.test(time) ? Infinity : (Number.parseFloat(time) || 0) * (SECONDS_IN[time.slice(-1)] ?? 1);
  return argumentsOf(process)
    .slice(1)
    .reduce((sum, time) => sum + seconds(time), 0);
}

/**
 * Whether the process is a `tail -f` that only shows a log. A tail that feeds a pipe may be the service's source of
 * work.
 */
function showsLog(process: ProcessEntry): boolean {
  if (process.name !== 'tail' || linkOf(process.pid, 'fd/1').startsWith('pipe:')) return false;
  return argumentsOf(process).some((word) => /^-\w*[fF]|^--follow/.test(word));
}

/**
 * Whether a script among the members will do no more work. `workedUntil` is when the script's program was last seen: a
 * long sleep that began after that is the wait for the next job.
 */
export function idlesForever(members: ProcessEntry[], workedUntil = Infinity): boolean {
  const lasts = (member: ProcessEntry): boolean =>
    lengthOfPause(member) >= (member.seenAt <= workedUntil ? HOUR : YEAR);
  return members.some(lasts) || (members.some(showsLog) && !members.some(({ name }) => name === 'sleep'));
}

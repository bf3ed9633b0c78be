// Many start scripts launch a daemon and then only keep from returning. Others pause between jobs, and must be told apart.

import { linkOf } from '../processes/proc-files.ts';
import { argumentsOf } from '../processes/process-info.ts';
import type { Sighting } from '../processes/process-table.ts';

const HOUR = 3600;
const YEAR = 365 * 24 * HOUR;
const SECONDS_IN: Record<string, number> = { m: 60, h: HOUR, d: 24 * HOUR };

/** In seconds; 0 for a process that is no pause. */
function lengthOfPause(process: Sighting): number {
  if (process.name === 'tail') return argumentsOf(process).includes('/dev/null') ? Infinity : 0;
  if (process.name !== 'sleep') return 0;
  const seconds = (time: string): number =>
    /^inf/i.test(time) ? Infinity : (Number.parseFloat(time) || 0) * (SECONDS_IN[time.slice(-1)] ?? 1);
  return argumentsOf(process)
    .slice(1)
    .reduce((sum, time) => sum + seconds(time), 0);
}

/** A tail that feeds a pipeline may be the service's own source of work. */
function showsLog(process: Sighting): boolean {
  if (process.name !== 'tail' || linkOf(process.pid, 'fd/1').startsWith('pipe:')) return false;
  return argumentsOf(process).some((word) => /^-\w*[fF]|^--follow/.test(word));
}

/**
 * Whether a script among the members will do no more work. `workedUntil` is when its program was last seen: a long
 * pause that began later is the wait for the next job.
 */
export function idlesForGood(members: Sighting[], workedUntil = Infinity): boolean {
  const lasts = (member: Sighting): boolean => lengthOfPause(member) >= (member.seenAt <= workedUntil ? HOUR : YEAR);
  return members.some(lasts) || (members.some(showsLog) && !members.some(({ name }) => name === 'sleep'));
}

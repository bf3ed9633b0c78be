import type { VNode } from 'preact';
import { number } from '../wording.ts';
import { type AnyState, type Tone, toneOf } from './state.tsx';

/** How many units or machines are in each state, the best state first. */
type Tally = [AnyState, number][];

const ORDER: Tone[] = ['good', 'busy', 'idle', 'warn', 'bad'];
/** Up to this many units, each has a segment of its own. */
const MAX_SEGMENTS = 24;

export function tally(all: ReadonlyMap<string, { state: AnyState }>, ids: Iterable<string> = all.keys()): Tally {
  const counts = new Map<AnyState, number>();
  for (const id of ids) {
    const state = all.get(id)?.state;
    if (state) counts.set(state, (counts.get(state) ?? 0) + 1);
  }
  const rank = (state: AnyState): number => ORDER.indexOf(toneOf(state));
  return [...counts].sort(([a], [b]) => rank(a) - rank(b) || (a < b ? -1 : 1));
}

export function describeTally(counts: Tally): string {
  return counts.map(([state, count]) => `${number(count)} ${state}`).join(', ');
}

/** As in "2 of 3 ready". */
export function describeReadiness(counts: Tally): string {
  const total = counts.reduce((sum, [, count]) => sum + count, 0);
  const ready = counts.find(([state]) => state === 'ready')?.[1] ?? 0;
  return total === 0 ? 'no units' : `${number(ready)} of ${number(total)} ready`;
}

export function HealthBar({ counts }: { counts: Tally }): VNode {
  const few = counts.reduce((sum, [, count]) => sum + count, 0) <= MAX_SEGMENTS;
  const segments = few ? counts.flatMap(([state, count]): Tally => Array(count).fill([state, 1])) : counts;
  const label = describeTally(counts) || 'none';
  return (
    <span class="health" role="img" aria-label={label} title={label}>
      {segments.map(([state, count], index) => (
        <span key={index} class={toneOf(state)} style={{ flexGrow: count }} />
      ))}
    </span>
  );
}

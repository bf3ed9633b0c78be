import { signal } from '@preact/signals';
import type { VNode } from 'preact';
import { isDown } from '../data/feed.ts';
import { ago, duration } from '../wording.ts';

/** The current time. It stands still while the connection is down, since nobody knows whether things still run. */
export const now = signal(Date.now());
setInterval(() => {
  if (!isDown.peek()) now.value = Date.now();
}, 1000);

export function Ago({ time }: { time: number }): VNode {
  const date = new Date(time);
  return (
    <time dateTime={date.toISOString()} title={date.toLocaleString()}>
      {ago(now.value - time)}
    </time>
  );
}

export function Elapsed({ of: { startedAt, endedAt } }: { of: { startedAt: number; endedAt?: number } }): VNode {
  return <span class="figure">{duration((endedAt ?? now.value) - startedAt)}</span>;
}

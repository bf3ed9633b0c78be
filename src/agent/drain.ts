import { setTimeout as sleep } from 'node:timers/promises';
import { hasConnections } from '../supervise/processes/listeners.ts';
import type { Unit } from './unit.ts';

const POLL_INTERVAL_MS = 25;

/** The last step of draining a unit: waits up to `timeout` for the connections to its ports to end. */
export async function untilDrained({ spec }: Unit, timeout: number): Promise<{ quiet: boolean }> {
  const deadline = Date.now() + timeout;
  const ports = spec?.ports.map(({ port }) => port) ?? [];
  while (spec && (await hasConnections(spec, ports))) {
    if (Date.now() >= deadline) return { quiet: false };
    await sleep(POLL_INTERVAL_MS);
  }
  return { quiet: true };
}

import { setTimeout as sleep } from 'node:timers/promises';
import { hasConnections } from '../supervise/processes/listeners.ts';
import type { Unit } from './unit.ts';

const LOOK_EVERY = 25;

/** The last step of draining: waits for the connections to the unit's ports to end, but not past `timeout`. */
export async function untilQuiet({ spec }: Unit, timeout: number): Promise<{ quiet: boolean }> {
  const deadline = Date.now() + timeout;
  const ports = spec?.ports.map(({ port }) => port) ?? [];
  while (spec && (await hasConnections(spec, ports))) {
    if (Date.now() >= deadline) return { quiet: false };
    await sleep(LOOK_EVERY);
  }
  return { quiet: true };
}

import type { LogLines } from '../../model/api/requests.ts';
import { messageOf } from '../../model/errors.ts';
import type { Value } from '../../model/value.ts';
import type { Deployment } from '../deployment.ts';
import { sleep } from '../env.ts';
import { existing, isTarget, recordOf, targetUnits } from '../views/records.ts';

interface LogRequest {
  targets: string[];
  lines: number;
  follow: boolean;
}

const FOLLOW_EVERY = 200;

/** Checks the request at once, and reads when asked. A follower also picks up units that come later. */
export function readLogs(deployment: Deployment, request: LogRequest, signal: AbortSignal): AsyncGenerator<LogLines> {
  existing(deployment.ledger, deployment.name);
  targetUnits(deployment.ledger, request.targets);
  return read(deployment, request, signal);
}

async function* read(
  { ledger, connections, world }: Deployment,
  { targets, lines, follow }: LogRequest,
  signal: AbortSignal,
): AsyncGenerator<LogLines> {
  const cursors = new Map<string, Value>();
  while (!signal.aborted && recordOf(ledger) && targets.every((target) => isTarget(ledger, target))) {
    let quiet = true;
    for (const unit of targetUnits(ledger, targets)) {
      if (!unit.report) continue;
      try {
        const link = connections.get(unit.machine)?.link;
        if (!link) throw new Error(`machine ${unit.machine} cannot be reached`);
        const { text, cursor } = await link.call('readLog', { unit: unit.uid, cursor: cursors.get(unit.uid), lines });
        cursors.set(unit.uid, cursor);
        quiet &&= text === '';
        if (text) yield { unit: unit.id, text };
      } catch (error) {
        if (!follow) yield { unit: unit.id, text: '', error: messageOf(error) };
      }
    }
    if (!follow) return;
    if (quiet) await sleep(world.clock, FOLLOW_EVERY);
  }
}

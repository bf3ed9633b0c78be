// Reads units' logs from their agents.
import type { LogLines } from '../../model/api/requests.ts';
import { messageOf } from '../../model/errors.ts';
import type { Value } from '../../model/value.ts';
import type { Context } from '../engine/context.ts';
import { sleep } from '../env.ts';
import { deploymentOf, existingDeployment } from '../views/records.ts';
import { isTarget, targetUnits } from '../views/unit/targets.ts';

export interface LogRequest {
  targets: string[];
  lines: number;
  follow: boolean;
}

const FOLLOW_INTERVAL_MS = 200;

/**
 * Checks the request at once, and reads when the generator is asked. A follower also picks up units that come later.
 */
export function readLogs(context: Context, request: LogRequest, signal: AbortSignal): AsyncGenerator<LogLines> {
  existingDeployment(context.state);
  targetUnits(context.state, request.targets);
  return read(context, request, signal);
}

async function* read(
  { state, env }: Context,
  { targets, lines, follow }: LogRequest,
  signal: AbortSignal,
): AsyncGenerator<LogLines> {
  const cursors = new Map<string, Value>();
  while (!signal.aborted && deploymentOf(state) && targets.every((target) => isTarget(state, target))) {
    let hasRead = false;
    for (const unit of targetUnits(state, targets)) {
      if (!unit.report) continue;
      try {
        const rpc = state.agents.get(unit.machine)?.rpc;
        if (!rpc) throw new Error(`machine ${unit.machine} cannot be reached`);
        const { text, cursor } = await rpc.call('readLog', { unit: unit.uid, cursor: cursors.get(unit.uid), lines });
        cursors.set(unit.uid, cursor);
        if (!text) continue;
        hasRead = true;
        yield { unit: unit.id, text };
      } catch (error) {
        if (!follow) yield { unit: unit.id, text: '', error: messageOf(error) };
      }
    }
    if (!follow) return;
    if (!hasRead) await sleep(env.clock, FOLLOW_INTERVAL_MS);
  }
}

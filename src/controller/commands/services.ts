// `stop`, `start` and `restart`.
import type { ServicesRequest, Started } from '../../model/api/requests.ts';
import type { Context } from '../engine/context.ts';
import { openOperation } from '../transitions/operation.ts';
import { requestRestart, retryUnit, startUnit, stopUnit } from '../transitions/unit.ts';
import { excusedFrom, responsibilityFor } from '../views/failures.ts';
import { changeableDeployment } from '../views/records.ts';
import { targetUnits } from '../views/unit/targets.ts';

export function switchServices({ state, env }: Context, { verb, targets, by }: ServicesRequest): Promise<Started> {
  return state.update((tx) => {
    changeableDeployment(tx);
    const units = targetUnits(tx, targets);
    for (const { id, report } of units) {
      if (verb === 'stop') stopUnit(tx, env, id);
      else startUnit(tx, id);
      if (verb === 'restart') requestRestart(tx, id);
      // A failed migration may have done half its work, so only `resume` or a deploy retries it.
      if (verb === 'start' && report?.state === 'failed' && !report.migrationFailed) retryUnit(tx, id);
    }
    const scope = { units: units.map(({ id }) => id), machines: [] };
    const summary = `${verb} ${targets.join(' ') || '--all'}`;
    const excused = excusedFrom(state, responsibilityFor(scope));
    return {
      operation: openOperation(tx, env, { kind: verb, summary, scope, excused, by }),
      changes: [],
      warnings: [],
    };
  });
}

import type { ServicesRequest, Started } from '../../model/api/requests.ts';
import { beginDrain, isDraining } from '../agents/drain.ts';
import { isListable } from '../agents/reports.ts';
import type { Deployment } from '../deployment.ts';
import { openOperation } from '../transitions/operation.ts';
import { changeable, targetUnits } from '../views/records.ts';

/** `stop`, `start` and `restart`. */
export function switchServices(deployment: Deployment, { verb, targets, by }: ServicesRequest): Promise<Started> {
  return deployment.ledger.update((draft) => {
    changeable(draft, deployment.name);
    const units = targetUnits(draft, targets);
    for (const unit of units) {
      const { id, stopped, restartsAsked, attempt, report } = unit;
      if (verb === 'stop') {
        beginDrain(draft, unit, deployment.world.clock.now());
        draft.patch('units', id, { stopped: true, turn: undefined });
        continue;
      }
      // One that is still draining has not stopped, and only has to be put back.
      const started = { ...unit, stopped: false, drain: undefined };
      if (stopped) draft.put('units', { ...started, listed: isDraining(unit) && isListable(started) });
      if (verb === 'restart') draft.patch('units', id, { restartsAsked: restartsAsked + 1 });
      else if (report?.state === 'failed') draft.patch('units', id, { attempt: attempt + 1 });
    }
    const scope = { units: units.map(({ id }) => id), machines: [] };
    const operation = openOperation(draft, deployment, {
      kind: verb,
      summary: `${verb} ${targets.join(' ') || '--all'}`,
      scope,
      by,
    });
    return { operation, changes: [], warnings: [] };
  });
}

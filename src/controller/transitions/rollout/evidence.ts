// Notes the restarts and crashes that a rollout is judged by.
import { applicationOf } from '../../../model/names.ts';
import type { UnitEvent } from '../../../model/unit.ts';
import type { UnitRecord } from '../../../store/records.ts';
import type { Transaction } from '../../../store/state/transaction.ts';
import { desiredRevision, existingDeployment } from '../../views/records.ts';
import { changedByRollout, partInRollout, rolloutOf } from '../../views/rollout.ts';
import { isWatched } from '../../views/unit/lifecycle.ts';
import { watchUnit } from '../unit.ts';
import { patchRollout } from './record.ts';

/** Whether what happens to services now counts against the rollout. While a person has paused, they may be the cause. */
function isJudging(tx: Transaction): boolean {
  const { rollout, paused } = existingDeployment(tx);
  return !paused && (rollout?.state === 'running' || rollout?.state === 'canary') && changedByRollout(tx).length > 0;
}

/**
 * Notes that a unit's service has restarted or reloaded. During a rollout that may be for a new export of another
 * application, which can break it as its own revision could. `unit` is its record from before the report.
 */
export function noteRestart(tx: Transaction, unit: UnitRecord): void {
  const rollout = rolloutOf(tx);
  if (rollout?.state !== 'running' || !unit.hasRun || isWatched(unit) || !isJudging(tx)) return;
  const application = applicationOf(unit.id);
  if (partInRollout(tx, application)) {
    if (unit.watch?.result === 'not-needed' && unit.revision === desiredRevision(tx, application))
      watchUnit(tx, unit.id, unit.report?.starts ?? 0);
    return;
  }
  if (rollout.failingBefore.includes(unit.id)) return;
  watchUnit(tx, unit.id, unit.report?.starts ?? 0);
  patchRollout(tx, { affected: [...new Set([...(rollout.affected ?? []), application])] });
}

/** Notes the death of a service that runs what the rollout has brought. */
export function noteCrash(tx: Transaction, unit: string, { revision, task }: UnitEvent): void {
  const rollout = rolloutOf(tx);
  if (!rollout || rollout.crash || !isJudging(tx)) return;
  const application = applicationOf(unit);
  const isChanged = partInRollout(tx, application) && revision === desiredRevision(tx, application);
  const isAffected = rollout.affected?.includes(application) && !rollout.failingBefore.includes(unit);
  if (isChanged || isAffected) patchRollout(tx, { crash: { unit, message: task.message, output: task.output } });
}

// Records what agents report.

import { recordHoldings } from '../../drivers/charm/control/charm-data.ts';
import { applicationOf } from '../../model/names.ts';
import type { UnitEvent } from '../../model/unit.ts';
import type { UnitUpdate } from '../../protocol/messages.ts';
import type { UnitRecord } from '../../store/records.ts';
import type { Transaction } from '../../store/state/transaction.ts';
import type { World } from '../env.ts';
import { newOperationId, putTask } from '../transitions/operation.ts';
import { machineOf, recordOf } from '../views/records.ts';
import { reseal } from '../views/secrets.ts';
import { adopt } from './adopt.ts';

export function recordNews(draft: Transaction, world: World, machine: string, news: UnitUpdate[]): void {
  for (const { report: whole, events } of news) {
    const unit = adopt(draft, world, machine, whole);
    if (!unit) continue;
    const { exports, exportSecrets, published, ...report } = whole;
    const listed = isListable({ ...unit, report });
    if (!listed) withdraw(draft, unit);
    const fresh = events.filter(({ sequence }) => sequence > unit.lastEvent);
    const lastEvent = fresh.at(-1)?.sequence ?? unit.lastEvent;
    const sealed = Object.keys(exports).length > 0 ? reseal(world.vault, unit.exports, exports) : undefined;
    const sealedSecrets = sealed && exportSecrets && reseal(world.vault, unit.exportSecrets, exportSecrets);
    draft.patch('units', unit.id, {
      report,
      listed,
      lastEvent,
      exports: sealed,
      exportSecrets: sealedSecrets,
      ...(report.hasRun && { hasRun: true }),
    });
    if (published) recordHoldings(draft, world.vault, unit, published);
    for (const event of fresh) recordEvent(draft, world, unit, event);

    const { id = '', migration } = draft.get('applications', applicationOf(unit.id)) ?? {};
    if (migration && migration.revision === report.migrated)
      draft.patch('applications', id, { migration: { ...migration, done: true } });
  }
}

export function isListable({ report, removing, stopped, drain }: UnitRecord): boolean {
  return report?.serving === true && !removing && !stopped && !drain;
}

/** Takes a unit out of its consumers' lists. */
export function withdraw(draft: Transaction, unit: UnitRecord): void {
  if (!unit.listed) return;
  draft.patch('units', unit.id, { listed: false });
  draft.patch('applications', applicationOf(unit.id), { lastListed: { unit, machine: machineOf(draft, unit) } });
}

function recordEvent(draft: Transaction, world: World, unit: UnitRecord, { kind, task }: UnitEvent): void {
  const { name, state, message, startedAt, endedAt } = task;
  const id = newOperationId(world);
  const deployment = recordOf(draft)?.id ?? '';
  const summary = `${unit.id}: ${name}`;
  draft.put('operations', {
    id,
    deployment,
    kind,
    summary,
    state,
    message,
    warnings: [],
    startedAt,
    endedAt,
    addedMachines: [],
  });
  putTask(draft, id, { ...task, name: `unit ${unit.id}` });
}

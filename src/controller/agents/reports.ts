// Records what agents report.
import { applicationOf } from '../../model/names.ts';
import type { UnitEvent } from '../../model/unit.ts';
import type { UnitUpdate } from '../../protocol/messages.ts';
import type { UnitRecord } from '../../store/records.ts';
import type { Transaction } from '../../store/state/transaction.ts';
import { openOperation, putTask } from '../transitions/operation.ts';
import { noteCrash, noteRestart } from '../transitions/rollout/evidence.ts';
import { observeUnit } from '../transitions/unit.ts';
import { applicationFor } from '../views/records.ts';
import { reseal } from '../views/secrets.ts';
import type { DecisionEnv } from '../views/state.ts';
import { adopt } from './adopt.ts';

export function recordReports(tx: Transaction, env: DecisionEnv, machine: string, updates: UnitUpdate[]): void {
  for (const update of updates) {
    const unit = adopt(tx, env, machine, update.report);
    if (unit) recordReport(tx, env, unit, update);
  }
}

function recordReport(tx: Transaction, env: DecisionEnv, unit: UnitRecord, update: UnitUpdate): void {
  const { vault, drivers } = env;
  // These three may hold secrets, so they are stored sealed and apart from the rest.
  const { exports, exportSecrets, published: _, ...report } = update.report;
  const hasExports = Object.keys(exports).length > 0;
  const events = update.events.filter(({ sequence }) => sequence > unit.lastEvent);
  observeUnit(tx, unit, {
    report,
    lastEvent: events.at(-1)?.sequence ?? unit.lastEvent,
    exports: hasExports ? reseal(vault, unit.exports, exports) : undefined,
    exportSecrets: hasExports && exportSecrets ? reseal(vault, unit.exportSecrets, exportSecrets) : undefined,
  });
  drivers.of(applicationFor(tx, unit).definition).onReport?.(tx, vault, unit, update.report);
  if (report.starts !== unit.report?.starts) noteRestart(tx, unit);
  for (const event of events) {
    recordEvent(tx, env, unit, event);
    if (event.kind === 'recover') noteCrash(tx, unit.id, event);
  }

  const { id = '', migration } = tx.get('applications', applicationOf(unit.id)) ?? {};
  if (migration && migration.revision === report.migrated)
    tx.patch('applications', id, { migration: { ...migration, done: true } });
}

/** What an agent did unasked, such as a restart after a crash, is recorded as an operation that has ended. */
function recordEvent(tx: Transaction, env: DecisionEnv, unit: UnitRecord, { kind, task }: UnitEvent): void {
  const { name, state, message, startedAt, endedAt } = task;
  const id = openOperation(tx, env, { kind, summary: `${unit.id}: ${name}`, state, message, startedAt, endedAt });
  putTask(tx, id, { ...task, name: `unit ${unit.id}` });
}

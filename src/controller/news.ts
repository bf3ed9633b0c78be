// Records what agents report.
import { applicationOf } from '../model/names.ts';
import type { UnitEvent } from '../model/unit.ts';
import type { UnitNews } from '../protocol/messages.ts';
import type { Draft } from '../store/draft.ts';
import type { UnitRecord } from '../store/records.ts';
import { machineOf, recordOf } from './lookup.ts';
import { putTask } from './operations.ts';
import type { World } from './world.ts';

export function recordNews(draft: Draft, world: World, news: UnitNews[]): void {
  for (const { report, events } of news) {
    const unit = draft.get('units', report.name);
    if (unit?.uid !== report.id) continue;
    const listed = report.serving && !unit.removing && !unit.stopped;
    if (!listed) withdraw(draft, unit);
    const fresh = events.filter(({ sequence }) => sequence > unit.lastEvent);
    draft.patch('units', unit.id, { report, listed, lastEvent: fresh.at(-1)?.sequence ?? unit.lastEvent });
    for (const event of fresh) recordEvent(draft, world, unit, event);
  }
}

/** Takes a unit out of its consumers' lists. */
export function withdraw(draft: Draft, unit: UnitRecord): void {
  if (!unit.listed) return;
  draft.patch('units', unit.id, { listed: false });
  draft.patch('applications', applicationOf(unit.id), { lastListed: { unit, machine: machineOf(draft, unit) } });
}

function recordEvent(draft: Draft, world: World, unit: UnitRecord, { kind, task }: UnitEvent): void {
  const { name, state, message, startedAt, endedAt } = task;
  const id = world.random(4);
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

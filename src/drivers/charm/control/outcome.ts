// How charms bear on what an operation waits for, and on how it and its rollout end.

import { applicationAt, byId } from '../../../controller/views/records.ts';
import { charmOf, splitEndpoint } from '../../../model/blueprint/blueprint.ts';
import type { Change } from '../../../model/plan/plan.ts';
import { same } from '../../../model/value.ts';
import type { ApplicationRecord } from '../../../store/records.ts';
import { filterIndex, UNITS_OF } from '../../../store/state/indexes.ts';
import type { View } from '../../../store/state/transaction.ts';
import { wantedCharm } from './relations.ts';

const WAITING = filterIndex('units', ({ report, removing }) => report?.state === 'waiting' && !removing);

/** They have done all that they were told, so they hold nothing up. But a deploy that leaves one is not ready. */
export function waitingCharms(view: View): string[] {
  return view
    .where(WAITING)
    .sort(byId)
    .map(({ id, report }) => `unit ${id}: ${report?.message}`);
}

/** The charm applications whose hooks these changes will run, although the changes may name no unit of theirs. */
export function stirredCharms(before: View, changes: Change[]): string[] {
  const names = changes.flatMap((change) => (change.kind === 'remove-relation' ? change.endpoints : []));
  return [...new Set(names.map((end) => splitEndpoint(end).application))].filter((name) => wantedCharm(before, name));
}

/** Whether a unit has been given another charm than the application's last good one. */
export function hasUpgraded(view: View, { id, good }: ApplicationRecord): boolean {
  const filesAt = (revision: number): unknown => charmOf(applicationAt(view, id, revision))?.source.$source;
  if (good === undefined || !filesAt(good)) return false;
  const revisions = new Set(view.where(UNITS_OF, id).map(({ revision }) => revision));
  return [...revisions].some((revision) => !same(filesAt(revision), filesAt(good)));
}

// Which subordinate units the relations call for.

import { byId } from '../../../controller/views/records.ts';
import { applicationOf } from '../../../model/names.ts';
import type { ApplicationRecord, UnitRecord } from '../../../store/records.ts';
import { filterIndex, UNITS_OF } from '../../../store/state/indexes.ts';
import type { View } from '../../../store/state/transaction.ts';
import { charmRelationsOf, desiredCharm, makesSubordinates } from './relations.ts';

const SUBORDINATES = filterIndex('units', ({ principal, removing }) => principal && !removing);

interface Pairing {
  application: ApplicationRecord;
  principal: UnitRecord;
}

/** Compares the subordinates that exist with those that should. */
export function compareSubordinates(view: View): { missing: Pairing[]; unwanted: UnitRecord[] } {
  const missing = new Map<string, Pairing>();
  for (const application of view.all('applications')) {
    if (!desiredCharm(view, application.id)?.subordinate) continue;
    for (const { far } of charmRelationsOf(view, application.id).filter(makesSubordinates)) {
      for (const principal of view.where(UNITS_OF, far.application).sort(byId)) {
        if (!principal.removing) missing.set(`${application.id} ${principal.id}`, { application, principal });
      }
    }
  }
  const unwanted: UnitRecord[] = [];
  for (const unit of view.where(SUBORDINATES)) {
    if (!missing.delete(`${applicationOf(unit.id)} ${unit.principal}`)) unwanted.push(unit);
  }
  return { missing: [...missing.values()], unwanted };
}

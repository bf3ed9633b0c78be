// The units that a command's arguments name.
import { BilletError } from '../../../model/errors.ts';
import type { UnitRecord } from '../../../store/records.ts';
import { UNITS_OF, UNITS_ON } from '../../../store/state/indexes.ts';
import type { View } from '../../../store/state/transaction.ts';
import { byId } from '../records.ts';

export function isTarget(view: View, target: string): boolean {
  if (view.get('applications', target) || view.get('machines', target)) return true;
  return view.get('units', target)?.removing === false;
}

/** The units that these applications, units or machines stand for. With no target, all units. */
export function targetUnits(view: View, targets: string[]): UnitRecord[] {
  const units = new Set(targets.length === 0 ? view.all('units') : []);
  for (const target of targets) {
    if (!isTarget(view, target)) throw noSuchTarget(view, target);
    for (const unit of [...view.where(UNITS_OF, target), ...view.where(UNITS_ON, target)]) units.add(unit);
    const named = view.get('units', target);
    if (named) units.add(named);
  }
  return [...units].filter(({ removing }) => !removing).sort(byId);
}

function noSuchTarget(view: View, target: string): BilletError {
  const applications = view.all('applications').sort(byId);
  const known = applications.map(({ id }) => id).join(', ') || 'none';
  return new BilletError(
    'not-found',
    `there is no application, unit or machine "${target}"; the applications are ${known}`,
  );
}

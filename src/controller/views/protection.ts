// Deletion protection. It is recorded on the application, so it does not depend on the revision that a unit runs.
import type { Blueprint } from '../../model/blueprint/blueprint.ts';
import { BilletError } from '../../model/errors.ts';
import type { HostAvailability } from '../../model/machines/hosts.ts';
import { applicationOf, compareIds } from '../../model/names.ts';
import type { Plan } from '../../model/plan/plan.ts';
import { own } from '../../model/value.ts';
import type { UnitRecord } from '../../store/records.ts';
import { SUBORDINATES_OF } from '../../store/state/indexes.ts';
import type { View } from '../../store/state/transaction.ts';

/** Refuses a change that needs `--delete-data`. */
export class ProtectedError extends BilletError {
  constructor(message: string) {
    super('conflict', message);
  }
}

export function isProtected(view: View, { id }: UnitRecord): boolean {
  return view.get('applications', applicationOf(id))?.protected === true;
}

/** The unit and its subordinates, which are removed with it. */
export function withSubordinates(view: View, unit: UnitRecord): UnitRecord[] {
  return [unit, ...view.where(SUBORDINATES_OF, unit.id)];
}

/** Whether removing this unit would remove a protected one. */
export function holdsProtectedData(view: View, unit: UnitRecord): boolean {
  return withSubordinates(view, unit).some((one) => isProtected(view, one));
}

/** The protected applications that the blueprint names without `protect`. One that it leaves out stays protected. */
export function unprotectedBy(view: View, { applications }: Blueprint): string[] {
  return view
    .all('applications')
    .filter((record) => record.protected && own(applications, record.id)?.protect === false)
    .map(({ id }) => id)
    .sort();
}

/** Throws if any of these units is protected. `action` is what was to be done to them, as in "remove". */
export function refuseProtected(view: View, units: UnitRecord[], action: string): void {
  const names = units.filter((unit) => isProtected(view, unit)).map(({ id }) => id);
  if (names.length === 0) return;
  const reason = names.length === 1 ? 'it is protected, since it holds' : 'they are protected, since they hold';
  throw new ProtectedError(
    `cannot ${action} ${names.sort(compareIds).join(', ')}: ${reason} data; add --delete-data to remove the data too`,
  );
}

/**
 * Throws if the plan gives a protected unit's slot to another unit, which would take its consumers. A unit that moves
 * to an earlier slot is not displaced: that only closes a gap.
 */
export function refuseDisplacement(view: View, { slots }: Plan): void {
  for (const [name, slot] of Object.entries(slots)) {
    const unit = view.get('units', name);
    if (!unit || slot <= unit.slot || !isProtected(view, unit)) continue;
    const cause = `it is protected, and the blueprint gives its slot to a unit that lacks its data`;
    const advice = `keep slot ${unit.slot} on machine ${unit.machine} in "to", or add --delete-data to switch anyway`;
    throw new ProtectedError(`cannot displace ${name}: ${cause}; ${advice}`);
  }
}

/**
 * Throws if the plan takes over a host that has protected units, or a host of an earlier copy of this deployment while
 * it makes protected units anew. Either way, consumers would get an empty unit in place of one with data.
 */
export function refuseTakeOver(blueprint: Blueprint, { changes }: Plan, hosts: Record<string, HostAvailability>): void {
  const remade = Object.keys(blueprint.applications).filter(
    (name) =>
      own(blueprint.applications, name)?.protect &&
      changes.some((change) => change.kind === 'add-unit' && applicationOf(change.unit) === name),
  );
  for (const change of changes) {
    if (change.kind !== 'add-machine' || change.host === undefined) continue;
    const evicted = own(hosts, change.host)?.evicts;
    if (!evicted) continue;
    const names =
      evicted.protectedUnits.length === 0 && evicted.deployment === blueprint.name ? remade : evicted.protectedUnits;
    if (names.length === 0) continue;
    const cause = `the protected ${names.join(', ')} of "${evicted.deployment}" would be left behind with its data`;
    const advice = `restore its controller with "billet controller restore", or add --delete-data to start without the data`;
    throw new ProtectedError(`cannot take over ${change.host}: ${cause}; ${advice}`);
  }
}

// Gives relations their numbers, subordinates their units, and applications their leaders.
import { addUnit, removeUnits } from '../../../controller/transitions/unit.ts';
import { isProtected } from '../../../controller/views/protection.ts';
import { byId, existingDeployment, hasError, membersOf } from '../../../controller/views/records.ts';
import { own } from '../../../model/value.ts';
import type { ApplicationRecord } from '../../../store/records.ts';
import type { Transaction } from '../../../store/state/transaction.ts';
import { charmRelationsOf, desiredCharm } from './relations.ts';
import { compareSubordinates } from './subordinates.ts';

export function reconcileCharms(tx: Transaction, newId: () => string): void {
  const applications = tx.all('applications').filter(({ id }) => desiredCharm(tx, id));
  numberRelations(tx, applications);
  placeSubordinates(tx, newId);
  for (const application of applications) electLeader(tx, application);
}

/** No number is used twice, so a relation that is made again is a new one to its units. */
function numberRelations(tx: Transaction, applications: ApplicationRecord[]): void {
  const { relationNumbers } = existingDeployment(tx);
  const keys = new Set(applications.flatMap(({ id }) => charmRelationsOf(tx, id).map(({ key }) => key)));
  if (keys.size === 0 && !relationNumbers) return;
  let next = relationNumbers?.next ?? 0;
  const given = Object.fromEntries(
    [...keys].sort().map((key) => [key, own(relationNumbers?.given ?? {}, key) ?? next++]),
  );
  tx.patch('deployments', tx.name, { relationNumbers: { next, given } });
}

function placeSubordinates(tx: Transaction, newId: () => string): void {
  const { missing, unwanted } = compareSubordinates(tx);
  // An automatic rollback can end a relation. Nobody has consented then, so a protected subordinate stays.
  const leaving = unwanted.filter((unit) => !isProtected(tx, unit)).map(({ id }) => id);
  removeUnits(tx, leaving, {});

  for (const { application, principal } of missing) {
    // A subordinate may count on what its principal installs, so it waits until that is in service.
    if (!principal.inService) continue;
    const { counters } = existingDeployment(tx);
    const number = own(counters.units, application.id) ?? 0;
    tx.patch('deployments', tx.name, {
      counters: { ...counters, units: { ...counters.units, [application.id]: number + 1 } },
    });
    addUnit(tx, {
      id: `${application.id}/${number}`,
      uid: newId(),
      machine: principal.machine,
      slot: number,
      revision: application.revision,
      principal: principal.id,
    });
  }
}

/**
 * A leader leads until it is gone, so its last hooks never run beside its successor's. Only a leader that cannot be
 * reached is replaced before that, once it has been taken out of service.
 */
function electLeader(tx: Transaction, { id, leader }: ApplicationRecord): void {
  const current = leader && tx.get('units', leader.unit);
  if (current && (current.inService || !hasError(tx, current.machine))) return;
  const members = membersOf(tx, id).sort(byId);
  const reachable = members.filter((unit) => !hasError(tx, unit.machine));
  const chosen = reachable.find(({ inService }) => inService) ?? reachable[0] ?? (current ? undefined : members[0]);
  if (chosen) tx.patch('applications', id, { leader: { unit: chosen.id, term: (leader?.term ?? 0) + 1 } });
}

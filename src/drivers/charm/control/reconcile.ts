// Gives relations their numbers, subordinates their units, and applications their leaders.

import type { Deployment } from '../../../controller/deployment.ts';
import { removeUnits } from '../../../controller/transitions/plan.ts';
import { isProtected } from '../../../controller/views/protection.ts';
import { byId, existing, freshUnit, machineOf, recordOf } from '../../../controller/views/records.ts';
import { own } from '../../../model/value.ts';
import type { ApplicationRecord, DeploymentRecord } from '../../../store/records.ts';
import { UNITS_OF } from '../../../store/state/indexes.ts';
import type { Transaction } from '../../../store/state/transaction.ts';
import { linksOf, wantedCharm } from './relations.ts';
import { compareSubordinates } from './subordinates.ts';

/** Runs before operations are judged, so that none ends between a change and what follows from it. */
export function reconcileCharms(deployment: Deployment, draft: Transaction): void {
  const record = recordOf(draft);
  if (!record || record.destroying) return;
  const applications = draft.all('applications').filter(({ id }) => wantedCharm(draft, id));
  numberRelations(draft, record, applications);
  placeSubordinates(deployment, draft);
  for (const application of applications) elect(draft, application);
}

/** No number is used twice, so a relation that is made again is a new one to its units. */
function numberRelations(
  draft: Transaction,
  { id, relationNumbers }: DeploymentRecord,
  applications: ApplicationRecord[],
): void {
  const keys = new Set(applications.flatMap((application) => linksOf(draft, application.id).map(({ key }) => key)));
  if (keys.size === 0 && !relationNumbers) return;
  let next = relationNumbers?.next ?? 0;
  const given = Object.fromEntries(
    [...keys].sort().map((key) => [key, own(relationNumbers?.given ?? {}, key) ?? next++]),
  );
  draft.patch('deployments', id, { relationNumbers: { next, given } });
}

function placeSubordinates({ name, world }: Deployment, draft: Transaction): void {
  const { missing, unwanted } = compareSubordinates(draft);
  // An automatic rollback can end a relation. Nobody has consented then, so a protected subordinate stays.
  const leaving = unwanted.filter((unit) => !isProtected(draft, unit)).map(({ id }) => id);
  removeUnits(draft, leaving, {});

  for (const { application, principal } of missing) {
    // It may count on what its principal installs.
    if (!principal.listed) continue;
    const { counters } = existing(draft, name);
    const number = own(counters.units, application.id) ?? 0;
    draft.patch('deployments', name, {
      counters: { ...counters, units: { ...counters.units, [application.id]: number + 1 } },
    });
    const unit = freshUnit(
      `${application.id}/${number}`,
      world.random(16),
      principal.machine,
      number,
      application.revision,
    );
    draft.put('units', { ...unit, principal: principal.id });
  }
}

/**
 * A leader leads until it is gone, so its last hooks never run beside its successor's. Only one that cannot be
 * reached is replaced before that, once it has left the lists.
 */
function elect(draft: Transaction, { id, leader }: ApplicationRecord): void {
  const sitting = leader && draft.get('units', leader.unit);
  if (sitting && (sitting.listed || !machineOf(draft, sitting).trouble)) return;
  const staying = draft
    .where(UNITS_OF, id)
    .filter(({ removing }) => !removing)
    .sort(byId);
  const reachable = staying.filter((unit) => !machineOf(draft, unit).trouble);
  const chosen = reachable.find(({ listed }) => listed) ?? reachable[0] ?? (sitting ? undefined : staying[0]);
  if (chosen) draft.patch('applications', id, { leader: { unit: chosen.id, term: (leader?.term ?? 0) + 1 } });
}

// After a restore, agents may know more than the store does. What they report is adopted, and never undone.
import type { Application } from '../../model/blueprint/blueprint.ts';
import { applicationOf, numberOf } from '../../model/names.ts';
import type { UnitReport } from '../../model/unit.ts';
import { own } from '../../model/value.ts';
import type { UnitRecord } from '../../store/records.ts';
import { UNITS_OF } from '../../store/state/indexes.ts';
import type { Transaction } from '../../store/state/transaction.ts';
import { isPastKeeping } from '../transitions/revisions.ts';
import { addUnit, catchUpWithAgent } from '../transitions/unit.ts';
import { blueprintAt, deploymentOf, desiredRevision, existingDeployment } from '../views/records.ts';
import type { DecisionEnv } from '../views/state.ts';

/**
 * Returns the record of the unit that the report is about, after adding it or bringing it up to date. None if the
 * report is about another unit of the same name.
 */
export function adopt(tx: Transaction, env: DecisionEnv, machine: string, report: UnitReport): UnitRecord | undefined {
  const deployment = deploymentOf(tx);
  const known = tx.get('units', report.name);
  if (!deployment || (known && known.uid !== report.id)) return undefined;
  const name = applicationOf(report.name);
  const stored = tx.get('revisions', String(report.revision));
  const runsKnownRevision =
    stored !== undefined && !stored.placeholder && own(stored.blueprint.applications, name) !== undefined;
  // A unit that has been out of reach for long may run a revision so old that the store has dropped it.
  const isOld = known !== undefined && (report.revision === 0 || isPastKeeping(deployment, report.revision));
  const hasMovedOn = known?.restored && ![0, known.revision, known.report?.revision].includes(report.revision);
  if (known && (runsKnownRevision || isOld) && !hasMovedOn && report.restart <= known.restart) return known;

  const { counters, lastRevision, destroying } = deployment;
  const nextNumber = Math.max(own(counters.units, name) ?? 0, numberOf(report.name) + 1);
  tx.patch('deployments', tx.name, {
    counters: { ...counters, units: { ...counters.units, [name]: nextNumber } },
    lastRevision: Math.max(lastRevision, report.revision),
  });

  let revision = known?.revision;
  if (revision === undefined) {
    revision = runsKnownRevision
      ? report.revision
      : (desiredRevision(tx, name) ?? addPlaceholderRevision(tx, env, name));
    addUnit(tx, {
      id: report.name,
      uid: report.id,
      machine,
      slot: nextSlot(tx, name),
      revision,
      principal: report.principal,
      stopped: report.stopped,
      removing: destroying || tx.get('machines', machine)?.releasing === true,
    });
  }
  // An application of which only the name is known may hold data, so it is protected.
  if (!tx.get('applications', name)) tx.put('applications', { id: name, revision, protected: true });
  else if (!runsKnownRevision && report.protected) tx.patch('applications', name, { protected: true });
  let newerThanStore = known?.newerThanStore;
  if (!runsKnownRevision && !isOld) newerThanStore = { until: report.revision };
  else if (hasMovedOn) newerThanStore = { until: lastRevision };
  catchUpWithAgent(tx, report.name, report.restart, newerThanStore);
  return tx.get('units', report.name);
}

function nextSlot(tx: Transaction, application: string): number {
  return tx.where(UNITS_OF, application).reduce((next, { slot }) => Math.max(next, slot + 1), 0);
}

/** Placeholders are numbered below 0, where they cannot be taken for a revision that some agent still runs. */
function addPlaceholderRevision(tx: Transaction, { drivers, clock }: DecisionEnv, name: string): number {
  const definition = drivers.all.find(({ placeholder }) => placeholder)?.placeholder;
  if (!definition) throw new Error('internal error: no driver has a placeholder');
  const application: Application = { units: 0, to: [], constraints: '', protect: true, definition };
  const revision = -1 - tx.all('revisions').filter(({ placeholder }) => placeholder).length;
  const blueprint = { ...blueprintAt(tx, existingDeployment(tx).revision), applications: { [name]: application } };
  tx.put('revisions', { id: String(revision), blueprint, createdAt: clock.now(), placeholder: true });
  return revision;
}

// After a restore, agents may know more than the store does. What they report is taken on, and never undone.
import type { Application } from '../../model/blueprint/blueprint.ts';
import { applicationOf, numberOf } from '../../model/names.ts';
import type { UnitReport } from '../../model/unit.ts';
import { own } from '../../model/value.ts';
import type { UnitRecord } from '../../store/records.ts';
import type { Transaction } from '../../store/state/transaction.ts';
import type { World } from '../env.ts';
import { blueprintAt, freshUnit, recordOf } from '../views/records.ts';

/** Stands for an application of which only the name is known. Its units may hold data. */
const STAND_IN: Application = {
  units: 0,
  to: [],
  constraints: '',
  protect: true,
  definition: { kind: 'charm', charm: 'ubuntu', options: {}, bindings: {} },
};

/** Gives the record of the unit that the report is about, after making it or bringing it up to date. */
export function adopt(draft: Transaction, world: World, machine: string, report: UnitReport): UnitRecord | undefined {
  const record = recordOf(draft);
  const known = draft.get('units', report.name);
  if (!record || (known && known.uid !== report.id)) return undefined;
  const name = applicationOf(report.name);
  const stored = draft.get('revisions', String(report.revision));
  const runsKnown = stored !== undefined && !stored.standIn && own(stored.blueprint.applications, name) !== undefined;
  if (known && (runsKnown || report.revision === 0) && report.restart <= known.restart) return known;

  const next = Math.max(own(record.counters.units, name) ?? 0, numberOf(report.name) + 1);
  const counters = { ...record.counters, units: { ...record.counters.units, [name]: next } };
  draft.put('deployments', { ...record, counters, lastRevision: Math.max(record.lastRevision, report.revision) });

  const unit = known ?? {
    ...freshUnit(
      report.name,
      report.id,
      machine,
      nextSlot(draft, name),
      runsKnown ? report.revision : revisionOf(draft, world, name),
    ),
    principal: report.principal,
    stopped: report.stopped,
    removing: record.destroying || draft.get('machines', machine)?.releasing === true,
  };
  const application = draft.get('applications', name);
  if (!application) draft.put('applications', { id: name, revision: unit.revision, protected: true });
  else if (!runsKnown && report.protected) draft.put('applications', { ...application, protected: true });
  const restart = Math.max(unit.restart, report.restart);
  draft.put('units', {
    ...unit,
    restart,
    restartsAsked: Math.max(unit.restartsAsked, restart),
    ahead: runsKnown ? undefined : true,
  });
  return draft.get('units', report.name);
}

function nextSlot(draft: Transaction, application: string): number {
  return draft
    .all('units')
    .reduce((next, { id, slot }) => (applicationOf(id) === application ? Math.max(next, slot + 1) : next), 0);
}

/** Stand-ins are numbered below 0, where they cannot be taken for a revision that some agent still runs. */
function revisionOf(draft: Transaction, world: World, name: string): number {
  const application = draft.get('applications', name);
  if (application) return application.revision;
  const revision = -1 - draft.all('revisions').filter(({ standIn }) => standIn).length;
  const blueprint = { ...blueprintAt(draft, recordOf(draft)?.revision ?? 0), applications: { [name]: STAND_IN } };
  draft.put('revisions', { id: String(revision), blueprint, createdAt: world.clock.now(), standIn: true });
  return revision;
}

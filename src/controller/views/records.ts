// Questions about one deployment's records.
import type { Application, Blueprint } from '../../model/blueprint/blueprint.ts';
import { BilletError } from '../../model/errors.ts';
import { applicationOf, compareIds, hostOf, isContainer } from '../../model/names.ts';
import { emptyModel, type Model } from '../../model/plan/plan.ts';
import type { UnitIdentity } from '../../model/unit.ts';
import { own } from '../../model/value.ts';
import type { DeploymentRecord, MachineRecord, UnitRecord } from '../../store/records.ts';
import { type Index, UNITS_OF, UNITS_ON } from '../../store/state/indexes.ts';
import type { StateStore } from '../../store/state/state-store.ts';
import type { View } from '../../store/state/transaction.ts';

export function recordOf(view: View): DeploymentRecord | undefined {
  return view.find('deployments', () => true);
}

export function noSuchDeployment(name: string): BilletError {
  return new BilletError('not-found', `there is no deployment "${name}"; "billet list" shows those there are`);
}

export function existing(view: View, name: string): DeploymentRecord {
  const record = recordOf(view);
  if (!record) throw noSuchDeployment(name);
  return record;
}

/** One that may still be changed. */
export function changeable(view: View, name: string): DeploymentRecord {
  const record = existing(view, name);
  if (record.destroying)
    throw new BilletError('conflict', `cannot change "${name}": it is being destroyed; try again once it is gone`);
  return record;
}

export function blueprintAt(view: View, revision: number): Blueprint {
  const record = view.get('revisions', String(revision));
  if (!record) throw new Error(`internal error: revision ${revision} is missing`);
  return record.blueprint;
}

export function applicationAt(view: View, name: string, revision: number): Application {
  const application = own(blueprintAt(view, revision).applications, name);
  if (!application) throw new Error(`internal error: revision ${revision} has no application "${name}"`);
  return application;
}

export function applicationFor(view: View, unit: UnitRecord): Application {
  return applicationAt(view, applicationOf(unit.id), unit.revision);
}

export function machineOf(view: View, unit: UnitRecord): MachineRecord {
  const machine = view.get('machines', unit.machine);
  if (!machine) throw new Error(`internal error: the machine of ${unit.id} is missing`);
  return machine;
}

export function hostRecord(view: View, { id }: MachineRecord): MachineRecord | undefined {
  return isContainer(id) ? view.get('machines', hostOf(id)) : undefined;
}

/** Known once its machine is made. */
export function identityOf(unit: UnitRecord, { instance }: MachineRecord): UnitIdentity | undefined {
  return instance && { id: unit.uid, name: unit.id, dir: `${instance.unitsDir}/${unit.id.replace('/', '-')}` };
}

const LEAVING: Index<'units'> = { table: 'units', keyOf: ({ removing, machine }) => (removing ? machine : undefined) };

/** A unit on its way out may still hold the port that a new one on its machine wants. */
export function predecessorOf(ledger: StateStore, unit: UnitRecord): UnitRecord | undefined {
  return unit.report ? undefined : ledger.where(LEAVING, unit.machine)[0];
}

export function freshUnit(id: string, uid: string, machine: string, slot: number, revision: number): UnitRecord {
  const counts = { restart: 0, restartsAsked: 0, attempt: 0, lastEvent: 0 };
  return { id, uid, machine, slot, revision, ...counts, stopped: false, removing: false, listed: false };
}

export function byId(a: { id: string }, b: { id: string }): number {
  return compareIds(a.id, b.id);
}

export function modelOf(view: View): Model {
  const record = recordOf(view);
  if (!record) return emptyModel();
  return {
    machines: view
      .all('machines')
      .filter(({ releasing }) => !releasing)
      .sort(byId)
      .map(({ id, constraints, label, zone, host }) => ({ id, constraints, label, zone, host })),
    applications: Object.fromEntries(
      view
        .all('applications')
        .sort(byId)
        .map((record) => [
          record.id,
          { ...applicationAt(view, record.id, record.revision), protect: record.protected === true },
        ]),
    ),
    units: view
      .all('units')
      .filter(({ removing, principal }) => !removing && !principal)
      .sort(byId)
      .map(({ id, machine, slot }) => ({ name: id, machine, slot })),
    relations: record.relations,
    counters: record.counters,
  };
}

export function isTarget(view: View, target: string): boolean {
  return (
    Boolean(view.get('applications', target) ?? view.get('machines', target)) ||
    view.get('units', target)?.removing === false
  );
}

/** The units that these applications, units or machines stand for; with no target, all of them. */
export function targetUnits(view: View, targets: string[]): UnitRecord[] {
  for (const target of targets) {
    if (isTarget(view, target)) continue;
    const known = view
      .all('applications')
      .sort(byId)
      .map(({ id }) => id);
    throw new BilletError(
      'not-found',
      `there is no application, unit or machine "${target}"; the applications are ${known.join(', ') || 'none'}`,
    );
  }
  const named = targets.flatMap((target) => [
    ...view.where(UNITS_OF, target),
    ...view.where(UNITS_ON, target),
    view.get('units', target) ?? [],
  ]);
  const units = targets.length === 0 ? view.all('units') : [...new Set(named.flat())];
  return units.filter(({ removing }) => !removing).sort(byId);
}

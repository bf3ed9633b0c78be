// Simple queries on one deployment's records.
import type { Application, Blueprint, Location } from '../../model/blueprint/blueprint.ts';
import { BilletError } from '../../model/errors.ts';
import { applicationOf, compareIds, hostOf, isContainer } from '../../model/names.ts';
import { own } from '../../model/value.ts';
import type { DeploymentRecord, MachineRecord, UnitRecord } from '../../store/records.ts';
import { CONTAINERS_ON, selector, UNITS_OF, UNITS_ON } from '../../store/state/indexes.ts';
import type { View } from '../../store/state/transaction.ts';

/** The next deploy lifts a pause that a rollout caused. It waits for a person's to be lifted. */
interface Pause {
  by: 'person' | 'rollout';
  message: string;
}

const LOCATION = selector('deployments', ({ location }) => location);
const PAUSE = selector('deployments', ({ paused, rollout }): Pause | undefined => {
  if (paused) return { by: 'person', message: 'paused on request; "billet resume" carries on' };
  return rollout?.message === undefined ? undefined : { by: 'rollout', message: rollout.message };
});
const HAS_AGENT = selector('machines', ({ agent }) => agent !== undefined);
const HAS_ERROR = selector('machines', ({ lastError }) => lastError !== undefined);
const REVISION = selector('applications', ({ revision }) => revision);

export function deploymentOf(view: View): DeploymentRecord | undefined {
  return view.get('deployments', view.name);
}

export function noSuchDeployment(name: string): BilletError {
  return new BilletError('not-found', `there is no deployment "${name}"; "billet list" shows those there are`);
}

export function existingDeployment(view: View): DeploymentRecord {
  const record = deploymentOf(view);
  if (!record) throw noSuchDeployment(view.name);
  return record;
}

/** Throws for a deployment that does not exist or is being destroyed. */
export function changeableDeployment(view: View): DeploymentRecord {
  const record = existingDeployment(view);
  if (record.destroying)
    throw new BilletError('conflict', `cannot change "${view.name}": it is being destroyed; try again once it is gone`);
  return record;
}

export function locationOf(view: View): Location | undefined {
  return view.select(LOCATION, view.name);
}

export function pauseOf(view: View): Pause | undefined {
  return view.select(PAUSE, view.name);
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

/** The application as the unit's own revision has it. */
export function applicationFor(view: View, unit: Pick<UnitRecord, 'id' | 'revision'>): Application {
  return applicationAt(view, applicationOf(unit.id), unit.revision);
}

/** The revision that an application's units are to run. None once the application has been removed. */
export function desiredRevision(view: View, application: string): number | undefined {
  return view.select(REVISION, application);
}

export function desiredApplication(view: View, name: string): Application | undefined {
  const revision = desiredRevision(view, name);
  return revision === undefined ? undefined : applicationAt(view, name, revision);
}

export function machineOf(view: View, unit: Pick<UnitRecord, 'id' | 'machine'>): MachineRecord {
  const machine = view.get('machines', unit.machine);
  if (!machine) throw new Error(`internal error: the machine of ${unit.id} is missing`);
  return machine;
}

/**
 * Whether an agent has ever run on the machine. Units read this and not the whole record, which provisioning often
 * writes.
 */
export function hasAgent(view: View, machine: string): boolean {
  return view.select(HAS_AGENT, machine) === true;
}

export function hasError(view: View, machine: string): boolean {
  return view.select(HAS_ERROR, machine) === true;
}

/** The host of a container. None for a machine that is a host itself. */
export function hostRecord(view: View, { id }: MachineRecord): MachineRecord | undefined {
  return isContainer(id) ? view.get('machines', hostOf(id)) : undefined;
}

export function isOccupied(view: View, machine: string): boolean {
  return view.count(UNITS_ON, machine) + view.count(CONTAINERS_ON, machine) > 0;
}

/** An application's units in slot order, without those that are being removed. */
export function membersOf(view: View, application: string): UnitRecord[] {
  return view
    .where(UNITS_OF, application)
    .filter(({ removing }) => !removing)
    .sort((a, b) => a.slot - b.slot);
}

/** Whether an operation is changing machines or units. A job changes neither. */
export function isChanging(view: View): boolean {
  return view.all('operations').some(({ scope }) => scope);
}

export function byId(a: { id: string }, b: { id: string }): number {
  return compareIds(a.id, b.id);
}

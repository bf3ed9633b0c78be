// Turns a plan into wanted state. The planner has decided everything already.
import { createHash } from 'node:crypto';
import { unwantedSubordinates } from '../../drivers/charm/control/subordinates.ts';
import type { ConfirmationRequired, Consent } from '../../model/api/requests.ts';
import { applicationOf } from '../../model/names.ts';
import type { Change, Plan } from '../../model/plan/plan.ts';
import { canonical, same } from '../../model/value.ts';
import type { DeploymentRecord } from '../../store/records.ts';
import { Transaction } from '../../store/state/transaction.ts';
import { beginDrain } from '../agents/drain.ts';
import type { World } from '../env.ts';
import { refuseDisplacement, refuseProtected, withSubordinates } from '../views/protection.ts';
import { freshUnit } from '../views/records.ts';
import { choosePorts } from './ports.ts';

/** The question to ask, if these changes remove something that has not been approved. */
export function questionFor(changes: Change[], { approve }: Consent): ConfirmationRequired | undefined {
  const removals = changes.filter(({ kind }) => kind.startsWith('remove-'));
  const token = createHash('sha256').update(canonical(removals)).digest('hex');
  return removals.length === 0 || approve === true || approve === token ? undefined : { removals, token };
}

/** Makes the change if there is no question. With one, it only tries it, so that nobody approves what is then refused. */
export function unlessAsking<Result>(
  draft: Transaction,
  question: ConfirmationRequired | undefined,
  change: (draft: Transaction) => Result,
): Result | ConfirmationRequired {
  if (!question) return change(draft);
  change(new Transaction(draft));
  return question;
}

/** Added and updated applications get `record.revision`. Their units follow in turn. */
export function applyPlan(
  draft: Transaction,
  world: World,
  record: DeploymentRecord,
  plan: Plan,
  consent: Consent,
): void {
  if (!consent.deleteData) refuseDisplacement(draft, plan);
  const unwantedBefore = new Set(unwantedSubordinates(draft));
  const removedUnits: string[] = [];
  const removedApplications: string[] = [];
  const { revision } = record;
  let { relations } = record;
  const added: Extract<Change, { kind: 'add-unit' }>[] = [];

  for (const change of plan.changes) {
    switch (change.kind) {
      case 'add-machine':
        draft.put('machines', {
          id: change.machine,
          constraints: change.constraints ?? '',
          zone: change.zone,
          host: change.host,
          token: world.random(16),
          releasing: false,
        });
        break;
      case 'add-application':
      case 'update-application':
        draft.put('applications', {
          ...draft.get('applications', change.application),
          id: change.application,
          revision,
        });
        break;
      case 'add-unit':
        added.push(change);
        break;
      case 'add-relation':
        relations = [...relations, change.endpoints];
        break;
      case 'remove-relation':
        relations = relations.filter((ends) => !same(ends.toSorted(), change.endpoints.toSorted()));
        break;
      case 'remove-unit':
        removedUnits.push(change.unit);
        break;
      case 'remove-application':
        removedApplications.push(change.application);
        break;
      case 'remove-machine':
        releaseMachine(draft, change.machine);
        break;
    }
  }

  for (const { unit, machine, slot } of added) {
    const from = draft.get('applications', applicationOf(unit))?.revision ?? revision;
    draft.put('units', freshUnit(unit, world.random(16), machine, slot, from));
  }
  for (const [unit, slot] of Object.entries(plan.slots)) draft.patch('units', unit, { slot });
  for (const { id, label, releasing } of draft.all('machines')) {
    if (!releasing && label !== plan.labels[id]) draft.patch('machines', id, { label: plan.labels[id] });
  }
  draft.put('deployments', { ...record, relations, counters: plan.counters });

  // The planner does not see subordinates, so those that the plan leaves with no relation are added here.
  for (const name of unwantedSubordinates(draft)) {
    if (!unwantedBefore.has(name) || removedApplications.includes(applicationOf(name))) removedUnits.push(name);
  }
  removeUnits(draft, removedUnits, { deleteData: consent.deleteData, drainFrom: world.clock.now() });
  for (const name of removedApplications) draft.delete('applications', name);
  choosePorts(draft, world.locationTypes);
}

interface Removal {
  deleteData?: boolean;
  /** With this time, each unit is drained first. */
  drainFrom?: number;
  /** How a refusal names what was asked. By default, "remove". */
  action?: string;
}

/** Marks units and their subordinates for removal. Nothing else does, so this is where protection is enforced. */
export function removeUnits(
  draft: Transaction,
  names: string[],
  { deleteData, drainFrom, action = 'remove' }: Removal,
): void {
  const named = names.flatMap((name) => draft.get('units', name) ?? []);
  const units = [...new Set(named.flatMap((unit) => withSubordinates(draft, unit)))];
  const staying = units.filter(({ removing }) => !removing);
  if (!deleteData) refuseProtected(draft, staying, action);
  for (const unit of units) {
    if (drainFrom !== undefined) beginDrain(draft, unit, drainFrom);
    else draft.patch('units', unit.id, { listed: false, drain: undefined });
    // The raised attempt is news even when it was being removed already, so a removal that failed is tried at once.
    draft.patch('units', unit.id, { removing: true, trouble: undefined, attempt: unit.attempt + 1 });
  }
}

/** The row stays, and is shown, until the provider confirms that the machine is gone. */
export function releaseMachine(draft: Transaction, id: string, force = false): void {
  draft.patch('machines', id, { releasing: true, trouble: undefined, ...(force && { force }) });
}

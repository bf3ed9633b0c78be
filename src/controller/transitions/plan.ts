// Writes a plan's changes to the records. The planner has decided everything already.
import type { Consent } from '../../model/api/requests.ts';
import { applicationOf } from '../../model/names.ts';
import type { Plan } from '../../model/plan/plan.ts';
import { same } from '../../model/value.ts';
import type { DeploymentRecord } from '../../store/records.ts';
import type { Transaction } from '../../store/state/transaction.ts';
import { refuseDisplacement } from '../views/protection.ts';
import { startingRevision } from '../views/rollout.ts';
import type { DecisionEnv } from '../views/state.ts';
import { addMachine, releaseMachine } from './machine.ts';
import { choosePorts } from './ports.ts';
import { addUnit, removeUnits, setUnitAttributes } from './unit.ts';

/** Added and updated applications get `record.revision`. The rollout then moves their units to it. */
export function applyPlan(
  tx: Transaction,
  env: DecisionEnv,
  record: DeploymentRecord,
  plan: Plan,
  { deleteData }: Consent,
): void {
  if (!deleteData) refuseDisplacement(tx, plan);
  const unwantedBefore = new Set(unwantedUnits(tx, env));
  const removedUnits: string[] = [];
  const removedApplications: string[] = [];
  const { revision } = record;
  let { relations } = record;

  for (const change of plan.changes) {
    switch (change.kind) {
      case 'add-machine':
        addMachine(tx, env, change);
        break;
      case 'add-application':
      case 'update-application':
        tx.put('applications', { ...tx.get('applications', change.application), id: change.application, revision });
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
        releaseMachine(tx, change.machine);
        break;
    }
  }

  // Units come after all applications, since a new unit starts at its application's revision.
  for (const change of plan.changes) {
    if (change.kind !== 'add-unit') continue;
    const { unit: id, machine, slot } = change;
    addUnit(tx, {
      id,
      uid: env.random(16),
      machine,
      slot,
      revision: startingRevision(tx, applicationOf(id)) ?? revision,
    });
  }
  for (const [unit, slot] of Object.entries(plan.slots)) setUnitAttributes(tx, unit, { slot });
  for (const { id, label, releasing } of tx.all('machines')) {
    if (!releasing && label !== plan.labels[id]) tx.patch('machines', id, { label: plan.labels[id] });
  }
  tx.put('deployments', { ...record, relations, counters: plan.counters });

  // The planner does not see the units that drivers add, such as subordinates. Those that this plan orphans go with it.
  for (const name of unwantedUnits(tx, env)) {
    if (!unwantedBefore.has(name) || removedApplications.includes(applicationOf(name))) removedUnits.push(name);
  }
  removeUnits(tx, removedUnits, { deleteData, drain: env });
  for (const name of removedApplications) tx.delete('applications', name);
  choosePorts(tx, env);
}

function unwantedUnits(tx: Transaction, { drivers }: DecisionEnv): string[] {
  return drivers.all.flatMap((driver) => driver.unwantedUnits?.(tx) ?? []);
}

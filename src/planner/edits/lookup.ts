// Finds the application, unit or machine that a command names, or throws an error that lists the valid names. `action`
// is worded to follow "cannot".
import { BilletError } from '../../model/errors.ts';
import { applicationOf } from '../../model/names.ts';
import { own } from '../../model/value.ts';
import type { PlanBuilder } from '../plan-builder.ts';
import { allMachines, type Machine, type Unit } from '../tree.ts';
import { choices } from '../wording.ts';

function missing(action: string, what: string, advice: string): BilletError {
  return new BilletError('not-found', `cannot ${action}: there is no ${what}; ${advice}`);
}

export function checkApplication({ blueprint, model }: PlanBuilder, name: string, action: string): void {
  if (Object.hasOwn(model.applications, name)) return;
  const advice = own(blueprint.applications, name)
    ? 'it was removed, and deploying again brings it back'
    : choices('the deployment', Object.keys(model.applications).sort());
  throw missing(action, `application ${name}`, advice);
}

export function findUnit(builder: PlanBuilder, name: string, action: string): Unit {
  const application = name.includes('/') ? applicationOf(name) : name;
  checkApplication(builder, application, action);
  const units = builder.tree.units.get(application) ?? [];
  const unit = units.find((candidate) => candidate.name === name);
  if (unit) return unit;
  const names = units.map((other) => other.name);
  throw missing(action, `unit ${name}`, choices(application, names));
}

export function findMachine({ tree }: PlanBuilder, id: string, action: string): Machine {
  const machine = tree.machines.get(id);
  if (machine) return machine;
  const ids = allMachines(tree).map((other) => other.id);
  throw missing(action, `machine ${id}`, choices('the deployment', ids));
}

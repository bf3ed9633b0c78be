// Finds what a command names, or says what there is instead. `action` reads after "cannot".
import { BilletError } from '../../model/errors.ts';
import { applicationOf } from '../../model/names.ts';
import { own } from '../../model/value.ts';
import type { Draft } from '../plan-builder.ts';
import { allMachines, type Machine, type Unit } from '../tree.ts';
import { choices } from '../wording.ts';

function missing(action: string, what: string, advice: string): BilletError {
  return new BilletError('not-found', `cannot ${action}: there is no ${what}; ${advice}`);
}

export function checkApplication({ blueprint, model }: Draft, name: string, action: string): void {
  if (Object.hasOwn(model.applications, name)) return;
  const advice = own(blueprint.applications, name)
    ? 'it was removed, and deploying again brings it back'
    : choices('the deployment', Object.keys(model.applications).sort());
  throw missing(action, `application ${name}`, advice);
}

export function findUnit(draft: Draft, name: string, action: string): Unit {
  const application = name.includes('/') ? applicationOf(name) : name;
  checkApplication(draft, application, action);
  const units = draft.live.units.get(application) ?? [];
  const unit = units.find((candidate) => candidate.name === name);
  if (unit) return unit;
  throw missing(
    action,
    `unit ${name}`,
    choices(
      application,
      units.map((other) => other.name),
    ),
  );
}

export function findMachine({ live }: Draft, id: string, action: string): Machine {
  const machine = live.machines.get(id);
  if (machine) return machine;
  throw missing(
    action,
    `machine ${id}`,
    choices(
      'the deployment',
      allMachines(live).map((other) => other.id),
    ),
  );
}

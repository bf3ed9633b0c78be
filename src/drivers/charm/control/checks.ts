// What cannot be asked of a charm, and what its user should know first.

import { applicationAt } from '../../../controller/views/records.ts';
import { type Application, type Blueprint, charmOf } from '../../../model/blueprint/blueprint.ts';
import { BilletError, type Problem } from '../../../model/errors.ts';
import type { Edit } from '../../../model/plan/plan.ts';
import { listOf } from '../../../planner/wording.ts';
import type { LocationTraits } from '../../../providers/traits.ts';
import type { View } from '../../../store/state/transaction.ts';
import { wantedCharm } from './relations.ts';

function missingCharms({ applications }: Blueprint): string[] {
  const users = new Map<string, string[]>();
  for (const [name, { definition }] of Object.entries(applications)) {
    if (definition.kind !== 'charm' || definition.package || definition.charm === 'ubuntu') continue;
    users.set(definition.charm, [...(users.get(definition.charm) ?? []), name]);
  }
  return [...users].map(([charm, names]) => `the charm ${charm}, for ${listOf(names)}`);
}

function kindOf(application: Application): string {
  const charm = charmOf(application);
  return !charm ? "one of billet's own" : charm.subordinate ? 'a subordinate charm' : 'a charm';
}

/** Refuses a blueprint whose charms are not all there, or that would change what kind of thing a unit is. */
export function checkCharms(view: View, blueprint: Blueprint): void {
  const missing = missingCharms(blueprint);
  const problems: Problem[] = missing.map((charm) => ({ message: `cannot find ${charm}` }));
  if (missing.length > 0) {
    const advice = 'get each with "juju download NAME" or "charmcraft pack", or as a source folder';
    problems.push({
      message: `billet does not contact Charmhub: ${advice}; then put it at the path that the file gives, or in a folder that you name with --charms`,
    });
  }
  for (const [name, application] of missing.length > 0 ? [] : Object.entries(blueprint.applications)) {
    const record = view.get('applications', name);
    const [before, after] = [record && kindOf(applicationAt(view, name, record.revision)), kindOf(application)];
    if (!before || before === after) continue;
    const advice = `"billet remove-application ${name}" first, or use another name`;
    problems.push({ message: `cannot turn ${name} from ${before} into ${after}; ${advice}` });
  }
  if (problems.length > 0) throw new BilletError('invalid', problems);
}

export function charmWarnings(blueprint: Blueprint, type: LocationTraits): string[] {
  const names = Object.entries(blueprint.applications).flatMap(([name, one]) => (charmOf(one) ? [name] : []));
  const changesHost = `on "${type.name}" the hooks of ${listOf(names)} run on this host and change it, which "billet destroy" does not undo`;
  return [
    ...missingCharms(blueprint).map((charm) => `cannot find ${charm}; deploying needs it`),
    ...(names.length > 0 && type.sharesOneHost ? [changesHost] : []),
  ];
}

/** A subordinate's units follow its principals' alone. */
export function checkSubordinates(view: View, edit: Edit): void {
  const name = edit.kind === 'add-unit' || edit.kind === 'scale' ? edit.application : undefined;
  if (name && wantedCharm(view, name)?.subordinate) {
    const why = 'a subordinate has one beside each unit that it is related to';
    throw new BilletError('conflict', `cannot choose the units of ${name}: ${why}`);
  }
  for (const unit of edit.kind === 'remove-unit' ? edit.units : []) {
    const principal = view.get('units', unit)?.principal;
    if (principal)
      throw new BilletError(
        'conflict',
        `cannot remove ${unit}: it is a subordinate; remove ${principal}, or their relation`,
      );
  }
}

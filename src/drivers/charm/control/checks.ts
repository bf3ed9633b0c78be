// What cannot be asked of a charm, and what its user should know before a deploy.
import { type Blueprint, charmOf } from '../../../model/blueprint/blueprint.ts';
import { BilletError, type Problem } from '../../../model/errors.ts';
import type { Edit } from '../../../model/plan/plan.ts';
import { listOf } from '../../../planner/wording.ts';
import type { LocationTraits } from '../../../providers/traits.ts';
import type { View } from '../../../store/state/transaction.ts';
import { desiredCharm } from './relations.ts';

const HOW_TO_GET =
  'billet does not contact Charmhub: get each with "juju download NAME" or "charmcraft pack", or as a source directory; then put it at the path that the file gives, or in a directory that you name with --charms';

/** A blueprint with a missing charm can be planned, but not deployed. */
export function checkBlueprint(
  blueprint: Blueprint,
  location: LocationTraits,
): { errors: Problem[]; warnings: string[] } {
  const missing = missingCharms(blueprint);
  const errors: Problem[] = missing.map((charm) => ({ message: `cannot find ${charm}` }));
  if (missing.length > 0) errors.push({ message: HOW_TO_GET });

  const warnings = missing.map((charm) => `cannot find ${charm}; deploying needs it`);
  const charmed = Object.entries(blueprint.applications).filter(([, application]) => charmOf(application));
  if (charmed.length > 0 && location.sharesOneHost) {
    const hooks = `the hooks of ${listOf(charmed.map(([name]) => name))}`;
    warnings.push(
      `on "${location.name}" ${hooks} run on this host and change it, which "billet destroy" does not undo`,
    );
  }
  return { errors, warnings };
}

function missingCharms({ applications }: Blueprint): string[] {
  const users = new Map<string, string[]>();
  for (const [name, { definition }] of Object.entries(applications)) {
    if (definition.kind !== 'charm' || definition.package || definition.charm === 'ubuntu') continue;
    users.set(definition.charm, [...(users.get(definition.charm) ?? []), name]);
  }
  return [...users].map(([charm, names]) => `the charm ${charm}, for ${listOf(names)}`);
}

/** A subordinate's units follow its principals', so they cannot be added or removed by hand. */
export function checkEdit(view: View, edit: Edit): void {
  if ((edit.kind === 'add-unit' || edit.kind === 'scale') && desiredCharm(view, edit.application)?.subordinate) {
    const why = 'a subordinate has one beside each unit that it is related to';
    throw new BilletError('conflict', `cannot choose the units of ${edit.application}: ${why}`);
  }
  if (edit.kind !== 'remove-unit') return;
  for (const unit of edit.units) {
    const principal = view.get('units', unit)?.principal;
    if (!principal) continue;
    throw new BilletError(
      'conflict',
      `cannot remove ${unit}: it is a subordinate; remove ${principal}, or their relation`,
    );
  }
}

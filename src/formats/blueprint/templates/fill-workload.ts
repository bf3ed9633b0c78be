// Fills in the templates of a unit's workload, and checks each place in which a secret lands.
import type { Templated } from '../../../model/blueprint/blueprint.ts';
import type { Workload } from '../../../model/blueprint/workload.ts';
import { holdsCommands, kindOf, schemaOf } from '../../../model/catalog/resource-types.ts';
import { BilletError } from '../../../model/errors.ts';
import { fill, formatPath, type Path } from '../../template/template.ts';
import { exposure } from './exposure.ts';

/**
 * These types pass their attributes to programs such as `apt-get` and `useradd`. A user's password goes another way.
 */
const ARGUMENT_TYPES = ['package', 'user', 'group', 'service'];

/**
 * Whether a path outside `resources` is a word of a command. Every item of a list is, except in an export's or a
 * parameter's value.
 */
function isInCommand(path: Path): boolean {
  const [section, , key] = path;
  const isFreeValue = (section === 'exports' && key === 'value') || (section === 'actions' && key === 'params');
  return !isFreeValue && typeof path.at(-1) === 'number';
}

function isArgument(type: string, attribute: string): boolean {
  if (ARGUMENT_TYPES.includes(type)) return attribute !== 'password';
  const schema = schemaOf(type);
  return schema !== undefined && holdsCommands(kindOf(schema, attribute));
}

function refuse(place: string, why: string): never {
  throw new BilletError('invalid', `cannot fill in ${place}: ${why}`);
}

/**
 * Returns the workload, with each resource that holds a secret marked, and the forms that secrets take in it. Throws if
 * a secret would be in a command line or a title. Reading the blueprint cannot rule that out, since exports come later.
 */
export function fillWorkload(written: Templated<Workload>, scope: object): { workload: Workload; forms: string[] } {
  const forms: string[] = [];
  const withSecret = new Set<number>();
  const filled = fill<Workload>(written, scope, (path, found) => {
    forms.push(...found);
    const [section, index, part, attribute] = path;
    if (section !== 'resources') {
      if (isInCommand(path)) refuse(formatPath(path), exposure('its secret'));
      return;
    }
    const type = String(written.resources[Number(index)]?.type);
    const resource = `resources[${index}] (${type})`;
    if (part !== 'parameters')
      refuse(`the title of ${resource}`, 'a title is shown in logs, so it cannot hold a secret; pass it in "env"');
    if (isArgument(type, String(attribute))) refuse(`"${attribute}" of ${resource}`, exposure('its secret'));
    withSecret.add(Number(index));
  });
  if (withSecret.size === 0) return { workload: filled, forms };
  const resources = filled.resources.map((resource, index) =>
    withSecret.has(index) ? { ...resource, holdsSecret: true as const } : resource,
  );
  return { workload: { ...filled, resources }, forms };
}

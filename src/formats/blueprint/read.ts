// Reads a blueprint in billet's own format.
import { checkPlacements, readConstraints } from '../common/placements.ts';
import type { Contents, ReadContext } from '../format.ts';
import { check } from '../yaml/check.ts';
import { entriesOf, get, mapEntries, type Node } from '../yaml/node.ts';
import { readApplication } from './application/application.ts';
import { checkRolloutOrder } from './application/policies.ts';
import { Recipes } from './application/recipes.ts';
import { checkPortClaims } from './port-claims.ts';
import { readRelations } from './relations.ts';
import { blueprintSchema } from './schema/schema.ts';
import { checkSpecialKeys } from './schema/special-keys.ts';
import { Scope } from './templates/scope.ts';

export function readNative(
  root: Node,
  { inputs, storedSources, builtInRecipes, locationTypes, files, problems }: ReadContext,
): Contents {
  const section = get(root, 'applications');
  const entries = entriesOf(section);
  const bodies = entries.map(({ value }) => value);
  check(blueprintSchema(locationTypes), checkSpecialKeys(root, bodies, problems), 'a blueprint', problems);
  if (entries.length === 0 && !problems.within(root) && !(section && problems.has(section))) {
    problems.add(section ?? root, 'there are no applications; add one under "applications"');
  }

  const scope = new Scope(inputs, undefined, problems);
  const machines = mapEntries(get(root, 'machines'), ({ value }) => ({
    constraints: readConstraints(scope.resolveStatic(get(value, 'constraints'), 'constraints'), problems),
  }));
  const applications = new Set(entries.map(({ name }) => name));
  const recipes = new Recipes(builtInRecipes, files, problems);
  const context = { inputs, storedSources, applications, recipes, files, problems };
  const declared = entries.map((entry) => readApplication(entry, context));
  if (checkPlacements(declared, machines, problems)) checkPortClaims(declared, machines, problems);
  checkRolloutOrder(new Map(declared.map(({ entry, body }) => [entry.name, body])), problems);
  const location = scope.resolveStatic(get(root, 'location'), 'location');
  return {
    location: problems.within(get(root, 'location')) ? undefined : location,
    machines,
    applications: Object.fromEntries(declared.map(({ entry, application }) => [entry.name, application])),
    relations: readRelations(get(root, 'relations'), declared, problems),
    usersOf: (input) => declared.filter((each) => each.scope.usedInputs.has(input)).map(({ entry }) => entry.name),
  };
}

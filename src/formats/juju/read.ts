// Reads a Juju bundle's machines, applications and relations.
import { type Blueprint, type Relation, splitEndpoint } from '../../model/blueprint/blueprint.ts';
import { checkPlacements, type Declared, readConstraints } from '../common/placements.ts';
import { readPairs } from '../common/relation-pairs.ts';
import type { Contents, ReadContext } from '../format.ts';
import type { Problems } from '../problems/problems.ts';
import { check } from '../yaml/check.ts';
import { entriesOf, get, mapEntries, type Node, namesOf } from '../yaml/node.ts';
import { type Context, readApplication, readValues } from './application.ts';
import { warnOfIgnoredKeys } from './ignored.ts';
import { refuseKubernetes } from './layout.ts';
import { bundleSchema } from './schema.ts';

function readMachines(section: Node | undefined, declared: Declared[], context: Context): Blueprint['machines'] {
  const used = new Set<string>();
  for (const { application } of declared) {
    if (application.to === 'all') continue;
    for (const placement of application.to) {
      if (placement.kind === 'machine') used.add(placement.machine);
    }
  }
  const machines = mapEntries(section, ({ name, key, value }) => {
    if (!used.has(name)) context.problems.warn(key, `nothing is placed on machine ${name}; it is made all the same`);
    readValues(get(value, 'annotations'), context);
    return { constraints: readConstraints(get(value, 'constraints'), context.problems) };
  });
  if (context.isBare) for (const machine of used) machines[machine] ??= { constraints: '' };
  return machines;
}

/** Warns of an application with no units and no relations. With a relation, it would be taken for a subordinate. */
function warnOfIdle(declared: Declared[], relations: Relation[], problems: Problems): void {
  const related = new Set(relations.flat().map((end) => splitEndpoint(end).application));
  for (const { entry, application } of declared) {
    if (application.units > 0 || get(entry.value, 'num_units') || related.has(entry.name)) continue;
    problems.warn(entry.key, `${entry.name} gets no units, since "num_units" is 0 when it is left out`);
  }
}

/** Reads a bundle. `root` is normalized, and has its overlays merged in. */
export function readBundle(root: Node, isBare: boolean, { files, problems }: ReadContext): Contents {
  refuseKubernetes(root, problems);
  check(bundleSchema, root, 'a bundle', problems);
  warnOfIgnoredKeys(root, problems);
  const section = get(root, 'applications');
  const names = namesOf(section);
  if (names.length === 0 && !(section && problems.has(section))) {
    problems.add(section ?? root, 'there are no applications; add one under "applications"');
  }

  const context = { applications: new Set(names), isBare, files, problems };
  const declared = entriesOf(section).map((entry) => readApplication(entry, context));
  const machines = readMachines(get(root, 'machines'), declared, context);
  checkPlacements(declared, machines, problems);

  const offers = entriesOf(get(root, 'saas'));
  for (const { name, key } of offers) {
    if (context.applications.has(name)) problems.add(key, `${name} is also the name of an application; rename one`);
  }
  const pairs = readPairs(get(root, 'relations'), [...names, ...offers.map(({ name }) => name)], problems);
  const relations: Relation[] = [];
  for (const { ends } of pairs) {
    const [a, b] = ends;
    if (a && b) relations.push([a.text, b.text]);
  }
  warnOfIdle(declared, relations, problems);
  const applications = Object.fromEntries(declared.map(({ entry, application }) => [entry.name, application]));
  return { machines, applications, relations };
}

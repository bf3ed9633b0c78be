import type { Value } from '../../model/value.ts';
import { checkFreeValue } from '../blueprint/schema/values.ts';
import { type Declared, readConstraints, readPlacements } from '../common/placements.ts';
import { type Files, pathFrom, readText } from '../files/files.ts';
import type { Problems } from '../problems/problems.ts';
import { type Entry, entryOf, get, mapEntries, type Node, textOf, toValue } from '../yaml/node.ts';
import { readFlag } from '../yaml/scalars.ts';
import { charmName } from './charm-name.ts';
import { unitCount } from './schema.ts';

export interface Context {
  applications: ReadonlySet<string>;
  isBare: boolean;
  files: Files;
  problems: Problems;
}

/** Reads options or annotations, with their includes. Juju reads YAML 1.1, where a plain `yes` is true. */
export function readValues(section: Node | undefined, { files, problems }: Context): Record<string, Value> {
  if (section) checkFreeValue(section, problems);
  return mapEntries(section, ({ value: node }) => {
    const [, how, path] = /^include-(file|base64):\/\/(.*)$/s.exec(textOf(node) ?? '') ?? [];
    if (path === undefined) {
      return toValue(node, ({ plain, text, value }) => (plain ? readFlag(text) : undefined) ?? value) ?? undefined;
    }
    const file = pathFrom(node, path);
    return problems.attempt(node, () => (how === 'file' ? readText(files, file) : files.read(file).toString('base64')));
  });
}

function countOf(node: Node | undefined): number | undefined {
  return node && unitCount.safeParse(toValue(node)).data;
}

export function readApplication(entry: Entry, context: Context): Declared {
  const { name, key, value: node } = entry;
  const { problems } = context;
  const charm = get(node, 'charm');
  // A fragment may leave the charm out, as `juju deploy` leaves out the application's name.
  const written = textOf(charm)?.trim() || (context.isBare && !charm ? name : '');
  if (!written && !problems.has(charm ?? node)) {
    problems.add(key, `${name} has no "charm"; for one that does nothing, write "charm: ubuntu"`);
  }
  const placement = entryOf(node, 'placement');
  if (placement) problems.add(placement.key, '"placement" is for Kubernetes bundles; for machines, write "to"');

  const { to, places } = readPlacements(get(node, 'to'), context.applications, problems);
  const [count, scale] = [get(node, 'num_units'), get(node, 'scale')];
  if (countOf(count) && countOf(scale)) problems.add(scale, '"scale" means the same as "num_units"; keep one');
  const implied = context.isBare ? to.length || 1 : 0;
  const units = countOf(count) || (countOf(scale) ?? countOf(count) ?? implied);
  let uncounted = count !== undefined && countOf(count) === undefined;
  if (!count && units < to.length) {
    problems.add(get(node, 'to'), `${name} has placements but no units; add "num_units: ${to.length}"`);
    uncounted = true;
  }

  readValues(get(node, 'annotations'), context);
  const definition = {
    kind: 'charm' as const,
    charm: charmName(written),
    options: readValues(get(node, 'options'), context),
    bindings: mapEntries(get(node, 'bindings'), ({ value }) => textOf(value)),
    ...(readFlag(textOf(get(node, 'expose')) ?? '') && { expose: true as const }),
  };
  const constraints = readConstraints(get(node, 'constraints'), problems);
  return { entry, places, uncounted, application: { units, to, constraints, protect: false, definition } };
}

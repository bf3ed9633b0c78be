// Prints the native tree that a Brooklyn file is deployed as, with what the command line added to it.
import { relative, resolve } from 'node:path';
import type { Blueprint } from '../../model/blueprint/blueprint.ts';
import { own, type Value } from '../../model/value.ts';
import { pathFrom } from '../files/files.ts';
import { hasTemplate } from '../template/template.ts';
import { get, itemsOf, mapEntries, type Node, textOf, toValue } from '../yaml/node.ts';
import { printBlueprint } from '../yaml/print.ts';
import { INSTALL_DIRECTORY } from './values/sensors.ts';

const FIRST_STEP = `      - file: ${INSTALL_DIRECTORY}\n`;
const ONCE = '      # Made once for each unit, so an exec that subscribes to it runs once, even if it is edited.\n';

/** Makes a path relative to the current directory, where the printed blueprint is taken to be saved. */
function pathHere(node: Node): Value {
  const written = textOf(node) ?? '';
  if (/^[a-z]+:\/\//i.test(written) || hasTemplate(written)) return written;
  const path = resolve(pathFrom(node, written));
  return relative('.', path).startsWith('..') ? path : relative('.', path);
}

function applicationOf(body: Node): Value {
  const resources = itemsOf(get(body, 'resources')).map((resource) =>
    mapEntries(resource, ({ name, value }) =>
      ['source', 'template'].includes(name) ? pathHere(value) : toValue(value),
    ),
  );
  return mapEntries(body, ({ name, value }) => (name === 'resources' ? resources : toValue(value)));
}

export function translationText(root: Node, { name, location, inputs }: Blueprint, hasNewLocation: boolean): string {
  const written = get(root, 'location');
  const text = printBlueprint({
    name,
    description: textOf(get(root, 'description')),
    // A location with settings is printed as it was read, since reading made its paths absolute.
    location:
      hasNewLocation || written?.kind === 'mapping' ? { ...{ type: location.type }, ...location } : textOf(written),
    inputs: mapEntries(get(root, 'inputs'), ({ name: input, value }) => ({
      ...mapEntries(value, (entry) => toValue(entry.value)),
      ...(own(inputs, input) !== undefined && { default: inputs[input] }),
    })),
    machines: mapEntries(get(root, 'machines'), ({ value }) => toValue(value)),
    applications: mapEntries(get(root, 'applications'), ({ value }) => applicationOf(value)),
    relations: itemsOf(get(root, 'relations')).map((relation) => toValue(relation)),
  });
  return text.replaceAll(`\n    resources:\n${FIRST_STEP}`, `\n    resources:\n${ONCE}${FIRST_STEP}`);
}

import type { Value } from '../../../model/value.ts';
import { quote } from '../../problems/problems.ts';
import { unknown } from '../../problems/suggest.ts';
import { type Entry, entriesOf, entryOf, get, type Node, namesOf } from '../../yaml/node.ts';
import { checkFreeValue, declaredType, typedValue } from '../schema/values.ts';
import type { Binding, Scope } from '../templates/scope.ts';
import type { Expanded } from './recipes.ts';

/** Reads an application's options, over its recipe's defaults, and makes them known to `scope`. */
export function readOptions(application: Entry, { body, declarations }: Expanded, scope: Scope): Record<string, Value> {
  const { problems } = scope;
  const given = get(body, 'options');
  const declared = namesOf(declarations);
  for (const { name, key } of entriesOf(given)) {
    if (declarations && !declared.includes(name)) problems.add(key, unknown('option', name, declared));
  }

  const bindings = new Map<string, Binding>();
  const options = new Map<string, Value>();
  for (const name of new Set([...declared, ...namesOf(given)])) {
    const declaration = get(declarations, name);
    const node: Node | undefined =
      get(given, name) ?? entryOf(declaration ?? given, declaration ? 'default' : name)?.value;
    if (!node) {
      if (!declaration || !problems.has(declaration)) {
        problems.add(
          application.key,
          `${application.name} must set its recipe's option ${quote(name)}, under "options"`,
        );
      }
      bindings.set(name, {});
      continue;
    }
    checkFreeValue(node, problems);
    const type = declaredType(declaration);
    const known = scope.known(node);
    const value = known && typedValue(known, type, `option ${quote(name)}`, problems);
    bindings.set(name, known ? { ...scope.uses(node), value } : scope.uses(node));
    if (known) options.set(name, value ?? null);
    else if (type === 'string') options.set(name, scope.text(node) ?? null);
    else options.set(name, scope.value(node));
  }
  scope.options = bindings;
  return Object.fromEntries(options);
}

import { fail } from '../errors.ts';
import type { Parameter } from '../syntax/ast.ts';
import type { Val } from '../values/value.ts';
import { checkType } from './call.ts';
import type { Scope } from './scope.ts';

/** Gives each parameter of a class, defined type or template its value in `scope`. Undef asks for the default. */
export function bindByName(
  parameters: Parameter[],
  given: (parameter: Parameter) => Val | undefined,
  scope: Scope,
  owner: string,
): void {
  const { variables } = scope;
  for (const parameter of parameters) {
    const value = given(parameter);
    if (value !== undefined && (value !== null || !parameter.fallback)) variables.set(parameter.name, value);
    else if (!parameter.fallback) fail(`${owner} needs a value for its parameter $${parameter.name}`);
  }
  scope.awaited = parameters;
  for (const { name, fallback, type } of parameters) {
    if (fallback && !variables.has(name)) variables.set(name, scope.evaluate(fallback));
    checkType(type, variables.get(name) as Val, scope, () => `${owner}: $${name}`);
  }
  scope.awaited = undefined;
}

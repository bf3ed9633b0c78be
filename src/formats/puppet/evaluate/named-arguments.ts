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
  for (const parameter of parameters) {
    const { name, fallback, type } = parameter;
    let value = given(parameter);
    if (fallback && (value ?? null) === null) value = scope.evaluate(fallback);
    if (value === undefined) fail(`${owner} needs a value for its parameter $${name}`);
    scope.variables.set(
      name,
      checkType(type, value, scope, () => `${owner}: $${name}`),
    );
  }
}

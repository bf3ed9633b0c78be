import { fail, PuppetError } from '../errors.ts';
import type { Expression, Parameter, Routine } from '../syntax/ast.ts';
import { parseParameters } from '../syntax/parser.ts';
import { describeMismatch, isInstance } from '../types/instance.ts';
import { normalizeName, Type } from '../types/type.ts';
import { flatten, type Val } from '../values/value.ts';
import type { Call, Closure, Scope } from './scope.ts';

/** Thrown by `break`, `next` and `return`. It is reported as an error only if nothing catches it. */
export class Jump extends PuppetError {
  readonly kind: 'break' | 'next' | 'return';
  readonly value: Val;

  constructor(kind: Jump['kind'], value: Val) {
    super(`there is nothing here for ${kind}() to leave`);
    this.kind = kind;
    this.value = value;
  }
}

export function catching(kinds: Jump['kind'][], work: () => Val): Val {
  try {
    return work();
  } catch (error) {
    if (error instanceof Jump && kinds.includes(error.kind)) return error.value;
    throw error;
  }
}

/** Fails unless the value is of the type that a parameter or a result was given. */
export function checkType(node: Expression | undefined, value: Val, scope: Scope, what: () => string): Val {
  if (!node) return value;
  const { writtenTypes } = scope.compiler;
  const type = writtenTypes.get(node) ?? scope.evaluate(node);
  if (!(type instanceof Type)) return fail('this is not a type', node.at);
  writtenTypes.set(node, type);
  return isInstance(type, value) ? value : fail(`${what()} ${describeMismatch(type, value)}`);
}

function describeArity(least: number, most: number): string {
  const counted = (count: number): string => `${count} argument${count === 1 ? '' : 's'}`;
  if (most === Infinity) return `at least ${counted(least)}`;
  return least === most ? counted(most) : `${least} to ${counted(most)}`;
}

/** Matches arguments to parameters by position, and makes each a variable of `scope`. */
function bind(parameters: Parameter[], args: Val[], scope: Scope, owner: string): Val[] {
  const least = parameters.findLastIndex(({ fallback, rest }) => !fallback && !rest) + 1;
  const most = parameters.at(-1)?.rest ? Infinity : parameters.length;
  if (args.length < least || args.length > most) {
    fail(`${owner} takes ${describeArity(least, most)}, not ${args.length}`);
  }
  return parameters.map(({ name, type, fallback, rest }, index) => {
    const check = (value: Val): Val => checkType(type, value, scope, () => `${owner}: $${name}`);
    const given = index < args.length || !fallback;
    const value = rest
      ? (given ? args.slice(index) : flatten(scope.evaluate(fallback))).map(check)
      : check(given ? (args[index] as Val) : scope.evaluate(fallback));
    scope.variables.set(name, value);
    return value;
  });
}

function invoke(routine: Routine, args: Val[], outer: Scope, owner: string, exits: Jump['kind'][]): Val {
  const scope = outer.local();
  bind(routine.parameters, args, scope, owner);
  const result = catching(exits, () => scope.run(routine.body));
  return checkType(routine.returns, result, scope, () => `the result of ${owner}`);
}

export function closure(lambda: Routine, scope: Scope): Closure {
  return {
    arity: lambda.parameters.at(-1)?.rest ? Infinity : lambda.parameters.length,
    call: (...args) => {
      scope.compiler.budget.step();
      return invoke(lambda, args, scope, 'the lambda', ['next']);
    },
  };
}

const signatures = new Map<string, Parameter[]>();

export function callFunction(call: Call, args: Val[]): Val {
  const { compiler } = call.scope;
  const name = normalizeName(call.name);
  const found = compiler.findFunction(name);
  const block = 'run' in found ? found.block : undefined;
  if (call.block ? !block : block === 'required')
    fail(`${name}() ${call.block ? 'takes no lambda' : 'needs a lambda'}`);
  if (!('run' in found)) {
    // A function sees the top scope's variables, but not its latest match.
    const outer = compiler.top.local();
    outer.captures = undefined;
    return compiler.budget.call(() => invoke(found, args, outer, `${name}()`, ['return', 'next']));
  }
  const parameters = signatures.get(found.parameters) ?? parseParameters(found.parameters);
  signatures.set(found.parameters, parameters);
  const values = bind(parameters, args, call.scope.local(), `${name}()`);
  compiler.budget.step(call.at);
  return found.run(call, ...(values as never[]));
}

import type { BuiltIn, Call, Closure } from '../evaluate/scope.ts';
import type { Val } from '../values/value.ts';

export type Functions = Record<string, BuiltIn>;

/** A function of its arguments alone. The types of `run` must agree with `parameters`, which is what is checked. */
export function pure(parameters: string, run: (...args: never[]) => Val): BuiltIn {
  return { parameters, run: (_call, ...args) => run(...args) };
}

/** A function that needs its caller's scope or position. */
export function scoped(parameters: string, run: (call: Call, ...args: never[]) => Val): BuiltIn {
  return { parameters, run };
}

export function withLambda(parameters: string, run: (block: Closure, ...args: never[]) => Val): BuiltIn {
  return { parameters, block: 'required', run: ({ block }, ...args) => run(block as Closure, ...args) };
}

export function withOptionalLambda(parameters: string, run: (call: Call, ...args: never[]) => Val): BuiltIn {
  return { parameters, block: 'optional', run };
}

import { fail } from '../../errors.ts';
import { callFunction } from '../../evaluate/call.ts';
import type { BuiltIn, Call } from '../../evaluate/scope.ts';
import { describeMismatch, isInstance } from '../../types/instance.ts';
import { Type } from '../../types/type.ts';
import { literal } from '../../values/display.ts';
import { describeKind, flatten, Hash, type Val } from '../../values/value.ts';
import { type Functions, withOptionalLambda } from '../define.ts';

const POSITIONAL = ['name', 'value_type', 'merge', 'default_value'];
const OPTIONS = [...POSITIONAL, 'override', 'default_values_hash'];

/** Turns the three ways to call `lookup` into one hash of options. */
function optionsOf(args: Val[]): Hash {
  const [first = null, second] = args;
  if (args.length < 1 || args.length > POSITIONAL.length) fail(`lookup() takes 1 to 4 arguments, not ${args.length}`);
  if (first instanceof Hash) return first;
  if (second instanceof Hash) return second.merge(Hash.of({ name: first }));
  return new Hash(args.map((value, index) => [POSITIONAL[index] as string, value]));
}

function lookup({ scope, block }: Call, options: Hash): Val {
  const unknown = options.keys().find((key) => !OPTIONS.includes(key as string));
  if (unknown !== undefined) fail(`lookup() has no option ${literal(unknown)}; it takes ${OPTIONS.join(', ')}`);
  const written = options.get('name') ?? null;
  const names = flatten(written).map((name) =>
    typeof name === 'string' ? name : fail(`a key to look up must be a String, not ${describeKind(name)}`),
  );
  const inOption = (option: string, name: string): Val | undefined => {
    const hash = options.get(option);
    return hash instanceof Hash ? hash.get(name) : undefined;
  };
  const attempts: (() => Val | undefined)[] = [
    ...names.flatMap((name) => [
      () => inOption('override', name),
      () => scope.compiler.hiera.lookup(name, scope, options.get('merge')),
    ]),
    ...names.map((name) => () => inOption('default_values_hash', name)),
    () => (block ? block.call(written) : options.get('default_value')),
  ];
  const type = options.get('value_type') ?? null;
  if (type !== null && !(type instanceof Type))
    fail(`lookup(): the type of the value must be a type, not ${describeKind(type)}`);
  for (const attempt of attempts) {
    const value = attempt();
    if (value === undefined) continue;
    return !type || isInstance(type, value)
      ? value
      : fail(`the lookup of ${literal(written)} ${describeMismatch(type, value)}`);
  }
  return fail(`cannot find a value for ${literal(written)} in Hiera; add one to the data, or give a default`);
}

/** The functions that came before `lookup`. */
function legacy(merge: string, andThen = (_call: Call, value: Val): Val => value): BuiltIn {
  return withOptionalLambda('String $key, *$default', (call: Call, name: string, [fallback]: Val[]) =>
    andThen(
      call,
      lookup(call, Hash.of(fallback === undefined ? { name, merge } : { name, merge, default_value: fallback })),
    ),
  );
}

export const LOOKUP: Functions = {
  lookup: withOptionalLambda('*$arguments', (call: Call, args: Val[]) => lookup(call, optionsOf(args))),
  hiera: legacy('first'),
  hiera_array: legacy('unique'),
  hiera_hash: legacy('hash'),
  hiera_include: legacy('unique', (call, classes) =>
    callFunction({ ...call, name: 'include', block: undefined }, [classes]),
  ),
};

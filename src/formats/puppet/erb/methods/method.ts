import { fail, refuse } from '../../errors.ts';
import type { Scope } from '../../evaluate/scope.ts';
import type { Place } from '../../syntax/source.ts';
import type { Match } from '../../values/rich/regexp.ts';
import type { Val } from '../../values/value.ts';
import { ancestorsOf, Range } from '../objects.ts';

/** What a method may use. There is nothing here that reaches files or processes. */
export interface Invocation {
  name: string;
  args: Val[];
  block: ((...args: Val[]) => Val) | undefined;
  scope: Scope;
  /** Calls a function of the Puppet language. */
  callPuppet(name: string, args: Val[]): Val;
  /** Calls another method. */
  send(receiver: Val, name: string, args: Val[]): Val;
  /** Sets `$1` and the rest. */
  remember(match: Match | undefined): void;
}

export type Method<Self> = (self: Self, call: Invocation) => Val;

/** A key may hold several names, with spaces between them. */
export type Methods<Self> = Record<string, Method<Self>>;

function wrong({ name, args }: Invocation, index: number, wanted: string): never {
  return fail(`Ruby's ${name} needs ${wanted}, not ${index in args ? ancestorsOf(args[index] as Val)[0] : 'nothing'}`);
}

export function argument(call: Invocation, index = 0): Val {
  return index in call.args ? (call.args[index] as Val) : wrong(call, index, 'a value');
}

export function textArgument(call: Invocation, index = 0, fallback?: string): string {
  const value = call.args[index] ?? fallback;
  return typeof value === 'string' ? value : wrong(call, index, 'a String');
}

export function countArgument(call: Invocation, index = 0, fallback?: bigint): number {
  const value = call.args[index] ?? fallback;
  return typeof value === 'bigint' ? Number(value) : wrong(call, index, 'an Integer');
}

export function listArgument(call: Invocation): Val[] {
  const [value] = call.args;
  return Array.isArray(value) ? value : wrong(call, 0, 'an Array');
}

export function blockOf({ name, block }: Invocation): (...args: Val[]) => Val {
  return block ?? fail(`Ruby's ${name} needs a block here`);
}

/** `[start, count]` or `[range]` of a string's characters or an array's items. */
export function section<T>(items: T[], call: Invocation): T[] | null {
  const [range] = call.args;
  const fromEnd = (index: number): number => (index < 0 ? items.length + index : index);
  const start = fromEnd(range instanceof Range ? Number(range.first) : countArgument(call));
  const end =
    range instanceof Range
      ? fromEnd(Number(range.last ?? items.length)) + (range.exclusive ? 0 : 1)
      : start + countArgument(call, 1);
  return start < 0 || start > items.length ? null : items.slice(start, Math.max(start, end));
}

export function unsupported(what: string, at?: Place): never {
  return refuse(`${what} in ERB`, 'do this in the manifest, or use EPP', at);
}

/**
 * Refuses more than `count` arguments, for a method that takes more in Ruby. Ignoring them would silently give another
 * result.
 */
export function upTo<Self>(count: number, method: Method<Self>): Method<Self> {
  return (self, call) => {
    const given = call.args.length;
    return given > count
      ? unsupported(`${call.name} with ${given} argument${given === 1 ? '' : 's'}`)
      : method(self, call);
  };
}

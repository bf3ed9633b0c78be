// Carries the mark of a secret into a range, as in `(1..inputs.pin)`.
import type { Context, Tokenizer } from 'liquidjs';
import { liquidjs } from '../library.ts';
import { isTainted, taint } from './value.ts';

type RangeToken = Extract<ReturnType<Tokenizer['readGroupOrRange']>, { lhs: unknown }>;

function evaluateRange(range: RangeToken, context: Context): unknown[] {
  const { evalToken, toValueSync } = liquidjs();
  const numbers = toValueSync(evalToken(range, context)) as number[];
  const isSecret = [range.lhs, range.rhs].some((end) => isTainted(toValueSync(evalToken(end, context))));
  return isSecret ? numbers.map((number) => taint(number)) : numbers;
}

/**
 * Liquid unwraps the ends of a range, in any tag or filter, and has no hook for that. So its tokenizer is changed to
 * give each range as a grouped expression, which evaluates itself.
 */
export function trackRanges(): void {
  const { Tokenizer, TokenKind, TypeGuards } = liquidjs();
  const { readGroupOrRange } = Tokenizer.prototype;
  Tokenizer.prototype.readGroupOrRange = function (this: Tokenizer): ReturnType<typeof readGroupOrRange> {
    const token = readGroupOrRange.call(this);
    if (!TypeGuards.isRangeToken(token)) return token;
    const initial = { postfix: [token], evaluate: (context: Context): unknown[] => evaluateRange(token, context) };
    return Object.assign(Object.create(token), { kind: TokenKind.FilteredValue, initial, filters: [] });
  };
}

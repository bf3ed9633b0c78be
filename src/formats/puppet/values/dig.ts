import { fail } from '../errors.ts';
import { literal } from './display.ts';
import { describeKind, Hash, type Val } from './value.ts';

/** Splits `a.'b.c'.0` into its steps. Bare digits are an index. */
export function splitKey(key: string): (string | bigint)[] {
  if (!/['".]/.test(key)) return [key];
  const step = /\s*(?:"([^"]+)"|'([^']+)'|([^'".]+))\s*(?:\.(?!$)|$)/gy;
  const steps = [...key.matchAll(step)];
  if (steps.map(([all]) => all).join('') !== key)
    fail(`'${key}' is not a valid key: write steps with dots between them, and quote a step that has a dot`);
  return steps.map(
    ([, double, single, bare = '']) =>
      double ?? single ?? (/^[-+]?\d+$/.test(bare.trim()) ? BigInt(bare) : bare.trim()),
  );
}

/** Follows keys and indexes into a value. Returns undefined if a step is missing. */
export function dig(start: Val | undefined, steps: Val[]): Val | undefined {
  let value = start;
  for (const step of steps) {
    if (value === undefined || value === null || step === null) return undefined;
    if (value instanceof Hash) value = value.get(step);
    else if (Array.isArray(value) && typeof step === 'bigint') value = value.at(Number(step));
    else fail(`cannot look for ${literal(step)} in ${describeKind(value)}`);
  }
  return value;
}

/** Reads a variable and what is inside it, as in `facts.os.family`. */
export function digVariable(key: string, find: (name: string) => Val | undefined): Val | undefined {
  const [name, ...steps] = splitKey(key);
  return dig(find(String(name)), steps);
}

import { fail } from '../errors.ts';

export type Numeric = bigint | number;

export function checkInteger(value: bigint): bigint {
  return BigInt.asIntN(64, value) === value ? value : fail(`${value} is outside the range of a 64-bit Integer`);
}

/** Reads a decimal, octal, hexadecimal or floating-point number, as the language writes them. */
export function parseNumber(text: string): Numeric | undefined {
  const match =
    /^\s*([-+]?)\s*(?:(0[xX][\da-fA-F]+|[1-9]\d*)|(0[0-7]*)|((?:0|[1-9]\d*)(?:\.\d+)?(?:[eE]-?\d+)?))\s*$/.exec(text);
  if (!match) return undefined;
  const [, sign, whole, octal, float] = match;
  if (float) return Number.isFinite(Number(float)) ? Number(sign + float) : undefined;
  const size = BigInt(whole ?? `0o${octal}`);
  return checkInteger(sign === '-' ? -size : size);
}

/** A float as Ruby writes it: always with a point, and with an exponent when very large or small. */
export function floatText(value: number): string {
  if (!Number.isFinite(value)) return String(value);
  const size = Math.abs(value);
  if (size === 0) return Object.is(value, -0) ? '-0.0' : '0.0';
  const withPoint = (digits: string): string => (digits.includes('.') ? digits : `${digits}.0`);
  if (size >= 1e-4 && size < (Number.isInteger(size) ? 1e15 : 1e16)) return withPoint(String(value));
  const [digits = '', exponent = ''] = value.toExponential().split('e');
  return `${withPoint(digits)}e${exponent[0]}${exponent.slice(1).padStart(2, '0')}`;
}

export function truncate(value: Numeric): bigint {
  if (typeof value === 'bigint') return value;
  return Number.isFinite(value) ? BigInt(Math.trunc(value)) : fail(`cannot make an Integer of ${value}`);
}

/** Rounds halves away from zero, as Ruby does. */
export function round(value: number): number {
  return Math.sign(value) * Math.round(Math.abs(value));
}

export function absolute(value: Numeric): Numeric {
  return value < 0 ? -value : value;
}

/** Two Integers give an Integer, and division rounds down. */
export function calculate(operator: '+' | '-' | '*' | '/' | '%', a: Numeric, b: Numeric): Numeric {
  if (typeof a === 'bigint' && typeof b === 'bigint') {
    if (operator === '+') return a + b;
    if (operator === '-') return a - b;
    if (operator === '*') return a * b;
    if (b === 0n) fail('cannot divide by zero');
    const remainder = ((a % b) + b) % b;
    return operator === '%' ? remainder : (a - remainder) / b;
  }
  const [x, y] = [Number(a), Number(b)];
  if (operator === '+') return x + y;
  if (operator === '-') return x - y;
  if (operator === '*') return x * y;
  return operator === '/' ? x / y : x - y * Math.floor(x / y);
}

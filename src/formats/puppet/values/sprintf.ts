import { fail, refuse } from '../errors.ts';
import { checkLimit } from '../limits.ts';
import { inspect, rubyText } from './display.ts';
import { type Numeric, parseNumber, truncate } from './numbers.ts';
import { describeKind, Hash, isNumeric, type Val } from './value.ts';

export interface Directive {
  flags: string;
  width: number;
  precision: number | undefined;
  letter: string;
}

const DIRECTIVE =
  /%([-+ 0#]*)(?:(\d+)\$|<(\w+)>)?([-+ 0#]*)(\d+|\*)?(?:\.(\d*|\*)(?!\*))?(?:<(\w+)>)?(?:\{(\w+)\}|([\s\S]?))/g;

/** Ruby's `sprintf`. */
export function sprintf(format: string, args: Val[]): string {
  let used = 0;
  const at = (index: number): Val =>
    index in args ? (args[index] as Val) : fail(`the format '${format}' needs more values than ${args.length}`);
  const named = (name: string): Val => {
    const value = args[0] instanceof Hash ? args[0].get(name) : undefined;
    return value === undefined ? fail(`the format '${format}' needs a Hash with the key '${name}'`) : value;
  };
  const size = (written: string | undefined): number | undefined =>
    written === undefined ? undefined : Number(written === '*' ? toNumber(at(used++)) : written);
  return format.replace(DIRECTIVE, (all, ...groups: (string | undefined)[]) => {
    const [early, position, earlyName, late, widthText, precisionText, lateName, plainName, letter = 's'] = groups;
    if (all === '%%') return '%';
    const [width = 0, precision] = [size(widthText), size(precisionText)];
    const name = earlyName ?? lateName ?? plainName;
    if (!/[a-zA-Z]/.test(letter)) fail(`'${all}' is not a valid directive of a format; write %% for a percent sign`);
    const value = name ? named(name) : at(position ? Number(position) - 1 : used++);
    return formatValue(value, {
      flags: `${early}${late}${width < 0 ? '-' : ''}`,
      width: Math.abs(width),
      precision,
      letter,
    });
  });
}

function toNumber(value: Val): Numeric {
  const number = typeof value === 'string' ? parseNumber(value) : value;
  return isNumeric(number) ? number : fail(`cannot format ${describeKind(value)} as a number`);
}

export function pad(text: string, { flags, width, precision }: Omit<Directive, 'letter'>): string {
  checkLimit('characters', width);
  const characters = [...text].slice(0, precision);
  const gap = ' '.repeat(Math.max(0, width - characters.length));
  return flags.includes('-') ? characters.join('') + gap : gap + characters.join('');
}

const RADIXES: Record<string, number> = { d: 10, i: 10, u: 10, o: 8, x: 16, b: 2 };

export function formatValue(value: Val, directive: Directive): string {
  const { flags, width, precision, letter } = directive;
  checkLimit('characters', Math.max(width, precision ?? 0));
  if (letter === 's') return pad(rubyText(value), directive);
  if (letter === 'p') return pad(inspect(value), directive);
  if (letter === 'c')
    return pad(typeof value === 'string' ? value : String.fromCodePoint(Number(toNumber(value))), {
      flags,
      width,
      precision: 1,
    });
  if (!'diuoxXbBfeEgG'.includes(letter)) refuse(`%${letter} in a format`, 'use another directive');
  const kind = letter.toLowerCase();
  const radix = RADIXES[kind];
  const number = radix ? truncate(toNumber(value)) : Number(toNumber(value));
  const explicit = ['+', ' '].find((flag) => flags.includes(flag)) ?? '';
  let prefix = number < 0 || Object.is(number, -0) ? '-' : explicit;
  let digits: string;
  if (typeof number === 'number') digits = floatDigits(Math.abs(number), kind, precision ?? 6, flags.includes('#'));
  else {
    const complement = number < 0n && radix !== 10 && !explicit;
    digits = complement
      ? complementOf(number, radix as number)
      : (number < 0n ? -number : number).toString(radix).padStart(precision ?? 0, '0');
    if (complement) prefix = '';
    if (flags.includes('#') && radix !== 10 && number !== 0n) prefix += kind === 'o' ? '0' : `0${kind}`;
  }
  const zeros = flags.includes('0') && !flags.includes('-') && (!radix || precision === undefined);
  const text = prefix + digits.padStart(zeros ? width - prefix.length : 0, '0');
  return pad(letter === kind ? text : text.toUpperCase(), { flags, width, precision: undefined });
}

/** Ruby shows a negative number as endless ones: -255 is `..f01`. */
function complementOf(number: bigint, radix: number): string {
  const top = (radix - 1).toString(radix);
  const digits = (BigInt(radix) ** BigInt(number.toString(radix).length) + number).toString(radix);
  return `..${digits.replace(new RegExp(`^${top}+`), top)}`;
}

/** Rounds the float's exact value, halves to even, as C does and `toFixed` does not. */
function scaled(size: number, places: number): bigint {
  let [whole, shift] = [size, 0n];
  for (; !Number.isInteger(whole); shift++) whole *= 2;
  const power = 10n ** BigInt(Math.abs(places));
  const [top, bottom] = places < 0 ? [BigInt(whole), power << shift] : [BigInt(whole) * power, 1n << shift];
  const [quotient, twice] = [top / bottom, 2n * (top % bottom)];
  return twice > bottom || (twice === bottom && quotient % 2n === 1n) ? quotient + 1n : quotient;
}

function floatDigits(size: number, kind: string, precision: number, keepZeros: boolean): string {
  if (!Number.isFinite(size)) return Number.isNaN(size) ? 'NaN' : 'Inf';
  if (precision > 1000) fail('a format can show at most 1000 digits after the point');
  const point = (digits: bigint, places: number): string => {
    const text = String(digits).padStart(places + 1, '0');
    const full = places > 0 ? `${text.slice(0, -places)}.${text.slice(-places)}` : text;
    return kind === 'g' && !keepZeros && places > 0 ? full.replace(/\.?0+$/, '') : full;
  };
  if (kind === 'f') return point(scaled(size, precision), precision);
  const places = kind === 'g' ? Math.max(precision, 1) - 1 : precision;
  let exponent = Number(size.toExponential().split('e')[1]);
  if (String(scaled(size, places - exponent)).length > places + 1) exponent++;
  const digits = scaled(size, places - exponent);
  if (kind === 'g' && exponent >= -4 && exponent <= places) return point(digits, places - exponent);
  return `${point(digits, places)}e${exponent < 0 ? '-' : '+'}${String(Math.abs(exponent)).padStart(2, '0')}`;
}

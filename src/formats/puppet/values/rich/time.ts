import { fail, refuse } from '../../errors.ts';
import { order } from '../compare.ts';
import { calculate, type Numeric, truncate } from '../numbers.ts';
import { isNumeric, Rich, type Val } from '../value.ts';

const SECOND = 1_000_000_000n;

export function nanoseconds(seconds: Numeric): bigint {
  const whole = truncate(seconds);
  return whole * SECOND + (typeof seconds === 'number' ? BigInt(Math.round((seconds - Number(whole)) * 1e9)) : 0n);
}

export abstract class Time extends Rich {
  readonly nanoseconds: bigint;

  constructor(count: bigint) {
    super();
    this.nanoseconds = count;
  }

  get seconds(): number {
    return Number(this.nanoseconds) / 1e9;
  }

  abstract format(pattern: string, zone?: string): string;

  override compare(other: Time): number {
    return order(this.nanoseconds, other.nanoseconds);
  }
}

const DAYS = 'Sunday Monday Tuesday Wednesday Thursday Friday Saturday'.split(' ');
const MONTHS = 'January February March April May June July August September October November December'.split(' ');
const SHORTHANDS: Record<string, string> = {
  F: '%Y-%m-%d',
  T: '%H:%M:%S',
  X: '%H:%M:%S',
  R: '%H:%M',
  D: '%m/%d/%y',
  x: '%m/%d/%y',
  r: '%I:%M:%S %p',
  c: '%a %b %e %H:%M:%S %Y',
};

type Field = string | [value: number | bigint, width: number, pad?: string];

/** Fills in each directive of a `strftime` pattern, with its flags and width. */
function fillPattern(
  pattern: string,
  field: (letter: string, flags: string, width: number) => Field | undefined,
): string {
  return pattern.replace(/%([-0^_:]*)(\d{0,3})([a-zA-Z%])/g, (all, flags: string, width: string, letter: string) => {
    const found =
      letter === '%'
        ? '%'
        : (field(letter, flags, Number(width)) ?? refuse(`${all} in a time format`, 'use another directive'));
    if (typeof found === 'string') return flags.includes('^') ? found.toUpperCase() : found;
    let pad = found[2] ?? '0';
    if (flags.includes('_')) pad = ' ';
    else if (flags.includes('0')) pad = '0';
    return String(found[0]).padStart(flags.includes('-') ? 0 : Number(width) || found[1], pad);
  });
}

const fraction = (count: bigint, digits: number): string =>
  String(calculate('%', count, SECOND))
    .padStart(9, '0')
    .padEnd(digits, '0')
    .slice(0, digits);

export class Timestamp extends Time {
  readonly kind = 'Timestamp';

  static now(): Timestamp {
    return new Timestamp(BigInt(Date.now()) * 1_000_000n);
  }

  static parse(text: string): Timestamp {
    const match =
      /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d:\d\d)(?:\.(\d{1,9}))?)? ?(?:Z|UTC|GMT|([-+]\d\d):?(\d\d))?$/.exec(text);
    const [, day, time = '00:00:00', digits = '', hours = '+00', minutes = '00'] = match ?? [];
    const milliseconds = Date.parse(`${day}T${time}${hours}:${minutes}`);
    if (Number.isNaN(milliseconds)) fail(`cannot make a Timestamp of '${text}': write it as 2030-01-31T12:00:00 UTC`);
    return new Timestamp(BigInt(milliseconds) * 1_000_000n + BigInt(digits.padEnd(9, '0')));
  }

  toString(): string {
    return this.format('%FT%T.%N %Z');
  }

  format(pattern: string, zone = 'UTC'): string {
    const seconds = Number(calculate('/', this.nanoseconds, SECOND));
    const offset = offsetOf(zone, seconds);
    const date = new Date((seconds + offset * 60) * 1000);
    const [year, hour, weekday] = [date.getUTCFullYear(), date.getUTCHours(), date.getUTCDay()];
    const [dayName = '', monthName = ''] = [DAYS[weekday], MONTHS[date.getUTCMonth()]];
    const dayOfYear = Math.floor((date.getTime() - Date.UTC(year, 0)) / 86_400_000);
    const two = (count: number): string => String(Math.floor(count)).padStart(2, '0');
    return fillPattern(pattern, (letter, flags, width) => {
      const shorthand = SHORTHANDS[letter];
      if (shorthand) return this.format(shorthand, zone);
      const fields: Record<string, Field> = {
        Y: [year, 4],
        C: [Math.floor(year / 100), 2],
        y: [year % 100, 2],
        m: [date.getUTCMonth() + 1, 2],
        B: monthName,
        b: monthName.slice(0, 3),
        h: monthName.slice(0, 3),
        A: dayName,
        a: dayName.slice(0, 3),
        d: [date.getUTCDate(), 2],
        e: [date.getUTCDate(), 2, ' '],
        j: [dayOfYear + 1, 3],
        u: [weekday || 7, 1],
        w: [weekday, 1],
        U: [Math.floor((dayOfYear + 7 - weekday) / 7), 2],
        W: [Math.floor((dayOfYear + 7 - ((weekday + 6) % 7)) / 7), 2],
        H: [hour, 2],
        k: [hour, 2, ' '],
        I: [hour % 12 || 12, 2],
        l: [hour % 12 || 12, 2, ' '],
        p: hour < 12 ? 'AM' : 'PM',
        P: hour < 12 ? 'am' : 'pm',
        M: [date.getUTCMinutes(), 2],
        S: [date.getUTCSeconds(), 2],
        L: fraction(this.nanoseconds, width || 3),
        N: fraction(this.nanoseconds, width || 9),
        s: [seconds, 1],
        z: `${offset < 0 ? '-' : '+'}${two(Math.abs(offset) / 60)}${flags.includes(':') ? ':' : ''}${two(Math.abs(offset) % 60)}`,
        Z: offset === 0 ? 'UTC' : '',
        n: '\n',
        t: '\t',
      };
      return fields[letter];
    });
  }
}

/** In minutes east of UTC. */
function offsetOf(zone: string, seconds: number): number {
  if (/^(UTC|GMT|Z|default)$/i.test(zone)) return 0;
  if (zone === 'current') return -new Date(seconds * 1000).getTimezoneOffset();
  const [, sign, hours, minutes] =
    /^([-+])(\d\d):?(\d\d)$/.exec(zone) ??
    refuse(`the time zone '${zone}'`, "use UTC, 'current' or an offset such as +02:00");
  return (sign === '-' ? -1 : 1) * (Number(hours) * 60 + Number(minutes));
}

const UNITS: [letter: string, size: bigint][] = [
  ['D', 86_400n],
  ['H', 3600n],
  ['M', 60n],
  ['S', 1n],
];

export class Timespan extends Time {
  readonly kind = 'Timespan';

  static parse(text: string): Timespan {
    const match = /^(-?)(?:(?:(?:(\d+)-)?(\d+):)?(\d+):)?(\d+)(?:\.(\d{1,9}))?$/.exec(text);
    if (!match) fail(`cannot make a Timespan of '${text}': write it as DAYS-HH:MM:SS`);
    const seconds = UNITS.reduce((sum, [, size], index) => sum + size * BigInt(match[index + 2] ?? 0), 0n);
    return new Timespan((match[1] ? -1n : 1n) * (seconds * SECOND + BigInt((match[6] ?? '').padEnd(9, '0'))));
  }

  toString(): string {
    return this.format('%D-%H:%M:%S.%N');
  }

  /** Formats the span. The largest unit in the pattern also takes the larger units, so `%H` may exceed 23. */
  format(pattern: string): string {
    const size = this.nanoseconds < 0n ? -this.nanoseconds : this.nanoseconds;
    const largest = UNITS.findIndex(([letter]) => new RegExp(`%[-0_]*\\d*${letter}`).test(pattern));
    const text = fillPattern(pattern, (letter, _flags, width) => {
      if (letter === 'L') return fraction(size, width || 3);
      if (letter === 'N') return width ? fraction(size, width) : fraction(size, 9).replace(/(?<=.)0+$/, '');
      const index = UNITS.findIndex(([unit]) => unit === letter);
      const [unit, above] = [UNITS[index], index > largest ? UNITS[index - 1] : undefined];
      return unit && [(above ? (size / SECOND) % above[1] : size / SECOND) / unit[1], letter === 'D' ? 1 : 2];
    });
    return this.nanoseconds < 0n ? `-${text}` : text;
  }
}

/**
 * Arithmetic in which one operand is a time. A number counts as seconds. Returns undefined for an invalid operation.
 */
export function calculateTime(operator: string, a: Val, b: Val): Val | undefined {
  if (a instanceof Timespan && operator === '/' && b instanceof Timespan) return a.seconds / b.seconds;
  if (a instanceof Timespan && (operator === '*' || operator === '/') && isNumeric(b)) {
    return new Timespan(truncate(calculate(operator, a.nanoseconds, b)));
  }
  const [x, y] = [a, b].map((side) => {
    if (side instanceof Time) return side.nanoseconds;
    return isNumeric(side) ? nanoseconds(side) : undefined;
  });
  if (x === undefined || y === undefined) return undefined;
  const stamps = Number(a instanceof Timestamp) + (operator === '-' ? -1 : 1) * Number(b instanceof Timestamp);
  if ((operator !== '+' && operator !== '-') || (stamps !== 0 && stamps !== 1)) return undefined;
  return new (stamps === 1 ? Timestamp : Timespan)(operator === '+' ? x + y : x - y);
}

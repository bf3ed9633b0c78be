// `String(value, format)`.
import { fail, refuse } from '../errors.ts';
import { display, literal, quote } from '../values/display.ts';
import { floatText, truncate } from '../values/numbers.ts';
import { Regexp } from '../values/rich/regexp.ts';
import { Time } from '../values/rich/time.ts';
import { type Directive, formatValue, pad } from '../values/sprintf.ts';
import { capitalize, strip } from '../values/text.ts';
import { Binary, DEFAULT, describeKind, Hash, isNumeric, Sequence, type Val } from '../values/value.ts';

export function toText(value: Val, format: Val): string {
  if (format === DEFAULT) {
    if (typeof value === 'number') return toText(value, '%f');
    if (value instanceof Regexp) return value.source;
    if (value instanceof Sequence) return literal(value.items);
    return Array.isArray(value) || value instanceof Hash ? literal(value) : display(value);
  }
  if (typeof format !== 'string') return refuse('a hash of formats in String()', 'use map() and join()');
  if (value instanceof Time) return value.format(format);
  const [, flags = '', width, precision, letter] = /^%([-+ 0#[{<(|]*)(\d+)?(?:\.(\d+))?([a-zA-Z])$/.exec(format) ?? [];
  if (!letter) fail(`'${format}' is not a valid format; write one such as %d or %-10s`);
  const directive = {
    flags,
    width: Number(width ?? 0),
    precision: precision === undefined ? undefined : Number(precision),
    letter,
  };
  return formatted(value, directive) ?? fail(`cannot format ${describeKind(value)} with ${format}`);
}

const CASES: Record<string, (text: string) => string> = {
  s: (text) => text,
  c: capitalize,
  C: (text) => text.split('::').map(capitalize).join('::'),
  u: (text) => text.toUpperCase(),
  d: (text) => text.toLowerCase(),
  t: strip,
};

function formatted(value: Val, directive: Directive): string | undefined {
  const { flags, letter } = directive;
  const alternative = flags.includes('#');
  const text = (plain: string | undefined, quoted = alternative): string | undefined =>
    plain === undefined ? undefined : pad(quoted ? quote(plain) : plain, directive);
  if (typeof value === 'string') {
    return letter === 'p'
      ? text(quote(value, { double: alternative }), false)
      : text(CASES[letter]?.(value), alternative && letter !== 's');
  }
  if (isNumeric(value)) {
    if (letter === 's' || letter === 'p')
      return text(typeof value === 'number' ? floatText(value) : String(value), alternative && letter === 's');
    return formatValue(letter === 'c' ? truncate(value) : value, directive);
  }
  if (typeof value === 'boolean') {
    if (!/[tTyYsp]/.test(letter)) return formatValue(BigInt(value), directive);
    const yesOrNo = value ? 'yes' : 'no';
    const word = /y/i.test(letter) ? yesOrNo : String(value);
    return text(
      (letter < 'a' ? capitalize(word) : word).slice(0, alternative && /[ty]/i.test(letter) ? 1 : undefined),
      false,
    );
  }
  if (value === null)
    return text(
      { s: '', p: 'undef', n: 'nil', u: alternative ? 'undefined' : 'undef', v: 'n/a', V: 'N/A' }[letter] ?? 'NaN',
      false,
    );
  if (value instanceof Binary)
    return text(
      {
        s: value.bytes.toString(),
        B: String(value),
        b: `${value}\n`,
        u: String(value).replaceAll('+', '-').replaceAll('/', '_'),
      }[letter],
      false,
    );
  if (value instanceof Regexp && letter === 's') return text(value.source);
  if (!Array.isArray(value) && !(value instanceof Hash))
    return /[sp]/.test(letter) ? text(literal(value), false) : undefined;
  if (alternative) refuse('indented formats in String()', 'leave out the "#"');
  if (!(value instanceof Hash ? /[ahsp]/ : /[asp]/).test(letter)) return undefined;
  const whole = literal(value instanceof Hash && letter === 'a' ? value.entries() : value);
  const delimiters = ['[]', '{}', '<>', '()', '||', ' '].find((pair) => flags.includes(pair[0] as string));
  return delimiters ? `${delimiters.trim().charAt(0)}${whole.slice(1, -1)}${delimiters.charAt(1)}` : whole;
}

import { fail, refuse } from '../../errors.ts';
import type { BuiltIn } from '../../evaluate/scope.ts';
import { Type } from '../../types/type.ts';
import { order } from '../../values/compare.ts';
import { rubyText } from '../../values/display.ts';
import { expandReplacement, Regexp } from '../../values/rich/regexp.ts';
import { sprintf } from '../../values/sprintf.ts';
import { capitalize, chomp, chop, lstrip, rstrip, strip } from '../../values/text.ts';
import {
  describeKind,
  flatten,
  Hash,
  isNumeric,
  mapLeaves,
  Sensitive,
  Sequence,
  unwrapped,
  type Val,
} from '../../values/value.ts';
import { type Functions, pure, scoped } from '../define.ts';

/** Changes a string, or each string in a collection. Numbers pass through. */
function eachString(change: (text: string) => string): BuiltIn {
  return scoped('$value', ({ name }, value: Val) =>
    mapLeaves(value instanceof Sequence ? value.items : value, (leaf) => {
      if (typeof leaf === 'string') return change(leaf);
      return isNumeric(leaf) ? leaf : fail(`${name}() takes strings, not ${describeKind(leaf)}`);
    }),
  );
}

function regexpsOf(pattern: Val): Regexp[] {
  if (pattern instanceof Type) return pattern.actual.values.filter((value) => value instanceof Regexp);
  return [pattern instanceof Regexp ? pattern : new Regexp(pattern as string)];
}

const PATTERN = 'Variant[String, Regexp, Type[Regexp], Type[Pattern]] $pattern';

function regsubst(target: Val, pattern: Val, replacement: string | Hash, flags: string | null): Val {
  if (target instanceof Sensitive) return new Sensitive(regsubst(target.value, pattern, replacement, flags));
  if (Array.isArray(target)) return target.map((item) => regsubst(item, pattern, replacement, flags));
  const options = (flags ?? '').replaceAll('G', '').toLowerCase().replaceAll('e', 'x');
  if (options && typeof pattern !== 'string') fail('regsubst(): the flags E, I and M need a pattern that is a String');
  const [regexp = new Regexp('')] = typeof pattern === 'string' ? [new Regexp(pattern, options)] : regexpsOf(pattern);
  const text = target as string;
  return regexp.replace(text, flags?.includes('G') ?? false, (match) =>
    replacement instanceof Hash
      ? rubyText(replacement.get(match.captures[0] ?? null) ?? null)
      : expandReplacement(replacement, match, text),
  );
}

function match(target: Val, pattern: Val): Val {
  if (Array.isArray(target)) return target.map((item) => match(item, pattern));
  return (
    regexpsOf(pattern)
      .map((regexp) => regexp.match(target as string))
      .find(Boolean)?.captures ?? null
  );
}

/** Numbers compare by size unless one has a leading zero; "-" sorts before ".", and both before anything else. */
function versioncmp(a: string, b: string): number {
  const [left = [], right = []] = [a, b].map((version) => version.match(/[-.]|\d+|[^-.\d]+/g) ?? []);
  for (const [index, x] of left.slice(0, right.length).entries()) {
    const y = right[index] as string;
    if (x === y) continue;
    const separator = ['-', '.'].find((char) => x === char || y === char);
    if (separator) return x === separator ? -1 : 1;
    return /^[1-9]/.test(x) && /^[1-9]/.test(y) ? order(BigInt(x), BigInt(y)) : order(x.toUpperCase(), y.toUpperCase());
  }
  return order(a, b);
}

function shellWord(word: string): string {
  if (/^[\w@%+=:,./-]+$/.test(word)) return word;
  if (!/[!"`$\\]/.test(word)) return `"${word}"`;
  return word.includes("'") ? `"${word.replace(/[!"`$\\]/g, '\\$&')}"` : `'${word}'`;
}

const SCANNERS: Record<string, [pattern: RegExp, read: (text: string) => Val]> = {
  d: [/^[-+]?\d+/, BigInt],
  u: [/^[-+]?\d+/, BigInt],
  i: [/^[-+]?(0[xX][\da-fA-F]+|0[0-7]*|\d+)/, (text) => signed(text, (digits) => digits.replace(/^0(?=\d)/, '0o'))],
  x: [/^[-+]?(0[xX])?[\da-fA-F]+/, (text) => signed(text, (digits) => digits.replace(/^(0[xX])?/, '0x'))],
  o: [/^[-+]?[0-7]+/, (text) => signed(text, (digits) => `0o${digits}`)],
  f: [/^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?/, Number],
  s: [/^\S+/, String],
  c: [/^./su, String],
};

function signed(text: string, prefixed: (digits: string) => string): bigint {
  return (text[0] === '-' ? -1n : 1n) * BigInt(prefixed(text.replace(/^[-+]/, '')));
}

function scanf(text: string, format: string): Val[] {
  const values: Val[] = [];
  let rest = text;
  for (const [all, skip, width, letter] of format.matchAll(/%(\*?)(\d*)(\[[^\]]+\]|[a-zA-Z])|%%|\S|\s+/g)) {
    if (letter !== 'c' && !letter?.startsWith('[')) rest = rest.trimStart();
    if (!letter) {
      const literal = all.trim().slice(-1);
      if (!rest.startsWith(literal)) break;
      rest = rest.slice(literal.length);
      continue;
    }
    const field = rest.slice(0, Number(width) || undefined);
    const [pattern, read = String] = letter.startsWith('[')
      ? []
      : (SCANNERS[letter.toLowerCase().replace(/[eg]/, 'f')] ?? refuse(`${all} in scanf()`, 'use match()'));
    const found = pattern ? pattern.exec(field)?.[0] : new Regexp(`\\A${letter}+`).match(field)?.captures[0];
    if (!found) break;
    if (!skip) values.push(read(found));
    rest = rest.slice(found.length);
  }
  return values;
}

export const STRINGS: Functions = {
  upcase: eachString((text) => text.toUpperCase()),
  downcase: eachString((text) => text.toLowerCase()),
  capitalize: eachString(capitalize),
  camelcase: eachString((text) => text.split('_').map(capitalize).join('')),
  strip: eachString(strip),
  lstrip: eachString(lstrip),
  rstrip: eachString(rstrip),
  chomp: eachString(chomp),
  chop: eachString(chop),
  split: pure(`Variant[String, Sensitive[String]] $text, ${PATTERN}`, (text: Val, pattern: Val) => {
    const fields = (regexpsOf(pattern)[0] ?? new Regexp('')).split(unwrapped(text) as string);
    return text instanceof Sensitive ? new Sensitive(fields) : fields;
  }),
  match: pure(`Variant[String, Array[String]] $text, ${PATTERN}`, match),
  regsubst: pure(
    `Variant[String, Sensitive[String], Array[Variant[String, Sensitive[String]]]] $text, ${PATTERN},
      Variant[String, Hash[String, String]] $replacement, Optional[Pattern[/\\A[GEIM]*\\z/]] $flags = undef, Enum['N', 'U'] $encoding = 'U'`,
    regsubst,
  ),
  sprintf: pure('String $format, *$values', sprintf),
  scanf: {
    parameters: 'String $text, String $format',
    block: 'optional',
    run: ({ block }, text: string, format: string) => (block ? block.call(scanf(text, format)) : scanf(text, format)),
  },
  shellquote: pure('*$words', (words: Val[]) => flatten(words).map(rubyText).map(shellWord).join(' ')),
  versioncmp: pure(
    'String $a, String $b, Boolean $ignore_trailing_zeroes = false',
    (a: string, b: string, trim: boolean) => {
      const normal = (version: string): string =>
        trim ? version.replace(/^[^-]*/, (head) => head.replace(/(?<![.0])[.0]+$/, '')) : version;
      return BigInt(versioncmp(normal(a), normal(b)));
    },
  ),
};

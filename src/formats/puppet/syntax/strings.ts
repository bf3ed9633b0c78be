import { fail } from '../errors.ts';
import type { Source } from './source.ts';
import type { Part, Token } from './token.ts';

export interface Quoting {
  /** The characters that may follow a backslash; `L` stands for a line break. */
  escapes: string;
  interpolates: boolean;
  /** The character that closes the string. A heredoc has an `end` offset instead. */
  quote?: string;
  end?: number;
  margin?: string;
}

export const SINGLE: Quoting = { escapes: "\\'", interpolates: false, quote: "'" };
export const DOUBLE: Quoting = { escapes: '\\$\'"rntsuL', interpolates: true, quote: '"' };

/** Reads the tokens of a `${…}` whose first is at `offset`, and gives the offset after its brace. */
export type ReadExpression = (offset: number) => [tokens: Token[], end: number];

const SPECIAL = /["'\\$\n]/g;
const VARIABLE = /(?:::)?(?:\w+::)*\w+/y;
const UNICODE = /u(?:([\da-fA-F]{4})|\{([\da-fA-F]{1,6})\})/y;
const CONTROLS: Record<string, string> = { r: '\r', n: '\n', t: '\t', s: ' ' };

export function matchAt(pattern: RegExp, text: string, offset: number): RegExpExecArray | null {
  pattern.lastIndex = offset;
  return pattern.exec(text);
}

/** Reads the inside of a string or heredoc, in place, so that its expressions keep their positions. */
export function readString(
  source: Source,
  start: number,
  quoting: Quoting,
  readExpression: ReadExpression,
): [parts: Part[], end: number] {
  const { text } = source;
  const { end = text.length, margin } = quoting;
  const parts: Part[] = [];
  let literal = '';
  let at = start;
  while (at < end) {
    if (margin && text[at - 1] === '\n' && text.startsWith(margin, at)) at = Math.min(at + margin.length, end);
    SPECIAL.lastIndex = at;
    const stop = SPECIAL.test(text) ? Math.min(SPECIAL.lastIndex - 1, end) : end;
    literal += text.slice(at, stop);
    if (stop === end) break;
    const char = text[stop];
    at = stop + 1;
    if (char === quoting.quote) {
      parts.push(literal);
      return [parts, at];
    }
    if (char === '\\' && at < end) {
      const [meaning, length] = readEscape(source, at, quoting.escapes);
      literal += meaning;
      at += length;
      continue;
    }
    const expression = char === '$' && quoting.interpolates ? readInterpolation(source, at, readExpression) : undefined;
    if (expression) {
      parts.push(literal, expression[0]);
      literal = '';
      at = expression[1];
      if (at > end) fail('this "${" is never closed', { source, offset: stop });
    } else literal += char;
  }
  if (quoting.quote) fail('this quote is never closed', { source, offset: start - 1 });
  parts.push(literal);
  return [parts, end];
}

function readInterpolation(source: Source, at: number, readExpression: ReadExpression): [Token[], number] | undefined {
  if (source.text[at] === '{') return readExpression(at + 1);
  const name = matchAt(VARIABLE, source.text, at)?.[0];
  if (!name) return undefined;
  const variable: Token = { kind: 'variable', text: name, parts: undefined, source, offset: at - 1 };
  return [[variable, { ...variable, kind: 'end' }], at + name.length];
}

/** Reads the escape after a backslash. An unknown escape keeps its backslash. */
function readEscape(source: Source, at: number, escapes: string): [meaning: string, length: number] {
  const char = source.text[at] as string;
  if (escapes.includes('L')) {
    if (char === '\n') return ['', 1];
    if (source.text.startsWith('\r\n', at)) return ['', 2];
  }
  if (char === 'L' || !escapes.includes(char)) return ['\\', 0];
  if (char !== 'u') return [CONTROLS[char] ?? char, 1];
  const digits = matchAt(UNICODE, source.text, at);
  if (!digits) return ['\\', 0];
  const code = parseInt((digits[1] ?? digits[2]) as string, 16);
  if (code > 0x10ffff) fail(`\\${digits[0]} is not a Unicode character`, { source, offset: at - 1 });
  return [String.fromCodePoint(code), digits[0].length];
}

const HEREDOC = /@\(([^:/\r\n)]+)(?::[ \t]*[a-z][\w+]+[ \t]*)?(?:\/([\w$]*)[ \t]*)?\)/y;

interface Heredoc {
  quoting: Quoting;
  start: number;
  /** The offset after `@(…)`. */
  afterTag: number;
  /** The offset of the line after its end marker. */
  afterBody: number;
}

/** Finds the extent of the heredoc announced at `offset`. Its body starts at `from`, or else on the next line. */
export function findHeredoc(source: Source, offset: number, from: number | undefined): Heredoc {
  const { text } = source;
  const place = { source, offset };
  const [all, written = '', flags] =
    matchAt(HEREDOC, text, offset) ?? fail('a heredoc starts with @(TAG), @("TAG") or @(TAG:syntax/escapes)', place);
  const quoted = /^"(.*)"$/.exec(written.trim());
  const tag = (quoted?.[1] ?? written).trim();
  if (!tag) fail('this heredoc has an empty tag', place);
  if (flags && /[^trnsuL$]/.test(flags))
    fail(`a heredoc's escapes are among t, r, n, s, u, L and $, not "${flags}"`, place);
  const start = from ?? (text.indexOf('\n', offset) + 1 || text.length);
  const literalTag = tag.replace(/[^\w\s]/g, '\\$&');
  const marker = new RegExp(`(?<=\n)([ \t]*)(?:(\\|)[ \t]*)?(?:(-)[ \t]*)?${literalTag}[ \t]*\r?(?:\n|$)`, 'g');
  const found =
    matchAt(marker, text, start) ?? fail(`this heredoc never ends: no line holds just its tag, ${tag}`, place);
  const lineBreak = text[found.index - 2] === '\r' ? 2 : 1;
  return {
    quoting: {
      escapes: flags === undefined ? '' : `\\${flags || 'trnsuL$'}`,
      interpolates: quoted !== null,
      end: found[3] ? Math.max(start, found.index - lineBreak) : found.index,
      margin: found[2] ? (found[1] as string) : '',
    },
    start,
    afterTag: offset + all.length,
    afterBody: found.index + found[0].length,
  };
}

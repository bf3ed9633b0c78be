import { fail } from '../errors.ts';
import { checkLimit } from '../limits.ts';
import type { Source } from './source.ts';
import { DOUBLE, findHeredoc, matchAt, type Quoting, type ReadExpression, readString, SINGLE } from './strings.ts';
import { KEYWORDS, type Part, type Token } from './token.ts';

const BLANK = /(?:[\t\r\n\p{Zs}]+|#[^\n]*|\/\*[\s\S]*?\*\/)*/uy;
const BLANK_IN_LINE = /(?:[\t\r\p{Zs}]+|#[^\n]*|\/\*[\s\S]*?\*\/)*/uy;
const WORD = /(?:(?:::)?[a-z_](?:[\w-]*\w)?)(?:::[a-z_](?:[\w-]*\w)?)*/y;
const TYPE = /(?:::)?[A-Z]\w*(?:::[A-Z]\w*)*/y;
const VARIABLE = /\$(?:::)?(?:\w+::)*\w+/y;
const NUMBER = /0[xX]\w*|\d+(?:\.\d+)?(?:[eE]-?\d+)?\w*/y;
const REGEXP = /\/(?:[^/\\]|\\[\s\S])*\//y;
const PLAIN_STRING = /'[^'\\]*'|"[^"\\$]*"/y;
const PUNCTUATION = /<<\||\|>>|<\||\|>|=>|==|=~|!=|!~|<=|>=|<<|>>|->|~>|<-|<~|\+>|\+=|-=|@@|[-+*/%=!<>|?:;,.@(){}[\]]/y;
const TAG_END = /-%>[ \t]*(?:\r?\n)?|%>/y;
const TAG = /<%%|%%>|<%[-=#]?/g;

/** The tokens after which a slash is a division, and not the start of a regular expression. */
const OPERANDS = new Set([
  ')',
  ']',
  'name',
  'Type',
  'variable',
  'number',
  'string',
  'text',
  'regexp',
  'true',
  'false',
  '|>',
  '|>>',
]);

export function tokenize(source: Source, { template = false } = {}): Token[] {
  if (source.text.startsWith('\ufeff')) {
    fail('this file starts with a byte-order mark, which Puppet does not allow; save it as UTF-8 without one', {
      source,
      offset: 0,
    });
  }
  return new Lexer(source, 0, 0).read(template ? 'template' : 'manifest');
}

class Lexer {
  readonly #source: Source;
  readonly #text: string;
  readonly #depth: number;
  readonly #tokens: Token[] = [];
  #at: number;
  /** Where code goes on after this line, when heredocs take up the lines that follow. */
  #afterHeredocs: number | undefined;

  constructor(source: Source, at: number, depth: number) {
    checkLimit('nesting', depth, { source, offset: at });
    this.#source = source;
    this.#text = source.text;
    this.#at = at;
    this.#depth = depth;
  }

  read(mode: 'manifest' | 'template' | 'interpolation'): Token[] {
    const start = this.#at;
    let openTag = mode === 'template' ? this.#readTemplateText() : undefined;
    let braces = 0;
    for (;;) {
      let char = this.#text[this.#at];
      // A run ends before the JIT has warmed up, so the commonest cases avoid a regular expression.
      if (char === ' ') char = this.#text[++this.#at];
      if (char === undefined || char <= '#' || char === '/' || char > '~') {
        this.#skipBlank();
        char = this.#text[this.#at];
      }
      if (char === undefined) break;
      if (openTag && this.#take(TAG_END)) {
        if (openTag.kind === '<%=') this.#push('%>', '%>', this.#at - 2);
        openTag = this.#readTemplateText();
        continue;
      }
      if (char === '{') braces++;
      else if (char === '}' && braces-- === 0 && mode === 'interpolation') return this.#finish();
      this.#readToken(char);
    }
    if (mode === 'interpolation') this.#fail('this "${" is never closed', start - 2);
    if (openTag) this.#fail('this tag is never closed with %>', openTag.offset);
    return this.#finish();
  }

  #finish(): Token[] {
    this.#push('end', '', this.#at++);
    return this.#tokens;
  }

  #skipBlank(): void {
    if (this.#afterHeredocs !== undefined) {
      this.#take(BLANK_IN_LINE);
      if (this.#text[this.#at] !== '\n') return;
      this.#at = Math.max(this.#at, this.#afterHeredocs);
      this.#afterHeredocs = undefined;
    }
    BLANK.lastIndex = this.#at;
    BLANK.test(this.#text);
    this.#at = BLANK.lastIndex;
  }

  #readToken(char: string): Token {
    const start = this.#at;
    if (',{}[]();'.includes(char)) return this.#push(char, char, this.#at++);
    if (char === '=' && this.#text[start + 1] === '>') {
      this.#at += 2;
      return this.#push('=>', '=>', start);
    }
    const first = char === ':' && this.#text[start + 1] === ':' ? (this.#text[start + 2] ?? char) : char;
    if ((first >= 'a' && first <= 'z') || first === '_') {
      const word = this.#take(WORD);
      return this.#push(KEYWORDS.has(word) ? word : 'name', word, start);
    }
    if (first >= 'A' && first <= 'Z') return this.#push('Type', this.#take(TYPE), start);
    if (char === "'" || char === '"') {
      const plain = this.#take(PLAIN_STRING);
      if (plain) return this.#push('string', plain.slice(1, -1), start);
      return this.#readString(start, start + 1, char === '"' ? DOUBLE : SINGLE);
    }
    if (char >= '0' && char <= '9') return this.#push('number', this.#take(NUMBER), start);
    if (char === '$') {
      return this.#push(
        'variable',
        this.#take(VARIABLE).slice(1) || this.#fail('a name must follow "$"', start),
        start,
      );
    }
    if (char === '@' && this.#text[start + 1] === '(') return this.#readHeredoc();
    if (char === '/') {
      if (this.#text[start + 1] === '*') this.#fail('this comment is never closed with */', start);
      const regexp = OPERANDS.has(this.#tokens.at(-1)?.kind ?? '') || this.#dividesBlock() ? '' : this.#take(REGEXP);
      if (regexp) return this.#push('regexp', regexp.slice(1, -1).replaceAll('\\/', '/'), start);
    }
    const punctuation = this.#take(PUNCTUATION) || this.#fail(describeStray(this.#text.codePointAt(start) ?? 0), start);
    return this.#push(punctuation, punctuation, start);
  }

  /** After a brace, a slash starts the next option of a case, unless no other slash closes it on that line. */
  #dividesBlock(): boolean {
    return this.#tokens.at(-1)?.kind === '}' && !matchAt(/\/.*\//y, this.#text, this.#at);
  }

  #readString(start: number, inside: number, quoting: Quoting): Token {
    const readExpression: ReadExpression = (offset) => {
      const lexer = new Lexer(this.#source, offset, this.#depth + 1);
      return [lexer.read('interpolation'), lexer.#at];
    };
    const [parts, end] = readString(this.#source, inside, quoting, readExpression);
    this.#at = end;
    return parts.length === 1 ? this.#push('string', parts[0] as string, start) : this.#push('text', '', start, parts);
  }

  #readHeredoc(): Token {
    const { quoting, start, afterTag, afterBody } = findHeredoc(this.#source, this.#at, this.#afterHeredocs);
    const token = this.#readString(this.#at, start, quoting);
    this.#at = afterTag;
    this.#afterHeredocs = afterBody;
    return token;
  }

  /** Reads an EPP template's text up to the next tag that holds code, and gives that tag. */
  #readTemplateText(): { kind: string; offset: number } | undefined {
    const start = this.#at;
    let text = '';
    for (;;) {
      const found = matchAt(TAG, this.#text, this.#at);
      const [kind, offset] = found ? [found[0], found.index] : ['', this.#text.length];
      text += this.#text.slice(this.#at, offset);
      this.#at = offset + kind.length;
      if (kind === '<%%' || kind === '%%>') {
        text += kind.replace('%%', '%');
        continue;
      }
      if (kind === '<%-' || (kind === '<%#' && this.#text[this.#at] === '-'))
        text = text.replace(/(?<![ \t])[ \t]+$/, '');
      if (kind === '<%#') {
        if (!this.#take(/[\s\S]*?(?:-%>[ \t]*(?:\r?\n)?|(?<!%)%>)/y))
          this.#fail('this comment is never closed with %>', offset);
        continue;
      }
      if (text) this.#push('render', text, start);
      if (kind === '<%=') this.#push(kind, kind, offset);
      return found ? { kind, offset } : undefined;
    }
  }

  #take(pattern: RegExp): string {
    const start = this.#at;
    pattern.lastIndex = start;
    if (!pattern.test(this.#text)) return '';
    this.#at = pattern.lastIndex;
    return this.#text.slice(start, this.#at);
  }

  #push(kind: string, text: string, offset: number, parts?: Part[]): Token {
    const token = { kind, text, parts, source: this.#source, offset };
    this.#tokens.push(token);
    return token;
  }

  #fail(message: string, offset: number): never {
    return fail(message, { source: this.#source, offset });
  }
}

function describeStray(code: number): string {
  const char = String.fromCodePoint(code);
  const number = `U+${code.toString(16).toUpperCase().padStart(4, '0')}`;
  if ('‘’“”'.includes(char)) return `syntax error: ${char} is a typographic quote; write ' or " instead`;
  return `syntax error: unexpected character ${/\p{C}/u.test(char) ? number : `"${char}" (${number})`}`;
}

// Rewrites a Ruby regular expression for JavaScript's engine, whose anchors, classes and flags differ. The
// oniguruma-to-es library is not used: it takes six times as long to start, and matches `a(?i)b|c` and `a{2}?`
// differently from Ruby.
import { BilletError, messageOf } from '../../model/errors.ts';
import { own } from '../../model/value.ts';

const MAX_DEPTH = 200;

export interface Translation {
  /**
   * The translated expression. Ruby's groups are named g1, g2 and so on, since the translation adds groups of its own.
   */
  pattern: RegExp;
  /** Ruby's name for each group, or ''. */
  groups: string[];
}

const translations = new Map<string, Translation>();

export function translate(source: string, flags: string): Translation {
  const key = `${flags}/${source}`;
  const translation = translations.get(key) ?? new Translator(source).run(flags);
  // An agent compiles again and again, so the cache must not grow for ever.
  if (translations.size > 1000) translations.clear();
  translations.set(key, translation);
  return translation;
}

const SHORTHANDS: Record<string, string> = { d: '0-9', w: '\\w', s: ' \\t-\\r', h: '0-9a-fA-F' };
const ANCHORS: Record<string, string> = {
  A: '^',
  z: '$',
  Z: '(?=\\n?$)',
  b: '\\b',
  B: '\\B',
  R: '(?:\\r\\n|[\\n-\\r])',
};
const CONTROLS: Record<string, string> = { n: '\n', t: '\t', r: '\r', f: '\f', v: '\v', a: '\x07', e: '\x1b', b: '\b' };
const POSIX: Record<string, string> = {
  alnum: '\\p{Alphabetic}\\p{Nd}',
  alpha: '\\p{Alphabetic}',
  ascii: '\\0-\\x7f',
  blank: '\\p{Zs}\\t',
  cntrl: '\\p{Cc}',
  digit: '\\p{Nd}',
  graph: '\\p{L}\\p{M}\\p{N}\\p{P}\\p{S}',
  lower: '\\p{Lowercase}',
  print: '\\p{L}\\p{M}\\p{N}\\p{P}\\p{S}\\p{Zs}',
  punct: '\\p{P}$+<=>\\u{5e}`|~',
  space: '\\p{White_Space}',
  upper: '\\p{Uppercase}',
  word: '\\p{L}\\p{M}\\p{Nd}\\p{Pc}',
  xdigit: '0-9a-fA-F',
};

const encode = (char: string): string => (/\w/.test(char) ? char : `\\u{${char.codePointAt(0)?.toString(16)}}`);

/** The inside of a class that holds the characters from `low` to `high`. */
function span(low: string, high: string, ignoreCase: boolean): string {
  if (low === high) {
    const forms = ignoreCase ? [low, low.toLowerCase(), low.toUpperCase()] : [low];
    return [...new Set(forms)]
      .filter((form) => form.length === low.length)
      .map(encode)
      .join('');
  }
  let inside = `${encode(low)}-${encode(high)}`;
  if (!ignoreCase) return inside;
  for (const [first, last] of [
    ['a', 'z'],
    ['A', 'Z'],
  ] as const) {
    const from = low > first ? low : first;
    const to = high < last ? high : last;
    const swap = (char: string): string => String.fromCharCode(char.charCodeAt(0) ^ 32);
    if (from <= to) inside += `${swap(from)}-${swap(to)}`;
  }
  return inside;
}

class Translator {
  readonly #source: string;
  readonly #groups: string[] = [];
  #at = 0;
  #depth = 0;
  #atomics = 0;

  constructor(source: string) {
    this.#source = source;
  }

  run(flags: string): Translation {
    const text = this.#alternatives(flags);
    if (this.#at < this.#source.length) this.#fail('a ")" closes nothing');
    try {
      return { pattern: new RegExp(text, 'gu'), groups: this.#groups };
    } catch (error) {
      return this.#fail(messageOf(error).split(': ').at(-1)?.toLowerCase() ?? '');
    }
  }

  #alternatives(flags: string): string {
    if (++this.#depth > MAX_DEPTH) this.#fail(`it passes the limit of ${MAX_DEPTH} levels of nested expressions`);
    let text = '';
    for (;;) {
      this.#skipComments(flags);
      if (this.#at === this.#source.length || this.#source[this.#at] === ')') break;
      const change = this.#take(/\(\?([imx]*)(?:-([imx]*))?\)/y);
      if (change) text += `(?:${this.#alternatives(changeFlags(flags, change))})`;
      else text += this.#take(/\|/y) ? '|' : this.#repeated(this.#atom(flags), flags);
    }
    this.#depth--;
    return text;
  }

  #skipComments(flags: string): void {
    this.#take(flags.includes('x') ? /(?:\s|#[^\n]*|\(\?#[^)]*\))*/y : /(?:\(\?#[^)]*\))*/y);
  }

  #repeated(atom: string, flags: string): string {
    for (let text = atom; ; ) {
      this.#skipComments(flags);
      const found = this.#take(/([*+?])([?+]?)|\{\d+\}|\{(?:\d+,\d*|,\d+)\}\??/y);
      if (!found) return text;
      text = found[2] === '+' ? this.#atomic(`(?:${text})${found[1]}`) : `(?:${text})${found[0].replace('{,', '{0,')}`;
    }
  }

  /** A look-ahead never backtracks, so capturing in one and then matching the capture is atomic. */
  #atomic(text: string): string {
    const name = `a${++this.#atomics}`;
    return `(?:(?=(?<${name}>${text}))\\k<${name}>)`;
  }

  #atom(flags: string): string {
    const char = this.#char();
    if (char === '(') return this.#group(flags);
    if (char === '[') return this.#class(flags);
    if (char === '.') return flags.includes('m') ? '[^]' : '[^\\n]';
    if (char === '^') return '(?:^|(?<=\\n)(?!$))';
    if (char === '$') return '(?![^\\n])';
    if ('*+?'.includes(char)) this.#fail(`"${char}" has nothing to repeat`);
    const special = char === '\\' ? (this.#assertion() ?? this.#namedSet()) : undefined;
    if (special) return special;
    const meant = char === '\\' ? this.#escaped() : char;
    return flags.includes('i') ? `[${span(meant, meant, true)}]` : encode(meant);
  }

  #group(flags: string): string {
    const inside = (inner = flags): string => {
      const text = this.#alternatives(inner);
      return this.#take(/\)/y) ? text : this.#fail('a "(" is never closed');
    };
    const look = this.#take(/\?<?[=!]/y);
    if (look) return `(${look[0]}${inside()})`;
    if (this.#take(/\?>/y)) return this.#atomic(inside());
    const change = this.#take(/\?([imx]*)(?:-([imx]*))?:/y);
    if (change) return `(?:${inside(changeFlags(flags, change))})`;
    const name = this.#take(/\?[<'](\w+)[>']/y)?.[1];
    if (this.#source[this.#at] === '?') this.#refuse(`(${this.#source.slice(this.#at, this.#at + 2)}`);
    // Once one group has a name, those without capture nothing.
    if (!name && /\(\?[<']\w+[>']/.test(this.#source)) return `(?:${inside()})`;
    return `(?<g${this.#groups.push(name ?? '')}>${inside()})`;
  }

  /** After a backslash: an anchor or a back-reference. */
  #assertion(): string | undefined {
    const anchor = this.#take(/[AzZbBR]/y);
    if (anchor) return ANCHORS[anchor[0]];
    const unsupported = this.#take(/[GKX]|g(?=[<'])/y);
    if (unsupported) this.#refuse(`\\${unsupported[0]}`);
    const [, number, name] = this.#take(/([1-9])(?!\d\d)|k[<'](\w+)[>']/y) ?? [];
    return number || name ? `\\k<g${number ?? (this.#groups.indexOf(name as string) + 1 || name)}>` : undefined;
  }

  /** After a backslash: a class such as `\d` or `\p{Alpha}`. */
  #namedSet(): string | undefined {
    const letter = this.#take(/[dwsh]/iy)?.[0];
    if (letter) return `[${letter < 'a' ? '^' : ''}${SHORTHANDS[letter.toLowerCase()]}]`;
    const [, p, caret, name] = this.#take(/([pP])\{(\^?)(\w+)\}/y) ?? [];
    if (!name) return undefined;
    const script = /^(Latin|Greek|Cyrillic|Han|Hiragana|Katakana|Hangul|Arabic|Hebrew|Thai)$/.test(name)
      ? 'Script='
      : '';
    return `[${(p === 'P') !== (caret === '^') ? '^' : ''}${own(POSIX, name.toLowerCase()) ?? `\\p{${script}${name}}`}]`;
  }

  #escaped(): string {
    const [, byte, short, long, octal] =
      this.#take(/x([\da-fA-F]{1,2})|u([\da-fA-F]{4})|u\{(0*[\da-fA-F]{1,5})\}|([0-7]{1,3})/y) ?? [];
    const digits = byte ?? short ?? long ?? octal;
    if (digits) return String.fromCodePoint(parseInt(digits, octal ? 8 : 16));
    const control = this.#take(/(?:c|C-)([@-~])/y)?.[1];
    if (control) return String.fromCharCode(control.charCodeAt(0) & 31);
    const char = this.#char();
    return CONTROLS[char] ?? char;
  }

  #class(flags: string): string {
    if (++this.#depth > MAX_DEPTH) this.#fail(`it passes the limit of ${MAX_DEPTH} levels of nested expressions`);
    const negated = this.#take(/\^/y);
    let text = this.#union(flags, true);
    while (this.#take(/&&/y)) text = `(?=${text})${this.#union(flags, false)}`;
    this.#at++;
    this.#depth--;
    return negated ? `(?:(?!${text})[^])` : `(?:${text})`;
  }

  #union(flags: string, atStart: boolean): string {
    let inside = '';
    const complex: string[] = [];
    for (let first = atStart; first || !/^(\]|&&)/.test(this.#source.slice(this.#at, this.#at + 2)); first = false) {
      if (this.#at >= this.#source.length) this.#fail('a "[" is never closed');
      const [, caret, name] = this.#take(/\[:(\^?)([a-z]+):\]/y) ?? [];
      if (name) {
        const folded = flags.includes('i') && /upper|lower/.test(name) ? 'alpha' : name;
        complex.push(`[${caret}${own(POSIX, folded) ?? this.#fail(`there is no class [:${name}:]`)}]`);
      } else if (this.#take(/\[/y)) complex.push(this.#class(flags));
      else if (this.#take(/\\(?=[dwshDWSH]|[pP]\{\^?\w+\})/y)) complex.push(this.#namedSet() as string);
      else {
        const low = this.#member();
        inside += span(low, this.#take(/-(?![\][]|\\[dwshDWSH])/y) ? this.#member() : low, flags.includes('i'));
      }
    }
    // Classes that overlap must not become alternatives, which would backtrack exponentially.
    return complex.length === 0 ? `[${inside}]` : `(?=${[`[${inside}]`, ...complex].join('|')})[^]`;
  }

  #member(): string {
    const char = this.#char();
    return char === '\\' ? this.#escaped() : char;
  }

  #char(): string {
    return this.#take(/./suy)?.[0] ?? this.#fail('it ends too soon');
  }

  #take(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.#at;
    const found = pattern.exec(this.#source);
    if (found) this.#at = pattern.lastIndex;
    return found;
  }

  #fail(reason: string): never {
    throw new BilletError('invalid', `/${this.#source}/ is not a valid regular expression: ${reason}`);
  }

  #refuse(construct: string): never {
    throw new BilletError(
      'invalid',
      `billet does not support ${construct} in a regular expression; rewrite /${this.#source}/ without it`,
    );
  }
}

function changeFlags(flags: string, [, on = '', off = '']: RegExpExecArray): string {
  return [...(flags + on)].filter((flag) => !off.includes(flag)).join('');
}

import { fail } from '../../errors.ts';
import type { Val } from '../../values/value.ts';
import { RubySymbol } from '../objects.ts';
import type { Ruby } from './ast.ts';
import { NOTHING, Scanner } from './scanner.ts';

const CLOSERS: Record<string, string> = { '(': ')', '[': ']', '{': '}', '<': '>' };
const CONTROLS: Record<string, string> = {
  n: '\n',
  t: '\t',
  r: '\r',
  s: ' ',
  e: '\x1b',
  a: '\x07',
  b: '\b',
  f: '\f',
  v: '\v',
  '\n': '',
};

export const literal = (offset: number, value: Val): Ruby => ({ kind: 'literal', offset, value });

export abstract class LiteralParser extends Scanner {
  /** Reads statements up to a closing brace. */
  protected abstract braced(): Ruby;

  /** A number, string, symbol, regular expression or list of words, if one starts here. */
  protected literal(): Ruby | undefined {
    const offset = this.at;
    const float = this.touch(/-?\d[\d_]*(?:\.\d[\d_]*(?:[eE][-+]?\d+)?|[eE][-+]?\d+)/y)?.[0];
    if (float) return literal(offset, Number(float.replaceAll('_', '')));
    const [, sign, digits] = this.touch(/(-?)(0x[\da-fA-F]+|0b[01]+|0o?[0-7]+|[1-9][\d_]*|0)/y) ?? [];
    if (digits)
      return literal(offset, (sign ? -1n : 1n) * BigInt(digits.replaceAll('_', '').replace(/^0(?=\d)/, '0o')));
    const [, bare, , quoted] = this.touch(/:(?:([a-zA-Z_]\w*[?!]?|[-+*])|(["'])([^"'#\\]*)\2)/y) ?? [];
    if ((bare ?? quoted) !== undefined) return literal(offset, new RubySymbol((bare ?? quoted) as string));

    const [opening, letter, delimiter] = this.touch(/["'/]|%([qQrwW]?)([([{<|!/])/y) ?? [];
    if (!opening) return undefined;
    const style = letter ?? { "'": 'q', '/': 'r' }[opening] ?? 'Q';
    const parts = this.#quoted(delimiter ?? opening, style.toLowerCase() === 'w' ? 'q' : style, offset);
    if (style === 'r')
      return { kind: 'string', offset, parts, flags: (this.touch(/[imxou]*/y)?.[0] ?? '').replace(/[ou]/g, '') };
    if (style.toLowerCase() !== 'w') return { kind: 'string', offset, parts };
    const words = this.code.slice(offset + opening.length, this.at - 1);
    if (style === 'W' && words.includes('#{')) this.refuse('interpolation in %W', offset);
    return { kind: 'array', offset, items: (words.match(/\S+/g) ?? []).map((word) => literal(offset, word)) };
  }

  #quoted(open: string, style: string, offset: number): Ruby[] {
    const close = CLOSERS[open] ?? open;
    const parts: Ruby[] = [];
    let text = '';
    for (let depth = 0; ; ) {
      const char = this.code[this.at++] ?? fail('this string is never closed', { source: this.source, offset });
      if (char === close && depth-- === 0) return [...parts, literal(offset, text)];
      if (char === open && open !== close) depth++;
      const variable = char === '#' && style !== 'q' ? this.touch(/\{|@[a-zA-Z_]\w*/y)?.[0] : undefined;
      if (variable) {
        parts.push(
          literal(offset, text),
          variable === '{' ? this.braced() : { kind: 'variable', offset, name: variable },
        );
        text = '';
      } else if (char !== NOTHING) text += char === '\\' ? this.#escape(style, open + close) : char;
    }
  }

  #escape(style: string, delimiters: string): string {
    const interpreted = style !== 'q' && style !== 'r';
    const [, byte, short, long, octal] =
      (interpreted && this.touch(/x([\da-f]{1,2})|u([\da-f]{4})|u\{([\da-f]{1,5})\}|([0-7]{1,3})/iy)) || [];
    const digits = byte ?? short ?? long ?? octal;
    if (digits) return String.fromCodePoint(parseInt(digits, octal ? 8 : 16));
    const char = this.code[this.at++] ?? '';
    if (interpreted) return CONTROLS[char] ?? char;
    return (style === 'q' ? `\\${delimiters}` : '/').includes(char) ? char : `\\${char}`;
  }
}

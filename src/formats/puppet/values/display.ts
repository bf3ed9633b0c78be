// The three ways in which Puppet turns a value into text.
import { checkLimit } from '../limits.ts';
import { floatText } from './numbers.ts';
import { Regexp } from './rich/regexp.ts';
import { Hash, Rich, type Val } from './value.ts';

function nested(value: Val, arrow: string, leaf: (value: Val) => string): string {
  let text: string;
  if (Array.isArray(value)) text = `[${value.map((item) => nested(item, arrow, leaf)).join(', ')}]`;
  else if (value instanceof Hash) {
    const pairs = value.entries().map((pair) => pair.map((item) => nested(item, arrow, leaf)).join(arrow));
    text = `{${pairs.join(', ')}}`;
  } else return leaf(value);
  checkLimit('characters', text.length);
  return text;
}

function plain(value: Val): string {
  if (value === null) return '';
  return typeof value === 'number' ? floatText(value) : String(value);
}

/** A value as interpolation and EPP write it. */
export function display(value: Val): string {
  return typeof value === 'string' ? value : nested(value, ' => ', plain);
}

/** A value as it would be written in a manifest. */
export function literal(value: Val): string {
  return nested(value, ' => ', (leaf) => {
    if (leaf === null) return 'undef';
    return typeof leaf === 'string' ? quote(leaf) : plain(leaf);
  });
}

const ESCAPES: Record<string, string> = { '\n': '\\n', '\t': '\\t', '\r': '\\r' };
const RUBY_ESCAPES: Record<string, string> = {
  ...ESCAPES,
  '\x1b': '\\e',
  '\x07': '\\a',
  '\b': '\\b',
  '\f': '\\f',
  '\v': '\\v',
  '\x7f': '\\x7F',
};
const hex = (char: string): string => char.charCodeAt(0).toString(16).toUpperCase();

export function quote(text: string, { double = false } = {}): string {
  if (!double && !/[^ -\uffff]/.test(text))
    return `'${text.replace(/\\.|'/g, (part) => (part === "'" ? "\\'" : part))}'`;
  return `"${text.replace(/["$\\]|[^ -\uffff]/g, (char) => ESCAPES[char] ?? (char < ' ' ? `\\u{${hex(char)}}` : `\\${char}`))}"`;
}

/** As Ruby's `to_s`, which ERB and `join` use. */
export function rubyText(value: Val): string {
  if (Array.isArray(value) || value instanceof Hash) return inspect(value);
  return value instanceof Regexp ? value.embedded() : plain(value);
}

/** As Ruby's `inspect`. */
export function inspect(value: Val): string {
  return nested(value, '=>', (leaf) => {
    if (leaf === null) return 'nil';
    if (typeof leaf !== 'string') return leaf instanceof Rich ? leaf.inspect() : plain(leaf);
    // JSON.stringify is far quicker on a long text, and gives the same result if there is no control character or `#{`.
    if (!/\p{Cc}|#[{$@]/u.test(leaf)) return JSON.stringify(leaf);
    const escaped = leaf.replace(/["\\]|#(?=[{$@])|\p{Cc}/gu, (char) =>
      '"\\#'.includes(char) ? `\\${char}` : (RUBY_ESCAPES[char] ?? `\\u${hex(char).padStart(4, '0')}`),
    );
    return `"${escaped}"`;
  });
}

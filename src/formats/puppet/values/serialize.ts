// JSON and YAML, laid out to the byte as Ruby lays them out, so that a file that Puppet wrote stays as it is.
import { fail } from '../errors.ts';
import { checkLimit } from '../limits.ts';
import { plainScalar } from './deserialize.ts';
import { rubyText } from './display.ts';
import { Hash, isNumeric, type Val } from './value.ts';

/** Writes JSON. With a `margin`, each item goes on its own line. */
export function toJson(value: Val, margin?: string): string {
  if (typeof value === 'number' && !Number.isFinite(value)) fail(`cannot write ${rubyText(value)} as JSON`);
  if (value === null || typeof value === 'boolean') return String(value);
  if (isNumeric(value)) return rubyText(value);
  if (!Array.isArray(value) && !(value instanceof Hash)) return JSON.stringify(rubyText(value));
  const inner = margin === undefined ? undefined : `${margin}  `;
  const [open, close] = Array.isArray(value) ? '[]' : '{}';
  const items = Array.isArray(value)
    ? value.map((item) => toJson(item, inner))
    : value.entries().map(([key, item]) => `${toJson(rubyText(key))}:${inner ? ' ' : ''}${toJson(item, inner)}`);
  const start = items.length === 0 && open === '{' ? '' : '\n';
  const text = inner ? `${start}${items.map((item) => inner + item).join(',\n')}\n${margin}` : items.join(',');
  checkLimit('characters', text.length);
  return open + text + close;
}

const WIDTH = 80;
const ESCAPES: Record<string, string> = {
  '\0': '0',
  '\t': 't',
  '\n': 'n',
  '\r': 'r',
  '\x1b': 'e',
  '"': '"',
  '\\': '\\',
};
const NEEDS_ESCAPE = /[^\n -~\xa0-\uffff]|[\ud800-\udfff]/;
const NOT_PLAIN = /^[^\p{L}\d_]|: |:$| #| $|\n/u;

function doubleQuoted(text: string): string {
  const escaped = text.replace(/["\\]|[^ -~\xa0-\uffff]/gu, (char) => {
    const hex = (char.codePointAt(0) as number).toString(16).toUpperCase();
    return `\\${ESCAPES[char] ?? (hex.length > 2 ? `U${hex.padStart(8, '0')}` : `x${hex.padStart(2, '0')}`)}`;
  });
  return `"${escaped}"`;
}

function inline(value: Val): string {
  if (Array.isArray(value) || value instanceof Hash) return Array.isArray(value) ? '[]' : '{}';
  if (value === null || typeof value === 'boolean' || isNumeric(value)) return rubyText(value);
  const text = rubyText(value);
  if (/^[yn]$|^[^\p{L}\d_][^"]*$|\n/u.test(text) || NEEDS_ESCAPE.test(text)) return doubleQuoted(text);
  const looksTyped = /^(0[0-7]*[89]|\d{4}-\d\d?-\d\d?($|[T ]\d)|\d{19,}$)/.test(text) || plainScalar(text) !== text;
  return looksTyped || NOT_PLAIN.test(text) ? `'${text.replaceAll("'", "''")}'` : text;
}

/** Finishes the line `start` with a scalar. What does not fit goes on at `margin`. */
function scalarAfter(start: string, value: Val, margin: string): string {
  if (typeof value === 'string' && value.includes('\n') && !NEEDS_ESCAPE.test(value) && !/ (\n|$)/.test(value)) {
    if (/^\w.*\n$/.test(value)) return `${start} '${value.replaceAll("'", "''")}\n${margin}'\n`;
    let hints = /^[ \n]/.test(value) ? '2' : '';
    if (/(^|\n)\n$/.test(value)) hints += '+';
    else if (!value.endsWith('\n')) hints += '-';
    return `${start} |${hints}\n${value.replace(/^(?=.)/gm, margin).replace(/\n?$/, '\n')}`;
  }
  const [first = '', ...words] = inline(value).split(/(?<=[^ ]) (?=[^ ])/);
  const lines = [value === null ? start : `${start} ${first}`];
  for (const word of words)
    lines.push((lines.at(-1) as string).length > WIDTH ? margin + word : `${lines.pop()} ${word}`);
  return `${lines.join('\n')}\n`;
}

const isFilled = (value: Val): value is Val[] | Hash =>
  Array.isArray(value) ? value.length > 0 : value instanceof Hash && value.size > 0;

/** `first` stands in for the margin of the first line. */
function block(value: Val[] | Hash, margin: string, first = margin): string {
  const deeper = `${margin}  `;
  const parts = Array.isArray(value)
    ? value.map((item, index) => {
        const start = `${index ? margin : first}-`;
        return isFilled(item) ? block(item, deeper, `${start} `) : scalarAfter(start, item, deeper);
      })
    : value.entries().map(([key, item], index) => {
        if (isFilled(key)) fail('cannot write YAML whose keys are arrays or hashes');
        const start = `${index ? margin : first}${inline(key) || "! ''"}:`;
        if (!isFilled(item)) return scalarAfter(start, item, deeper);
        return `${start}\n${block(item, Array.isArray(item) ? margin : deeper)}`;
      });
  const text = parts.join('');
  checkLimit('characters', text.length);
  return text;
}

export function toYaml(value: Val): string {
  const text = isFilled(value) ? `---\n${block(value, '')}` : scalarAfter('---', value, '  ');
  // A text that keeps its last empty lines has the document's end marked.
  return value === null ||
    text
      .match(/ \|2?[-+]?$/gm)
      ?.at(-1)
      ?.endsWith('+')
    ? `${text}...\n`
    : text;
}

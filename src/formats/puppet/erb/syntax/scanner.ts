import { fail } from '../../errors.ts';
import type { Source } from '../../syntax/source.ts';
import { matchAt } from '../../syntax/strings.ts';
import { unsupported } from '../methods/method.ts';

/** Placeholders in the code for a piece of the template's text, and for the two ends of `<%= … %>`. */
const [TEXT, OPEN, CLOSE] = ['\ue000', '\ue001', '\ue002'];

/** Takes the place of a character that an escape drops. */
export const NOTHING = '\ue003';

const TAG = /<%%|(?<=^|\n|%>)[ \t]*<%-|<%[-=#]?/g;
const TAG_END = /(?<!%)%>|-%>(?:\r?\n)?/g;

/** Blanks out all of a template but its Ruby, so that an offset in the code is one in the template. */
function separate(source: Source): [code: string, texts: Map<number, string>] {
  const { text } = source;
  const texts = new Map<number, string>();
  let code = '';
  while (code.length < text.length) {
    const start = code.length;
    const tag = matchAt(TAG, text, start);
    const opening = tag?.[0] ?? '';
    const end = (tag?.index ?? text.length) + (opening === '<%%' ? 2 : 0);
    if (end > start) {
      texts.set(start, text.slice(start, end));
      code += TEXT.padEnd(end - start);
    }
    if (opening === '<%%') code += '\n';
    if (!tag || opening === '<%%') continue;
    const inside = end + opening.length;
    const closing = matchAt(TAG_END, text, inside) ?? fail('this tag is never closed with %>', { source, offset: end });
    const ruby = opening === '<%#' ? '' : text.slice(inside, closing.index).replaceAll('%%>', `${NOTHING}%>`);
    const [before, after] = opening === '<%=' ? [`\n${OPEN}`, `${CLOSE}\n`] : ['\n', '\n'];
    code += before.padEnd(opening.length) + ruby.padEnd(closing.index - inside) + after.padEnd(closing[0].length);
  }
  return [code, texts];
}

const SPACE = /(?:[ \t\r]+|\\\r?\n|#[^\n\ue002]*)*/y;
const SPACE_AND_LINES = /(?:\s+|\\\r?\n|#[^\n\ue002]*)*/y;

/** Ruby's tokens depend on where they stand, so its parser reads characters. */
export class Scanner {
  protected readonly source: Source;
  protected readonly code: string;
  protected readonly texts: Map<number, string>;
  protected at = 0;

  constructor(source: Source) {
    this.source = source;
    [this.code, this.texts] = separate(source);
  }

  /** Consumes a match of `pattern` at the current offset, with no space before it. */
  protected touch(pattern: RegExp): RegExpExecArray | null {
    const found = matchAt(pattern, this.code, this.at);
    if (found) this.at = pattern.lastIndex;
    return found;
  }

  /** Consumes a match of `pattern` after any space on this line. Without a match, the offset stays where it is. */
  protected take(pattern: RegExp): string | undefined {
    const start = this.at;
    this.touch(SPACE);
    const found = this.touch(pattern)?.[0];
    if (found === undefined) this.at = start;
    return found;
  }

  protected sees(pattern: RegExp): boolean {
    const start = this.at;
    const found = this.take(pattern);
    this.at = start;
    return found !== undefined;
  }

  /** Skips space, comments and line breaks, and returns the new offset. */
  protected skipLines(): number {
    this.touch(SPACE_AND_LINES);
    return this.at;
  }

  protected expect(pattern: RegExp, wanted: string): string {
    this.skipLines();
    return this.take(pattern) ?? this.unexpected(wanted);
  }

  protected unexpected(wanted: string): never {
    const offset = this.skipLines();
    const next = matchAt(/\w+|./suy, this.code, offset)?.[0];
    const found =
      next === undefined ? 'the end' : ({ [TEXT]: 'text', [OPEN]: '"<%="', [CLOSE]: '"%>"' }[next] ?? `"${next}"`);
    return fail(`syntax error in Ruby: expected ${wanted}, found ${found}`, { source: this.source, offset });
  }

  protected refuse(what: string, offset: number): never {
    return unsupported(what, { source: this.source, offset });
  }
}

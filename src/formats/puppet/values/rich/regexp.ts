import { isBilletError } from '../../../../model/errors.ts';
import { type Translation, translate } from '../../../../system/ruby/regexp.ts';
import { fail } from '../../errors.ts';
import { checkLimit } from '../../limits.ts';
import { Rich } from '../value.ts';

export interface Match {
  index: number;
  end: number;
  /** The whole match, then each group; null for a group that did not take part. */
  captures: (string | null)[];
  named: Map<string, string | null>;
}

/** One of Ruby's regular expressions. */
export class Regexp extends Rich {
  readonly kind = 'Regexp';
  readonly source: string;
  /** Among `m`, `i` and `x`. */
  readonly flags: string;
  readonly #translation: Translation;

  constructor(source: string, flags = '') {
    super();
    this.source = source;
    this.flags = flags;
    try {
      this.#translation = translate(source, flags);
    } catch (error) {
      if (!isBilletError(error)) throw error;
      fail(error.message);
    }
  }

  static literally(text: string): Regexp {
    return new Regexp(escapeRegexp(text));
  }

  toString(): string {
    return `/${this.source.replace(/\\[\s\S]|\//g, (part) => (part === '/' ? '\\/' : part))}/${this.flags}`;
  }

  /** The expression as Ruby writes it inside another expression: `(?i-mx:…)`. */
  embedded(): string {
    const [on, off] = [true, false].map((wanted) =>
      [...'mix'].filter((flag) => this.flags.includes(flag) === wanted).join(''),
    );
    return `(?${on}${off && `-${off}`}:${this.source})`;
  }

  match(text: string, from = 0): Match | undefined {
    const { pattern, groups } = this.#translation;
    pattern.lastIndex = from;
    const found = pattern.exec(text);
    if (!found) return undefined;
    const match: Match = { index: found.index, end: pattern.lastIndex, captures: [found[0]], named: new Map() };
    for (const [index, name] of groups.entries()) {
      const captured = found.groups?.[`g${index + 1}`] ?? null;
      match.captures.push(captured);
      if (name) match.named.set(name, captured);
    }
    return match;
  }

  *matches(text: string): Generator<Match> {
    for (let match = this.match(text); match; ) {
      yield match;
      const width = (text.codePointAt(match.end) ?? 0) > 0xffff ? 2 : 1;
      match = this.match(text, match.end > match.index ? match.end : match.end + width);
    }
  }

  replace(text: string, all: boolean, replacement: (match: Match) => string): string {
    let result = '';
    let at = 0;
    for (const match of this.matches(text)) {
      result += text.slice(at, match.index) + replacement(match);
      checkLimit('characters', result.length);
      at = match.end;
      if (!all) break;
    }
    return result + text.slice(at);
  }

  /** Splits as Ruby does: groups are kept, and empty fields at the end are dropped unless there is a limit. */
  split(text: string, limit = 0): string[] {
    const fields: string[] = [];
    let at = 0;
    let count = 1;
    for (const { index, end, captures } of this.matches(text)) {
      if (end === index && (index === at || index === text.length)) continue;
      if (count++ === limit) break;
      fields.push(text.slice(at, index), ...captures.slice(1).filter((group) => group !== null));
      at = end;
    }
    if (text) fields.push(text.slice(at));
    while (limit === 0 && fields.at(-1) === '') fields.pop();
    return fields;
  }
}

export function escapeRegexp(text: string): string {
  return text
    .replace(/[.*?+^$|\\(){}[\]# -]/g, '\\$&')
    .replaceAll('\n', '\\n')
    .replaceAll('\t', '\\t');
}

/** Fills in `\1`, `\k<name>` and the like. */
export function expandReplacement(replacement: string, match: Match, text: string): string {
  return replacement.replace(/\\(?:k<(\w+)>|([\d&`'\\]))/g, (_all, name: string | undefined, code: string) => {
    if (name) return match.named.get(name) ?? '';
    if (code === '\\') return code;
    if (code === '`') return text.slice(0, match.index);
    if (code === "'") return text.slice(match.end);
    return match.captures[code === '&' ? 0 : Number(code)] ?? '';
  });
}

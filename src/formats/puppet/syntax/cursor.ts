import { fail } from '../errors.ts';
import type { Token } from './token.ts';

/** A place in a list of tokens whose last is `end`. */
export class Cursor {
  readonly #tokens: Token[];
  #index = 0;
  protected token: Token;

  constructor(tokens: Token[]) {
    this.#tokens = tokens;
    this.token = tokens[0] as Token;
  }

  protected peek(ahead = 1): Token {
    return this.#tokens[this.#index + ahead] ?? (this.#tokens.at(-1) as Token);
  }

  protected next(): Token {
    const { token } = this;
    this.token = this.#tokens[++this.#index] ?? token;
    return token;
  }

  protected is(kind: string): boolean {
    return this.token.kind === kind;
  }

  protected accept(kind: string): boolean {
    if (this.token.kind !== kind) return false;
    this.next();
    return true;
  }

  protected expect(kind: string, wanted?: string): Token {
    return this.token.kind === kind ? this.next() : this.unexpected(wanted ?? `"${kind}"`);
  }

  /** Items with commas between them, and perhaps after the last, up to and including `close`. */
  protected list<T>(close: string, item: () => T): T[] {
    const items: T[] = [];
    while (!this.accept(close)) {
      items.push(item());
      if (!this.accept(',') && !this.is(close)) this.unexpected(`"," or "${close}"`);
    }
    return items;
  }

  protected unexpected(wanted: string): never {
    return fail(`syntax error: expected ${wanted}, found ${describe(this.token)}`, this.token);
  }
}

function describe({ kind, text }: Token): string {
  if (kind === 'end') return 'the end';
  if (kind === 'string' || kind === 'text') return 'a string';
  if (kind === 'render') return 'template text';
  return kind === 'variable' ? `$${text}` : `"${text.trim() || kind}"`;
}

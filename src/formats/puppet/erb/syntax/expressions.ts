import { checkLimit } from '../../limits.ts';
import { matchAt } from '../../syntax/strings.ts';
import { RubySymbol } from '../objects.ts';
import type { Binding, Block, Ruby } from './ast.ts';
import { LiteralParser, literal } from './literals.ts';

const LEVELS = ['.. ...', '||', '&&', '<=> === == != =~ !~', '< <= > >=', '| ^', '&', '<< >>', '+ -', '* / %', '**'];
const PRECEDENCE = new Map(LEVELS.flatMap((level, index) => level.split(' ').map((name) => [name, index + 1])));
const OPERATOR = /\.\.\.?|<=>|===?|!=|[=!]~|[<>]=|(?:\|\||&&|<<|>>|\*\*|[-+*/%<>^]|\|(?!\|)|&(?![&.]))(?!=)/y;
const KEYWORD = /(?:and|or|if|unless|while|until|then|do|end|else|elsif|when|in|rescue|ensure)\b/y;
const NAME = /[a-zA-Z_]\w*(?:[?!](?!=))?/y;
/** After a method's name, what can only be the start of an argument. */
const ARGUMENT = /(?<=\?)[\w@]|[ \t]+(?:["'@$\w(]|:["'\w]|[-*/![][^\s=]|%[qQrwW]\W|\[)/y;

export const call = (offset: number, receiver: Ruby | undefined, name: string, ...args: Ruby[]): Ruby => ({
  kind: 'call',
  offset,
  receiver,
  name,
  args,
});

export abstract class ExpressionParser extends LiteralParser {
  /** A name that has been assigned is a variable from there on; any other is a call. */
  protected locals = new Set<string>();
  /** In the head of a loop, `do` belongs to the loop. */
  protected inLoopHead = false;
  #depth = 0;

  /** Reads up to and including `close`. */
  protected abstract statements(close: RegExp, wanted: string): Ruby;
  /** Reads up to and including `end`, with any `rescue` and `ensure`. */
  protected abstract body(): Ruby;
  /** Reads what starts with this word, if it is a keyword. */
  protected abstract keyword(word: string, offset: number): Ruby | undefined;

  protected braced(): Ruby {
    return this.statements(/\}/y, '"}"');
  }

  protected nested<T>(read: () => T): T {
    checkLimit('nesting', ++this.#depth, { source: this.source, offset: this.at });
    const result = read();
    this.#depth--;
    return result;
  }

  protected expression(): Ruby {
    return this.nested(() => {
      const test = this.#binary(0);
      if (!this.take(/\?/y)) return test;
      const whenTrue = this.expression();
      this.expect(/:/y, '":"');
      return { kind: 'if', offset: test.offset, test, whenTrue, whenFalse: this.expression() };
    });
  }

  #binary(floor: number): Ruby {
    let left = this.nested(() => this.#unary());
    for (;;) {
      const start = this.at;
      const operator = this.take(OPERATOR) ?? '';
      const level = PRECEDENCE.get(operator) ?? 0;
      const offset = this.at - operator.length;
      if (level <= floor) {
        this.at = start;
        return left;
      }
      const endless = level === 1 && this.sees(/[\])]/y);
      const right = endless ? literal(offset, null) : this.#binary(operator === '**' ? level - 1 : level);
      left = operate(offset, operator, left, right);
    }
  }

  #unary(): Ruby {
    const offset = this.skipLines();
    const prefix = this.touch(/!|-(?![\d>])/y)?.[0];
    if (prefix)
      return call(
        offset,
        this.nested(() => this.#unary()),
        prefix === '-' ? '-@' : prefix,
      );
    if (this.touch(/defined\?/y))
      return { kind: 'defined', offset, value: this.sees(/\(/y) ? this.#primary() : this.#binary(0) };
    let value = this.#primary();
    for (let longer = this.#postfix(value); longer; longer = this.#postfix(value)) value = longer;
    return this.#assignment(value) ?? value;
  }

  #assignment(written: Ruby): Ruby | undefined {
    const isName = written.kind === 'call' && !written.receiver && written.args.length === 0;
    const target: Ruby = isName ? { kind: 'variable', offset: written.offset, name: written.name } : written;
    if (target.kind !== 'variable' && !(target.kind === 'call' && target.name === '[]')) return undefined;
    const operator = this.take(/(?:\|\||&&|<<|[-+*/%|&])?=(?![=~>])/y)?.slice(0, -1);
    if (operator === undefined) return undefined;
    if (target.kind === 'variable') this.locals.add(target.name);
    const { offset } = target;
    const value = this.expression();
    return {
      kind: 'assign',
      offset,
      targets: [target],
      value: operator ? operate(offset, operator, target, value) : value,
    };
  }

  #primary(): Ruby {
    const offset = this.skipLines();
    const value = this.literal();
    if (value) return value;
    const variable = this.touch(/@[a-zA-Z_]\w*|\$[1-9]/y)?.[0];
    if (variable) return { kind: 'variable', offset, name: variable };
    if (this.touch(/\(/y)) return this.statements(/\)/y, '")"');
    if (this.touch(/\[/y)) return { kind: 'array', offset, items: this.#arguments(/\]/y).args };
    if (this.touch(/\{/y)) {
      const [hash = { kind: 'hash', offset, entries: [] }, extra] = this.#arguments(/\}/y).args;
      return hash.kind === 'hash' && !extra ? hash : this.unexpected('pairs in the hash before this');
    }
    const constant = this.touch(/(?:::)?[A-Z]\w*(?:::[A-Z]\w*)*(?![\w(])/y)?.[0];
    if (constant) return { kind: 'constant', offset, name: constant.replace(/^::/, '') };
    const foreign = this.touch(/`|%x|->|<<[-~]?["'A-Z]|\$\S|@@/y)?.[0];
    if (foreign) this.refuse(`"${foreign}"`, offset);
    const name =
      (!this.sees(KEYWORD) || this.sees(/(?:if|unless|while|until)\b/y) ? this.touch(NAME)?.[0] : undefined) ??
      this.unexpected('a value');
    const isLocal = this.locals.has(name) && this.code[this.at] !== '(';
    return isLocal
      ? { kind: 'variable', offset, name }
      : (this.keyword(name, offset) ?? this.#call(offset, undefined, name));
  }

  #postfix(receiver: Ruby): Ruby | undefined {
    if (receiver.kind === 'variable' ? this.take(/\[/y) : this.touch(/\[/y)) {
      return call(this.at - 1, receiver, '[]', ...this.#arguments(/\]/y).args);
    }
    const dot = this.touch(/\s*&?\.(?!\.)|::(?=[a-z])/y)?.[0];
    if (!dot) return undefined;
    return this.#call(this.skipLines(), receiver, this.expect(NAME, "a method's name"), dot.includes('&'));
  }

  #call(offset: number, receiver: Ruby | undefined, name: string, safe = false): Ruby {
    const bare = matchAt(ARGUMENT, this.code, this.at) && !this.sees(KEYWORD);
    const close = this.touch(/\(/y) ? /\)/y : undefined;
    const { args, block } = close || bare ? this.#arguments(close) : { args: [] };
    return { kind: 'call', offset, receiver, name, args, block: block ?? this.#block(), safe };
  }

  /**
   * Reads arguments. Without `close`, the list ends at the first argument that no comma follows. Trailing pairs make
   * one hash.
   */
  #arguments(close?: RegExp): { args: Ruby[]; block?: Block | undefined } {
    const args: Ruby[] = [];
    const entries: [Ruby, Ruby][] = [];
    let block: Block | undefined;
    do {
      const offset = this.skipLines();
      if (close && this.sees(close)) break;
      const [, method, label] = this.touch(/&:(\w+[?!]?|[-+*])|([a-zA-Z_]\w*):(?!:)/y) ?? [];
      if (method) block = { parameters: ['it'], body: call(offset, { kind: 'variable', offset, name: 'it' }, method) };
      else if (label) entries.push([literal(offset, new RubySymbol(label)), this.expression()]);
      else {
        const value = this.item();
        if (this.take(/=>/y)) entries.push([value, this.expression()]);
        else args.push(value);
      }
    } while (this.take(/,/y));
    if (close) this.expect(close, `"," or "${close.source.slice(1)}"`);
    if (entries[0]) args.push({ kind: 'hash', offset: entries[0][0].offset, entries });
    return { args, block };
  }

  protected item(): Ruby {
    const offset = this.skipLines();
    return this.touch(/\*/y) ? { kind: 'splat', offset, value: this.expression() } : this.expression();
  }

  #block(): Block | undefined {
    const opening = this.take(this.inLoopHead ? /\{/y : /\{|do\b/y);
    if (!opening) return undefined;
    const outer = this.locals;
    this.locals = new Set(outer);
    this.skipLines();
    const parameters = !this.take(/\|\|/y) && this.take(/\|/y) ? this.bindings(/\|/y, '"|"') : [];
    const body = opening === '{' ? this.braced() : this.body();
    this.locals = outer;
    return { parameters, body };
  }

  protected bindings(close: RegExp, wanted: string): Binding[] {
    const bindings: Binding[] = [];
    do {
      const binding = this.take(/\(/y)
        ? this.nested(() => this.bindings(/\)/y, '")"'))
        : this.expect(/[a-z_]\w*/y, 'a name');
      if (typeof binding === 'string') this.locals.add(binding);
      bindings.push(binding);
    } while (this.take(/,/y));
    this.expect(close, wanted);
    return bindings;
  }
}

export function operate(offset: number, operator: string, left: Ruby, right: Ruby): Ruby {
  return operator === '&&' || operator === '||'
    ? { kind: 'logic', offset, operator, left, right }
    : call(offset, left, operator, right);
}

import { fail, locate } from '../errors.ts';
import { checkLimit } from '../limits.ts';
import { parseNumber } from '../values/numbers.ts';
import { Regexp } from '../values/rich/regexp.ts';
import { DEFAULT, type Val } from '../values/value.ts';
import type { BinaryOperator, Expression, Option, Parameter, Routine } from './ast.ts';
import { checkOptions, checkParameters, checkVariable } from './checks.ts';
import { Cursor } from './cursor.ts';
import type { Place } from './source.ts';
import type { Token } from './token.ts';

const LEVELS = ['or', 'and', '?', '< <= > >=', '== !=', '<< >>', '+ -', '* / %', '=~ !~', 'in'];
const PRECEDENCE = new Map(LEVELS.flatMap((level, index) => level.split(' ').map((name) => [name, index + 1])));
const UNARY = LEVELS.length;
const PREFIXES = { '!': 'not', '-': 'negate', '*': 'splat' } as const;

/** The part of the grammar that yields values. Statements, which expressions may hold, are left to a subclass. */
export abstract class ExpressionParser extends Cursor {
  protected depth = 0;

  protected abstract assignment(): Expression;
  protected abstract block(): Expression[];
  protected abstract collector(type: Expression): Expression;
  protected abstract interpolation(tokens: Token[]): Expression;

  protected expression(floor = 0): Expression {
    checkLimit('nesting', ++this.depth, this.token);
    let left = this.#operand();
    for (;;) {
      const at = this.token;
      const level = PRECEDENCE.get(at.kind);
      if (level === undefined) {
        const longer = this.#postfix(left);
        if (!longer) break;
        left = longer;
      } else if (level <= floor) break;
      else if (this.next().kind === '?') left = this.#selector(left, at);
      else left = { kind: 'binary', at, operator: at.kind as BinaryOperator, left, right: this.expression(level) };
    }
    this.depth--;
    return left;
  }

  #operand(): Expression {
    const at = this.token;
    switch (at.kind) {
      case 'string':
        return this.#literal(at.text);
      case 'name':
      case 'type':
        return { kind: 'word', at, name: this.next().text };
      case 'variable':
        return { kind: 'variable', at, name: checkVariable(this.next()) };
      case 'Type':
        return { kind: 'type', at, name: this.next().text.replace(/^::/, '') };
      case 'text': {
        const parts = this.next().parts ?? [];
        return {
          kind: 'text',
          at,
          parts: parts.map((part) => (typeof part === 'string' ? part : this.interpolation(part))),
        };
      }
      case 'number':
        return this.#literal(this.located(() => parseNumber(at.text) ?? fail(`${at.text} is not a valid number`)));
      case 'regexp':
        return this.#literal(this.located(() => new Regexp(at.text)));
      case 'true':
      case 'false':
        return this.#literal(at.kind === 'true');
      case 'undef':
        return this.#literal(null);
      case 'default':
        return this.#literal(DEFAULT);
      case '!':
      case '-':
      case '*':
        this.next();

        return { kind: PREFIXES[at.kind], at, operand: this.expression(UNARY) };
      case '(': {
        this.next();
        const inner = this.assignment();
        this.expect(')');
        return inner;
      }
      case '[':
        this.next();
        return { kind: 'array', at, items: this.list(']', () => this.#item()) };
      case '{':
        this.next();
        return { kind: 'hash', at, entries: this.list('}', () => this.#pair()) };
      case 'if':
      case 'unless':
        return this.#conditional();
      case 'case':
        return this.#case();
      case 'render':
        return { kind: 'render', at, value: this.#literal(at.text) };
      case '<%=': {
        this.next();
        const value = this.assignment();
        this.expect('%>');
        return { kind: 'render', at, value };
      }
      default:
        return this.unexpected('a value');
    }
  }

  #literal(value: Val): Expression {
    return { kind: 'literal', at: this.next(), value };
  }

  protected located<T>(work: () => T): T {
    try {
      return work();
    } catch (error) {
      throw locate(error, this.token);
    }
  }

  /** An argument or an element. Pairs with no braces around them make one hash. */
  #item(): Expression {
    const first = this.#entry();
    if (!this.accept('=>')) return first;
    const entries: [Expression, Expression][] = [[first, this.#entry()]];
    while (this.is(',') && this.peek(2).kind === '=>') {
      this.next();
      entries.push(this.#pair());
    }
    return { kind: 'hash', at: first.at, entries };
  }

  #pair(): [Expression, Expression] {
    const key = this.#entry();
    this.expect('=>');
    return [key, this.#entry()];
  }

  #entry(): Expression {
    return this.is('function') ? { kind: 'word', at: this.token, name: this.next().text } : this.assignment();
  }

  #postfix(left: Expression): Expression | undefined {
    const at = this.token;
    switch (at.kind) {
      case '[': {
        // After a space, a bracket starts an array.
        if (/\s/.test(at.source.text[at.offset - 1] ?? '')) return undefined;
        this.next();
        if (this.is(']')) this.unexpected('a key');
        return { kind: 'access', at: left.at, target: left, keys: this.list(']', () => this.#item()) };
      }
      case '(':
        if (!this.#opensArguments() || !(left.kind === 'word' || namesType(left))) return undefined;
        return this.#call(left.at, left.kind === 'word' ? left.name : left, []);
      case '.': {
        this.next();
        const name = this.is('type') ? this.next() : this.expect('name', "a function's name");
        return this.#call(name, name.text, [left]);
      }
      case '<|':
      case '<<|':
        return this.collector(left);
      default:
        return undefined;
    }
  }

  /** A parenthesis at the start of a line begins a new expression. */
  #opensArguments(): boolean {
    const { kind, source, offset } = this.token;
    let before = offset - 1;
    while (source.text[before] === ' ' || source.text[before] === '\t') before--;
    return kind === '(' && source.text[before] !== '\n';
  }

  #call(at: Place, callee: string | Expression, receiver: Expression[]): Expression {
    const written = this.#opensArguments() && this.accept('(') ? this.list(')', () => this.#item()) : [];
    return {
      kind: 'call',
      at,
      callee,
      args: receiver.concat(written),
      lambda: this.is('|') ? this.#lambda() : undefined,
    };
  }

  #lambda(): Routine {
    const at = this.next();
    return { at, parameters: this.parameters('|'), returns: this.returnType(), body: this.block() };
  }

  protected returnType(): Expression | undefined {
    return this.accept('>>') ? this.#typeExpression() : undefined;
  }

  #typeExpression(): Expression {
    const at = this.expect('Type', 'a type');
    const target: Expression = { kind: 'type', at, name: at.text.replace(/^::/, '') };
    return this.accept('[') ? { kind: 'access', at, target, keys: this.list(']', () => this.#item()) } : target;
  }

  parameters(close: string): Parameter[] {
    const parameter = (): Parameter => {
      const type = this.is('Type') ? this.#typeExpression() : undefined;
      const rest = this.accept('*');
      const at = this.expect('variable', 'a parameter');
      return { at, name: at.text, type, rest, fallback: this.accept('=') ? this.expression() : undefined };
    };
    return checkParameters(this.list(close, parameter));
  }

  #conditional(): Expression {
    const at = this.next();
    const test = this.expression();
    const body = this.block();
    let other: Expression[] = [];
    if (at.kind !== 'unless' && this.is('elsif')) other = [this.#conditional()];
    else if (this.accept('else')) other = this.block();
    const [whenTrue, whenFalse] = at.kind === 'unless' ? [other, body] : [body, other];
    return { kind: 'if', at, test, whenTrue, whenFalse };
  }

  #case(): Expression {
    const at = this.next();
    const subject = this.expression();
    const options: Option[] = [];
    this.expect('{');
    do {
      if (this.is(':')) this.unexpected('a value');
      options.push({ patterns: this.list(':', () => this.expression()), body: this.block() });
    } while (!this.accept('}'));
    return { kind: 'case', at, subject, options: checkOptions(options), selector: false };
  }

  #selector(subject: Expression, at: Place): Expression {
    const option = (): Option => {
      const pattern = this.expression();
      this.expect('=>');
      return { patterns: [pattern], body: [this.expression()] };
    };
    const options = this.accept('{') ? this.list('}', option) : [option()];
    return { kind: 'case', at, subject, options: checkOptions(options), selector: true };
  }
}

export function namesType(node: Expression): boolean {
  return node.kind === 'type' || (node.kind === 'access' && namesType(node.target));
}

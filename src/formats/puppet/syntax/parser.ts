import { fail, refuse } from '../errors.ts';
import { checkLimit } from '../limits.ts';
import { Regexp } from '../values/rich/regexp.ts';
import type { Val } from '../values/value.ts';
import type { Arrow, Attribute, Definition, Expression, Form, Node, Parameter, Program, Routine } from './ast.ts';
import { checkDefinition, checkEffect, checkTarget } from './checks.ts';
import { ExpressionParser, namesType } from './expressions.ts';
import { tokenize } from './lexer.ts';
import { Source } from './source.ts';
import { KEYWORDS, type Token } from './token.ts';

export function parseManifest(source: Source): Program {
  return new Parser(tokenize(source)).manifest();
}

export interface Template extends Routine {
  /** Without a list of parameters, a template takes any. */
  declaresParameters: boolean;
}

export function parseTemplate(source: Source): Template {
  return new Parser(tokenize(source, { template: true })).template();
}

export function parseExpression(source: Source): Expression {
  return new Parser(tokenize(source)).whole();
}

export function parseParameters(text: string): Parameter[] {
  return new Parser(tokenize(new Source('built-in', text))).parameters('end');
}

/** The functions that may be called with no parentheses. */
const STATEMENT_CALLS = new Set(
  'include require contain realize tag debug info notice warning err fail import break next return'.split(' '),
);
const ARROWS = new Set(['->', '~>', '<-', '<~']);

class Parser extends ExpressionParser {
  readonly #definitions: Definition[] = [];

  manifest(): Program {
    return { body: this.#statements('end', ''), definitions: this.#definitions };
  }

  template(): Template {
    const at = this.token;
    if (this.is('render') && this.peek().kind === '|') {
      fail("a template's parameters must come before any text; start with <%- and end comments with -%>", this.peek());
    }
    const declaresParameters = this.accept('|');
    const parameters = declaresParameters ? this.parameters('|') : [];
    return { at, declaresParameters, parameters, body: this.#statements('end') };
  }

  whole(): Expression {
    const value = this.assignment();
    this.expect('end', 'the end of the expression');
    return value;
  }

  /** In `${name}`, `${name[0]}` and `${name.f}`, the bare word is a variable. */
  protected interpolation(tokens: Token[]): Expression {
    const [first, second] = tokens as [Token, Token?];
    const alone = second?.kind === 'end';
    const isName =
      first.kind === 'name' ||
      first.kind === 'type' ||
      (first.kind === 'number' && (alone || /^\d+$/.test(first.text)));
    const isKeyword = KEYWORDS.has(first.kind) && first.kind !== 'true' && first.kind !== 'false';
    if ((isName && (alone || second?.kind === '[' || second?.kind === '.')) || (isKeyword && alone))
      first.kind = 'variable';
    const parser = new Parser(tokens);
    parser.depth = this.depth;
    return parser.whole();
  }

  protected block(): Expression[] {
    this.expect('{');
    return this.#statements('}');
  }

  /** Definitions are allowed where there is a `namespace`: at the top of a file, and directly in a class. */
  #statements(close: string, namespace?: string): Expression[] {
    checkLimit('nesting', ++this.depth, this.token);
    const body: Expression[] = [];
    while (!this.accept(close)) {
      if (this.accept(';')) continue;
      if (this.is('end')) this.unexpected('"}"');
      if (this.#startsDefinition()) {
        if (namespace === undefined || (namespace && this.token.kind !== 'class' && this.token.kind !== 'define')) {
          fail(`this ${this.token.kind} must be defined at the top of a file`, this.token);
        }
        this.#definitions.push(this.#definition(namespace));
        continue;
      }
      const previous = body.at(-1);
      body.push(this.#statement());
      if (previous) checkEffect(previous);
    }
    this.depth--;
    return body;
  }

  #statement(): Expression {
    const at = this.token;
    if (at.kind !== 'name' || !STATEMENT_CALLS.has(at.text) || ['(', '.', '}', 'end'].includes(this.peek().kind)) {
      return this.assignment();
    }
    this.next();
    const args = [this.assignment()];
    while (this.accept(',')) args.push(this.assignment());
    return { kind: 'call', at, callee: at.text, args, lambda: undefined };
  }

  protected assignment(): Expression {
    let left = this.#resource();
    while (ARROWS.has(this.token.kind)) {
      const at = this.next();
      left = { kind: 'chain', at, arrow: at.kind as Arrow, left, right: this.#resource() };
    }
    if (this.is('+=') || this.is('-='))
      fail(`"${this.token.kind}" is no longer in the language; assign to a new variable`, this.token);
    if (!this.is('=')) return left;
    checkLimit('nesting', ++this.depth, this.next());
    const value = this.assignment();
    this.depth--;
    return { kind: 'assign', at: left.at, target: checkTarget(left), value };
  }

  #resource(): Expression {
    const at = this.token;
    let form: Form = 'regular';
    if (this.accept('@')) form = 'virtual';
    else if (this.accept('@@')) form = 'exported';
    const type: Expression = this.is('class') ? { kind: 'word', at, name: this.next().text } : this.expression();
    if (form === 'regular' && at.kind !== 'class' && !this.is('{')) return type;
    this.expect('{');
    const after = this.peek().kind;
    if (this.is('}') || after === '=>' || after === '+>') {
      if (form !== 'regular' || type.kind === 'word') fail("this resource has no title; write TYPE { 'TITLE': … }", at);
      const attributes = this.#attributes(type.kind !== 'type');
      this.expect('}', '"," or "}"');
      return type.kind === 'collect' ? { ...type, attributes } : { kind: 'amend', at, target: type, attributes };
    }
    const bodies: Node<'resource'>['bodies'] = [];
    do {
      const title = this.expression();
      this.expect(':', '":" after the title');
      bodies.push({ title, attributes: this.#attributes(false) });
    } while (this.accept(';') && !this.is('}'));
    this.expect('}', '",", ";" or "}"');
    return { kind: 'resource', at, type, form, bodies };
  }

  #attributes(mayAdd: boolean): Attribute[] {
    const attributes: Attribute[] = [];
    while (this.is('name') || this.is('*') || KEYWORDS.has(this.token.kind)) {
      const at = this.next();
      const adds = at.kind !== '*' && this.accept('+>');
      if (!adds) this.expect('=>');
      else if (!mayAdd) fail('"+>" can be used only in an override or a collector', at);
      attributes.push({ at, name: at.text, adds, value: this.expression() });
      if (!this.accept(',')) break;
    }
    return attributes;
  }

  protected collector(type: Expression): Expression {
    if (!namesType(type)) fail('a collector starts with a capitalised type, as in File <| … |>', type.at);
    const exported = this.next().kind === '<<|';
    const close = exported ? '|>>' : '|>';
    const query = this.is(close) ? undefined : this.expression();
    this.expect(close);
    return { kind: 'collect', at: type.at, type, query, exported, attributes: [] };
  }

  #startsDefinition(): boolean {
    const { kind } = this.token;
    if (kind === 'class') return this.peek().kind !== '{';
    return kind === 'type' ? this.peek().kind === 'Type' : kind === 'define' || kind === 'function' || kind === 'node';
  }

  #definition(namespace: string): Definition {
    const at = this.next();
    if (at.kind === 'node') return this.#node(at);
    if (at.kind === 'type') {
      const name = this.next().text.replace(/^::/, '');
      if (!this.accept('=') || this.is('{')) refuse('object types', 'use a Struct', at);
      return { kind: 'alias', at, name, parameters: [], body: [this.expression()] };
    }
    const kind = at.kind as 'class' | 'define' | 'function';
    const name = (namespace && `${namespace}::`) + this.#name();
    const parameters = this.accept('(') ? this.parameters(')') : [];
    const parent = kind === 'class' && this.accept('inherits') ? this.#name() : undefined;
    const returns = kind === 'function' ? this.returnType() : undefined;
    this.expect('{');
    const body = this.#statements('}', kind === 'class' ? name : undefined);
    return checkDefinition({ kind, at, name, parameters, parent, returns, body });
  }

  #name(): string {
    return this.expect('name', 'a name in lower case').text.replace(/^::/, '').toLowerCase();
  }

  #node(at: Token): Definition {
    const hosts: Val[] = [];
    do hosts.push(this.#host());
    while (this.accept(',') && !this.is('{'));
    if (this.is('inherits')) fail('a node block can no longer inherit; move what is shared into a class', this.token);
    return { kind: 'node', at, name: '', hosts, parameters: [], body: this.block() };
  }

  #host(): Val {
    const at = this.token;
    if (at.kind === 'regexp') return this.located(() => new Regexp(this.next().text));
    const part = (): string =>
      ['name', 'number', 'string', 'default'].includes(this.token.kind)
        ? this.next().text
        : this.unexpected("a node's name");
    let name = part();
    while (this.accept('.')) name += `.${part()}`;
    if (/[^\w.-]/.test(name))
      fail(`"${name}" is not a valid name for a node: use letters, digits, "_", "-" and "."`, at);
    return name.toLowerCase();
  }
}

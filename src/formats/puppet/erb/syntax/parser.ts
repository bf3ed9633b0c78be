import type { Source } from '../../syntax/source.ts';
import type { Node, Ruby } from './ast.ts';
import { call, ExpressionParser, operate } from './expressions.ts';
import { literal } from './literals.ts';

export function parseErb(source: Source): Ruby {
  return new Parser(source).template();
}

const END = /end\b/y;
const TEXT = /\ue000/y;
const FOREIGN = new Set('alias BEGIN class END module redo retry self super undef yield __FILE__'.split(' '));

class Parser extends ExpressionParser {
  template(): Ruby {
    return this.statements(/$/y, 'the end');
  }

  protected statements(close: RegExp, wanted: string): Ruby {
    const body = this.#statementsBefore(close, wanted);
    this.expect(close, wanted);
    return body;
  }

  #statementsBefore(close: RegExp, wanted: string): Ruby {
    const { at: offset, inLoopHead } = this;
    const statements: Ruby[] = [];
    this.inLoopHead = false;
    for (let at = this.skipLines(); !this.sees(close); at = this.skipLines()) {
      if (this.touch(/;/y)) continue;
      if (this.sees(/$|[})\ue002]|(?:end|else|elsif|when|rescue|ensure)\b/y)) this.unexpected(wanted);
      if (this.touch(TEXT))
        statements.push({ kind: 'output', offset: at, value: literal(at, this.texts.get(at) ?? '') });
      else if (this.touch(/\ue001/y))
        statements.push({ kind: 'output', offset: at, value: this.nested(() => this.statements(/\ue002/y, '"%>"')) });
      else {
        statements.push(this.#statement());
        if (!this.sees(/[\n;]|$/y) && !this.sees(close)) this.unexpected('the end of the statement');
      }
    }
    this.inLoopHead = inLoopHead;
    return { kind: 'sequence', offset, statements };
  }

  #statement(): Ruby {
    let body = this.#multipleAssignment() ?? this.#condition();
    for (;;) {
      const word = this.take(/(?:if|unless|while|until|rescue)\b/y);
      if (!word) return body;
      const { offset } = body;
      if (word === 'rescue') {
        body = this.#withFallback(body, this.#condition());
        continue;
      }
      const test = this.#test(word);
      body =
        word === 'while' || word === 'until'
          ? { kind: 'while', offset, test, body }
          : { kind: 'if', offset, test, whenTrue: body, whenFalse: literal(offset, null) };
    }
  }

  /** In `a = b rescue c`, the fallback is what gets assigned. */
  #withFallback(body: Ruby, fallback: Ruby): Ruby {
    if (body.kind === 'assign') return { ...body, value: this.#withFallback(body.value, fallback) };
    const rescues = [{ classes: [], name: undefined, body: fallback }];
    return { kind: 'begin', offset: body.offset, body, rescues, otherwise: undefined, always: undefined };
  }

  protected body(): Ruby {
    const part = (): Ruby => this.#statementsBefore(/(?:rescue|else|ensure|end)\b/y, '"end"');
    const body = part();
    const rescues: Node<'begin'>['rescues'] = [];
    while (this.take(/rescue\b/y)) {
      const classes = this.sees(/[\n;]|=>|then\b/y) ? [] : this.#items();
      const name = this.take(/=>/y) && this.expect(/[a-z_]\w*/y, 'a name');
      if (name) this.locals.add(name);
      this.take(/then\b/y);
      rescues.push({ classes, name, body: part() });
    }
    const otherwise = rescues.length > 0 && this.take(/else\b/y) ? part() : undefined;
    const always = this.take(/ensure\b/y) ? part() : undefined;
    this.expect(END, '"end"');
    return rescues.length > 0 || always
      ? { kind: 'begin', offset: body.offset, body, rescues, otherwise, always }
      : body;
  }

  #multipleAssignment(): Ruby | undefined {
    const offset = this.at;
    const names = this.touch(/@?[a-z_]\w*(?:[ \t]*,[ \t]*@?[a-z_]\w*)+[ \t]*=(?![=~>])/y)?.[0].match(/@?\w+/g);
    if (!names) return undefined;
    const items = this.#items();
    for (const name of names) this.locals.add(name);
    const targets = names.map((name): Ruby => ({ kind: 'variable', offset, name }));
    return {
      kind: 'assign',
      offset,
      targets,
      value: items.length > 1 ? { kind: 'array', offset, items } : (items[0] as Ruby),
    };
  }

  #items(): Ruby[] {
    const items = [this.item()];
    while (this.take(/,/y)) items.push(this.item());
    return items;
  }

  #condition(): Ruby {
    const negation = (): Ruby => {
      const offset = this.skipLines();
      return this.touch(/not\b/y) ? call(offset, this.nested(negation), '!') : this.expression();
    };
    let left = negation();
    for (let word = this.take(/(?:and|or)\b/y); word; word = this.take(/(?:and|or)\b/y)) {
      left = operate(left.offset, word === 'and' ? '&&' : '||', left, negation());
    }
    return left;
  }

  #test(keyword: string): Ruby {
    const test = this.#condition();
    return keyword === 'unless' || keyword === 'until' ? call(test.offset, test, '!') : test;
  }

  protected keyword(word: string, offset: number): Ruby | undefined {
    switch (word) {
      case 'nil':
        return literal(offset, null);
      case 'true':
      case 'false':
        return literal(offset, word === 'true');
      case 'not':
        return call(offset, this.expression(), '!');
      case 'if':
      case 'unless':
        return this.#conditional(word, offset);
      case 'while':
      case 'until':
        return {
          kind: 'while',
          offset,
          test: this.#loopHead(() => this.#test(word)),
          body: this.statements(END, '"end"'),
        };
      case 'for': {
        const parameters = this.bindings(/in\b/y, '"in"');
        const receiver = this.#loopHead(() => this.expression());
        return {
          kind: 'call',
          offset,
          receiver,
          name: 'each',
          args: [],
          block: { parameters, body: this.statements(END, '"end"') },
        };
      }
      case 'case':
        return this.#case(offset);
      case 'begin':
        return this.body();
      case 'def':
        return this.#def(offset);
      case 'break':
      case 'next':
      case 'return': {
        const bare = this.sees(/[\n;})\ue002]|$|(?:if|unless|end)\b/y);
        return { kind: 'jump', offset, jump: word, value: bare ? literal(offset, null) : this.expression() };
      }
      default:
        return FOREIGN.has(word) ? this.refuse(`"${word}"`, offset) : undefined;
    }
  }

  #loopHead(read: () => Ruby): Ruby {
    this.inLoopHead = true;
    const head = read();
    this.inLoopHead = false;
    this.take(/do\b/y);
    return head;
  }

  #conditional(word: string, offset: number): Ruby {
    const test = this.#test(word);
    this.take(/then\b/y);
    const whenTrue = this.#statementsBefore(/(?:elsif|else|end)\b/y, '"end"');
    const whenFalse = this.take(/elsif\b/y) ? this.nested(() => this.#conditional('if', this.at)) : this.#otherwise();
    return { kind: 'if', offset, test, whenTrue, whenFalse };
  }

  #otherwise(): Ruby {
    return this.expect(/(?:else|end)\b/y, '"end"') === 'else' ? this.statements(END, '"end"') : literal(this.at, null);
  }

  #case(offset: number): Ruby {
    const subject = this.sees(/[\n;]/y) ? undefined : this.#condition();
    const options: Node<'case'>['options'] = [];
    this.take(/;/y);
    this.expect(/when\b/y, '"when"');
    do {
      const patterns = this.#items();
      this.take(/then\b/y);
      options.push({ patterns, body: this.#statementsBefore(/(?:when|else|end)\b/y, '"end"') });
    } while (this.take(/when\b/y));
    return { kind: 'case', offset, subject, options, otherwise: this.#otherwise() };
  }

  #def(offset: number): Ruby {
    const name = this.expect(/[a-z_]\w*[?!]?/y, "a method's name");
    const outer = this.locals;
    this.locals = new Set();
    const parameters: Node<'def'>['parameters'] = [];
    const parenthesized = this.take(/\(/y);
    for (
      let parameter = this.take(/[a-z_]\w*/y);
      parameter;
      parameter = this.take(/,\s*/y) && this.take(/[a-z_]\w*/y)
    ) {
      this.locals.add(parameter);
      parameters.push({ name: parameter, fallback: this.take(/=/y) ? this.expression() : undefined });
    }
    if (parenthesized) this.expect(/\)/y, '")"');
    const body = this.body();
    this.locals = outer;
    return { kind: 'def', offset, name, parameters, body };
  }
}

// Walks the tree of a template's Ruby. A template never becomes JavaScript, and can call only the listed methods.
import { fail, locate } from '../errors.ts';
import { callFunction, catching, Jump } from '../evaluate/call.ts';
import type { Scope } from '../evaluate/scope.ts';
import { checkLimit } from '../limits.ts';
import type { Source } from '../syntax/source.ts';
import { equals } from '../values/compare.ts';
import { rubyText } from '../values/display.ts';
import { type Match, Regexp } from '../values/rich/regexp.ts';
import { Hash, isTruthy, mapLeaves, type Val } from '../values/value.ts';
import { type Invocation, unsupported } from './methods/method.ts';
import { enumerate, findMethod, methodOf, plainFormOf } from './methods/methods.ts';
import { ancestorsOf, isClass, Named, Raised, Rescued, RubySymbol, raise } from './objects.ts';
import type { Binding, Block, Node, Ruby } from './syntax/ast.ts';

export function renderErb(source: Source, template: Ruby, scope: Scope): string {
  return new Interpreter(source, scope).render(template);
}

interface Locals {
  values: Map<string, Val>;
  outer?: Locals;
}

class Interpreter {
  readonly #source: Source;
  readonly #scope: Scope;
  readonly #instanceVariables = new Map<string, Val | undefined>();
  readonly #methods = new Map<string, Node<'def'>>();
  #lastMatch: Match | undefined;
  #output = '';

  constructor(source: Source, scope: Scope) {
    this.#source = source;
    this.#scope = scope;
  }

  render(template: Ruby): string {
    this.#scope.compiler.budget.call(() => this.#run(template, { values: new Map() }));
    return this.#output;
  }

  #run(node: Ruby, locals: Locals): Val {
    const run = (child: Ruby): Val => this.#run(child, locals);
    try {
      this.#scope.compiler.budget.step();
      switch (node.kind) {
        case 'literal':
          return node.value;
        case 'string': {
          const text = node.parts.map((part) => rubyText(run(part))).join('');
          checkLimit('characters', text.length);
          return node.flags === undefined ? text : new Regexp(text, node.flags);
        }
        case 'array':
          return this.#list(node.items, locals);
        case 'hash':
          return new Hash(node.entries.map(([key, value]) => [run(key), run(value)]));
        case 'splat':
          return this.#list([node], locals);
        case 'variable':
          return this.#read(node.name, locals) ?? null;
        case 'constant':
          return isClass(node.name) ? new Named('Class', node.name) : unsupported(`the constant ${node.name}`);
        case 'assign': {
          const value = run(node.value);
          const values = node.targets.length > 1 && Array.isArray(value) ? [...value] : [value];
          for (const [index, target] of node.targets.entries()) this.#assign(target, values[index] ?? null, locals);
          return value;
        }
        case 'logic': {
          const left = run(node.left);
          return isTruthy(left) === (node.operator === '&&') ? run(node.right) : left;
        }
        case 'defined':
          return this.#isDefined(node.value, locals) ? 'expression' : null;
        case 'sequence':
          return node.statements.reduce<Val>((_, statement) => run(statement), null);
        case 'if':
          return run(isTruthy(run(node.test)) ? node.whenTrue : node.whenFalse);
        case 'while':
          return catching(['break'], () => {
            for (let iteration = 1; isTruthy(run(node.test)); iteration++) {
              checkLimit('iterations', iteration);
              catching(['next'], () => run(node.body));
            }
            return null;
          });
        case 'case': {
          const subject = node.subject && run(node.subject);
          const takes = (pattern: Val): boolean =>
            isTruthy(subject === undefined ? pattern : this.#send(pattern, '===', [subject], node));
          return run(
            node.options.find(({ patterns }) => this.#list(patterns, locals).some(takes))?.body ?? node.otherwise,
          );
        }
        case 'call':
          return node.block ? catching(['break'], () => this.#call(node, locals)) : this.#call(node, locals);
        case 'def':
          this.#methods.set(node.name, node);
          return new RubySymbol(node.name);
        case 'begin':
          return this.#ensuring(node, locals);
        case 'jump':
          throw new Jump(node.jump, run(node.value));
        case 'output': {
          const text = rubyText(run(node.value));
          this.#output += text;
          checkLimit('characters', this.#output.length);
          return null;
        }
      }
    } catch (error) {
      throw locate(error, { source: this.#source, offset: node.offset });
    }
  }

  #ensuring(node: Node<'begin'>, locals: Locals): Val {
    let mayContinue = true;
    try {
      return this.#rescuing(node, locals);
    } catch (error) {
      // After a limit nothing more may run, or an `ensure` could start the same work again.
      mayContinue = error instanceof Raised || error instanceof Jump;
      throw error;
    } finally {
      if (node.always && mayContinue) this.#run(node.always, locals);
    }
  }

  #rescuing({ body, rescues, otherwise }: Node<'begin'>, locals: Locals): Val {
    let value: Val;
    try {
      value = this.#run(body, locals);
    } catch (error) {
      if (!(error instanceof Raised)) throw error;
      const takes = (written: Val): boolean => error.classes.includes(rubyText(written));
      const rescue = rescues.find(({ classes }) => classes.length === 0 || this.#list(classes, locals).some(takes));
      if (!rescue) throw error;
      if (rescue.name) locals.values.set(rescue.name, new Rescued(error.message));
      return this.#run(rescue.body, locals);
    }
    return otherwise ? this.#run(otherwise, locals) : value;
  }

  #list(nodes: Ruby[], locals: Locals): Val[] {
    const values = nodes.flatMap((node) => {
      const value = this.#run(node.kind === 'splat' ? node.value : node, locals);
      return node.kind === 'splat' ? (enumerate(value ?? []) ?? [value]) : [value];
    });
    checkLimit('items', values.length);
    return values;
  }

  #read(name: string, locals: Locals): Val | undefined {
    if (name.startsWith('$')) return this.#lastMatch?.captures[Number(name.slice(1))];
    if (!name.startsWith('@')) return holderOf(name, locals)?.values.get(name);
    // A variable that is undef is not defined in a template.
    if (!this.#instanceVariables.has(name))
      this.#instanceVariables.set(name, this.#scope.find(name.slice(1)) ?? undefined);
    return this.#instanceVariables.get(name);
  }

  #assign(target: Ruby, value: Val, locals: Locals): void {
    if (target.kind === 'variable') {
      (target.name.startsWith('@') ? this.#instanceVariables : (holderOf(target.name, locals) ?? locals).values).set(
        target.name,
        value,
      );
    } else if (target.kind === 'call' && target.name === '[]' && target.receiver) {
      this.#send(this.#run(target.receiver, locals), '[]=', [...this.#list(target.args, locals), value], target);
    } else if (target.kind === 'call' && target.name === '<<' && target.receiver)
      this.#assign(target.receiver, value, locals);
  }

  #isDefined(node: Ruby, locals: Locals): boolean {
    if (node.kind === 'sequence') return node.statements.every((statement) => this.#isDefined(statement, locals));
    if (node.kind === 'variable') return this.#read(node.name, locals) !== undefined;
    if (node.kind === 'constant') return isClass(node.name);
    if (node.kind !== 'call') return true;
    if (!node.receiver) return this.#methods.has(node.name) || methodOf('Kernel', node.name) !== undefined;
    return (
      this.#isDefined(node.receiver, locals) && findMethod(this.#run(node.receiver, locals), node.name) !== undefined
    );
  }

  #call(node: Node<'call'>, locals: Locals): Val {
    const { name } = node;
    const receiver = node.receiver && this.#run(node.receiver, locals);
    if (receiver === null && node.safe) return null;
    const args = this.#list(node.args, locals);
    const block = node.block && this.#closure(node.block, locals);
    const inPlace = plainFormOf(name);
    const result = this.#send(receiver, receiver === undefined ? name : (inPlace ?? name), args, node, block);
    if (
      !node.receiver ||
      receiver === undefined ||
      !(inPlace ?? (typeof receiver === 'string' && /^(<<|concat)$/.test(name)))
    )
      return result;
    const isUnchanged = /^(?!sort|map|collect|merge|reverse).*!$/.test(name) && equals(receiver, result, true);
    // Strings are immutable here, so the variable that held the old string is assigned the new one.
    if (typeof receiver === 'string') this.#assign(node.receiver, result, locals);
    else this.#send(receiver, 'replace', [result], node);
    if (isUnchanged) return null;
    return typeof receiver === 'string' ? result : receiver;
  }

  #send(receiver: Val | undefined, name: string, args: Val[], node: Ruby, block?: Invocation['block']): Val {
    const own = receiver === undefined ? this.#methods.get(name) : undefined;
    if (own) return this.#invoke(own, args);
    const method =
      (receiver === undefined ? methodOf('Kernel', name) : findMethod(receiver, name)) ?? this.#missing(receiver, name);
    const scope = this.#scope;
    const at = { source: this.#source, offset: node.offset };
    scope.compiler.budget.step(at);
    return method(receiver ?? null, {
      name,
      args,
      block,
      scope,
      callPuppet: (callee, values) => {
        const plain = values.map((value) => mapLeaves(value, withoutSymbol));
        return mapLeaves(callFunction({ name: callee, scope, at, block: undefined }, plain), (leaf) => leaf);
      },
      send: (other, message, values) => this.#send(other, message, values, node),
      remember: (match) => {
        this.#lastMatch = match;
      },
    });
  }

  #missing(receiver: Val | undefined, name: string): never {
    if (receiver === null) raise(`cannot call ${name} on nil; is a variable undef?`, 'NoMethodError', 'NameError');
    if (receiver !== undefined)
      return unsupported(
        `the method ${name} of ${receiver instanceof Named ? receiver.name : ancestorsOf(receiver)[0]}`,
      );
    return this.#scope.find(name) === undefined
      ? unsupported(`the method ${name}`)
      : fail(`unknown name ${name}; write @${name} for the manifest's variable`);
  }

  #invoke({ name, parameters, body }: Node<'def'>, args: Val[]): Val {
    const locals: Locals = { values: new Map() };
    const wrongCount = (): never => fail(`the method ${name} cannot take ${args.length} arguments`);
    if (args.length > parameters.length) wrongCount();
    return this.#scope.compiler.budget.call(() => {
      for (const [index, { name: parameter, fallback }] of parameters.entries()) {
        locals.values.set(
          parameter,
          index < args.length ? (args[index] as Val) : this.#run(fallback ?? wrongCount(), locals),
        );
      }
      return catching(['return'], () => this.#run(body, locals));
    });
  }

  #closure({ parameters, body }: Block, outer: Locals): (...args: Val[]) => Val {
    return (...args) => {
      const locals: Locals = { values: new Map(), outer };
      bind(parameters, parameters.length > 1 && args.length === 1 ? (args[0] as Val) : args, locals);
      return catching(['next'], () => this.#run(body, locals));
    };
  }
}

/** Puppet has no symbols, so a symbol becomes its name, and `:undef` becomes undef. */
function withoutSymbol(value: Val): Val {
  if (!(value instanceof RubySymbol)) return value;
  return value.name === 'undef' ? null : value.name;
}

function bind(binding: Binding, value: Val, locals: Locals): void {
  if (typeof binding === 'string') locals.values.set(binding, value);
  else
    for (const [index, part] of binding.entries())
      bind(part, (Array.isArray(value) ? value : [value])[index] ?? null, locals);
}

function holderOf(name: string, locals: Locals | undefined): Locals | undefined {
  return !locals || locals.values.has(name) ? locals : holderOf(name, locals.outer);
}

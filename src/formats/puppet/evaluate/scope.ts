import type { Declared, Setting } from '../catalog/declared.ts';
import type { Compiler } from '../compiler.ts';
import { fail } from '../errors.ts';
import type { Expression, Parameter } from '../syntax/ast.ts';
import type { Val } from '../values/value.ts';

/** The evaluation of one class, instance of a defined type or node block, or of the top of the manifest. */
export interface Frame {
  resource: Declared;
  /** The frame that declared it, or that of the class it inherits. Defaults pass along this chain; variables do not. */
  caller: Frame | undefined;
  /** By type, then by attribute. */
  defaults: Map<string, Map<string, Setting>>;
}

/** What an EPP template has produced so far. */
export interface Output {
  text: string;
  sensitive: boolean;
}

const RESERVED = ['facts', 'trusted', 'server_facts'];

export class Scope {
  readonly compiler: Compiler;
  readonly frame: Frame;
  /** Where a variable that is not here is looked for. */
  readonly outer: Scope | undefined;
  readonly variables = new Map<string, Val>();
  /** `$0`, `$1` and so on, from the latest match. */
  captures: Val[] | undefined;
  output: Output | undefined;
  /** The parameters whose defaults are being evaluated. */
  awaited: Parameter[] | undefined;

  constructor(compiler: Compiler, frame: Frame, outer?: Scope) {
    this.compiler = compiler;
    this.frame = frame;
    this.outer = outer;
  }

  /** A scope for a lambda, a function or a template. */
  local(): Scope {
    const scope = new Scope(this.compiler, this.frame, this);
    scope.captures = this.captures;
    scope.output = this.output;
    return scope;
  }

  evaluate(node: Expression): Val {
    return this.compiler.evaluate(node, this);
  }

  /** Gives the value of the last statement. */
  run(body: Expression[]): Val {
    let value: Val = null;
    for (const statement of body) value = this.compiler.evaluate(statement, this);
    return value;
  }

  /** Takes a plain, qualified or numeric name. Gives undefined if there is no such variable. */
  find(name: string): Val | undefined {
    if (name.includes('::')) return this.#findQualified(name.replace(/^::/, ''));
    if (name < ':') return this.captures?.[Number(name)] ?? null;
    for (let scope: Scope | undefined = this; scope; scope = scope.outer) {
      const value = scope.variables.get(name);
      if (value !== undefined) return value;
      if (scope.awaited?.some((parameter) => parameter.name === name))
        fail(`cannot use $${name} before it has its value; list that parameter earlier`);
    }
    return this.compiler.globals.find(name);
  }

  #findQualified(name: string): Val | undefined {
    const { top, classScopes, globals } = this.compiler;
    const split = name.lastIndexOf('::');
    if (split < 0) return top.find(name);
    const [owner, variable] = [name.slice(0, split), name.slice(split + 2)];
    if (owner === 'settings') return globals.setting(variable);
    for (let scope = classScopes.get(owner); scope; scope = scope.outer) {
      const value = scope.variables.get(variable);
      if (value !== undefined || !scope.frame.resource.definition?.parent) return value;
    }
    return undefined;
  }

  assign(name: string, value: Val): void {
    if (RESERVED.includes(name)) fail(`cannot assign to $${name}: the name is reserved`);
    if (this.variables.has(name)) fail(`cannot assign to $${name} again: a variable is set only once in a scope`);
    if (!this.outer && this.compiler.globals.has(name)) {
      fail(`cannot assign to $${name}: it is a fact, and facts are variables of the top scope; choose another name`);
    }
    this.variables.set(name, value);
  }
}

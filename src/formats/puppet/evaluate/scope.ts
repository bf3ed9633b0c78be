// A scope of variables, and the interfaces that refer to scopes and that scopes refer to.

import type { Chain, Collector } from '../catalog/collectors.ts';
import type { Declared, Frame } from '../catalog/declared.ts';
import type { Overrides } from '../catalog/overrides.ts';
import type { Resources } from '../catalog/resources.ts';
import { fail } from '../errors.ts';
import type { Budget } from '../limits.ts';
import type { Loader } from '../modules/loader.ts';
import type { Modules } from '../modules/modules.ts';
import type { Definition, Expression, Parameter } from '../syntax/ast.ts';
import type { Place } from '../syntax/source.ts';
import type { Reference, Type } from '../types/type.ts';
import type { Val } from '../values/value.ts';
import type { Globals } from './globals.ts';

/** What an EPP template has produced so far. */
export interface Output {
  text: string;
  sensitive: boolean;
}

export type LogLevel = 'debug' | 'info' | 'notice' | 'warning' | 'err';

/**
 * What evaluation may use of the compiler. Expressions, functions, templates and Hiera all call each other, so each
 * reaches the others through this interface, and only compiler.ts imports them all.
 */
export interface CompilerContext {
  readonly budget: Budget;
  readonly modules: Modules;
  readonly loader: Loader;
  readonly globals: Globals;
  readonly hiera: { lookup(key: string, scope: Scope, merge?: Val): Val | undefined };

  readonly top: Scope;
  readonly classScopes: Map<string, Scope>;
  nodeScope: Scope | undefined;
  /** The declared types of parameters and results, each evaluated once. */
  readonly writtenTypes: Map<Expression, Type>;

  readonly resources: Resources;
  readonly overrides: Overrides;
  readonly collectors: Collector[];
  readonly chains: Chain[];
  /** The instances of defined types whose bodies have not been evaluated yet. */
  readonly pendingDefines: Declared[];
  /** The resources that `realize` has named, and that have not been found yet. */
  readonly pendingRealizations: { reference: Reference; at: Place | undefined }[];

  evaluate(node: Expression, scope: Scope): Val;
  /** The scope whose variables a class or defined type sees: the node's, if it was declared from there, or the top. */
  enclosing(from: Frame): Scope;
  findFunction(name: string): BuiltIn | Definition;
  /** Resolves a capitalised name to a data type, an alias or a resource type. */
  findType(written: string): Type;
  /** Caches something that is costly to make, such as a parsed template, for the rest of this compilation. */
  once<T>(key: string, make: () => T): T;
  log(level: LogLevel, message: string, at: Place | undefined): void;
  warnOnce(message: string, at: Place | undefined): void;
}

export interface Closure {
  /** The number of the lambda's parameters; Infinity if it has a `*$rest` parameter. */
  arity: number;
  call(...args: Val[]): Val;
}

export interface Call {
  name: string;
  scope: Scope;
  /** Absent for a Deferred value. */
  at: Place | undefined;
  block: Closure | undefined;
}

/** A function that is written in TypeScript. */
export interface BuiltIn {
  /** The parameters, in Puppet's syntax. Arguments are checked against them, and a `*$rest` parameter gets an array. */
  parameters: string;
  block?: 'required' | 'optional' | undefined;
  run(call: Call, ...args: never[]): Val;
}

const RESERVED = ['facts', 'trusted', 'server_facts'];

export class Scope {
  readonly compiler: CompilerContext;
  readonly frame: Frame;
  /** Where a variable that is not here is looked for. */
  readonly outer: Scope | undefined;
  readonly variables = new Map<string, Val>();
  /** `$0`, `$1` and so on, from the latest match. */
  captures: Val[] | undefined;
  output: Output | undefined;
  /** The parameters whose defaults are being evaluated. */
  awaited: Parameter[] | undefined;

  constructor(compiler: CompilerContext, frame: Frame, outer?: Scope) {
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

  /** Evaluates statements, and returns the value of the last. */
  run(body: Expression[]): Val {
    let value: Val = null;
    for (const statement of body) value = this.compiler.evaluate(statement, this);
    return value;
  }

  /** Finds a variable by its plain, qualified or numeric name. Returns undefined if there is no such variable. */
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

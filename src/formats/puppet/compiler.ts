import type { Problem } from '../../model/errors.ts';
import { applyChain, type Chain, type Collector } from './catalog/collectors.ts';
import { type CompiledResource, finish } from './catalog/compiled.ts';
import type { Frame } from './catalog/declared.ts';
import { Declared } from './catalog/declared.ts';
import { Overrides } from './catalog/overrides.ts';
import { Resources } from './catalog/resources.ts';
import { fail } from './errors.ts';
import { evaluateContainer, evaluateNode } from './evaluate/classes.ts';
import { findForeignType, isBuiltIn } from './evaluate/declare.ts';
import { evaluate } from './evaluate/evaluate.ts';
import { Globals } from './evaluate/globals.ts';
import type { BuiltIn, CompilerContext, LogLevel } from './evaluate/scope.ts';
import { Scope } from './evaluate/scope.ts';
import { findFunction } from './functions/registry.ts';
import { Hiera } from './hiera/hiera.ts';
import { Budget, checkLimit } from './limits.ts';
import { Loader } from './modules/loader.ts';
import { Modules } from './modules/modules.ts';
import type { Definition, Expression } from './syntax/ast.ts';
import { type Place, positionOf, type Source } from './syntax/source.ts';
import { builtInType } from './types/create.ts';
import { Alias, Reference, Type } from './types/type.ts';

export interface CompileOptions {
  modulepath: string[];
  hieraConfig?: string | undefined;
  certname?: string | undefined;
  log(level: LogLevel, problem: Problem): void;
}

/** Compiles manifests to a list of resources. It holds the state of one compilation, and wires its parts together. */
export class Compiler implements CompilerContext {
  readonly evaluate = evaluate;
  readonly budget = new Budget();
  readonly resources = new Resources();
  readonly overrides: Overrides;
  readonly modules: Modules;
  readonly loader: Loader;
  readonly globals: Globals;
  readonly hiera: Hiera;
  readonly top: Scope;
  readonly classScopes = new Map<string, Scope>();
  nodeScope: Scope | undefined;
  readonly writtenTypes = new Map<Expression, Type>();
  readonly collectors: Collector[] = [];
  readonly chains: Chain[] = [];
  pendingDefines: Declared[] = [];
  pendingRealizations: { reference: Reference; at: Place | undefined }[] = [];
  readonly #options: CompileOptions;
  readonly #made = new Map<string, unknown>();
  readonly #warned = new Set<string>();

  constructor(options: CompileOptions) {
    this.#options = options;
    this.modules = new Modules(options.modulepath);
    this.loader = new Loader(this.modules);
    this.overrides = new Overrides(this.resources, this.loader, (message, at) => this.warnOnce(message, at));
    this.globals = new Globals(this.modules, options.certname);
    this.hiera = new Hiera(this.modules, options.hieraConfig);
    const [stage, settings, main] = [
      new Declared('stage', 'main'),
      new Declared('class', 'settings'),
      new Declared('class', 'main'),
    ];
    for (const resource of [stage, settings, main]) {
      if (resource !== stage) resource.parents.push(stage);
      resource.tags = resource.tags.filter((tag) => tag !== 'main');
      this.resources.add(resource);
    }
    this.top = new Scope(this, { resource: main, caller: undefined, defaults: new Map() });
    this.top.variables.set('module_name', '').set('title', 'main').set('name', 'main');
  }

  compile(manifests: Source[]): CompiledResource[] {
    this.top.run(manifests.flatMap((source) => this.loader.add(source)));
    evaluateNode(this);
    let round = 1;
    while (this.#generate(round)) round++;
    const [unmet] = this.pendingRealizations;
    if (unmet) fail(`cannot realize ${unmet.reference}: it is never declared`, unmet.at);
    for (const chain of this.chains) applyChain(chain, this.resources, this.budget);
    this.overrides.finish();
    return finish(this.resources.all);
  }

  /**
   * Runs one round of collectors and defined types, and returns whether anything happened. Rounds repeat, since a
   * collector may realise a defined type whose body declares more to collect.
   */
  #generate(round: number): boolean {
    let progressed = false;
    this.pendingRealizations = this.pendingRealizations.filter(({ reference }) => {
      const resource = this.resources.find(reference);
      if (resource) resource.virtual = false;
      return !resource;
    });
    for (const collector of this.collectors)
      progressed = collector.collect(this.resources, this.overrides) || progressed;
    const ready = this.pendingDefines.filter(({ virtual }) => !virtual);
    this.pendingDefines = this.pendingDefines.filter(({ virtual }) => virtual);
    for (const resource of ready) {
      checkLimit('defines', round, resource.at);
      evaluateContainer(resource, this);
    }
    return progressed || ready.length > 0;
  }

  enclosing(from: Frame): Scope {
    for (let frame: Frame | undefined = from; frame && this.nodeScope; frame = frame.caller) {
      if (frame === this.nodeScope.frame) return this.nodeScope;
    }
    return this.top;
  }

  findFunction(name: string): BuiltIn | Definition {
    return findFunction(name, this);
  }

  findType(written: string): Type {
    return this.once(written, () => builtInType(written) ?? this.#loadType(written));
  }

  #loadType(written: string): Type {
    const name = written.toLowerCase();
    if (isBuiltIn(name)) return new Reference(name);
    const alias = this.loader.find('alias', name);
    if (alias) {
      return new Alias(alias.name, () => {
        const type = this.top.run(alias.body);
        return type instanceof Type ? type : fail(`the alias ${alias.name} must stand for a type`, alias.at);
      });
    }
    const known = this.loader.find('define', name) ?? this.loader.find('class', name) ?? findForeignType(name, this);
    return known === undefined
      ? fail(`unknown type ${written}; if you mean a string, put it in quotes`)
      : new Reference(name);
  }

  once<T>(key: string, make: () => T): T {
    if (!this.#made.has(key)) this.#made.set(key, make());
    return this.#made.get(key) as T;
  }

  log(level: LogLevel, message: string, at: Place | undefined): void {
    this.#options.log(level, at ? { message, position: positionOf(at) } : { message });
  }

  warnOnce(message: string, at: Place | undefined): void {
    if (this.#warned.size < this.#warned.add(message).size) this.log('warning', message, at);
  }
}

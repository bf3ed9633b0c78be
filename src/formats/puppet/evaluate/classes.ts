// Evaluates the code of classes, defined types and node blocks.

import type { Frame } from '../catalog/declared.ts';
import { checkMetaparameter, Declared, METAPARAMETERS, type Settings } from '../catalog/declared.ts';
import { fail, locate } from '../errors.ts';
import type { Definition, Parameter } from '../syntax/ast.ts';
import type { Place } from '../syntax/source.ts';
import { normalizeName } from '../types/type.ts';
import { display } from '../values/display.ts';
import { Regexp } from '../values/rich/regexp.ts';
import type { Val } from '../values/value.ts';
import { catching } from './call.ts';
import { bindByName } from './named-arguments.ts';
import type { CompilerContext } from './scope.ts';
import { Scope } from './scope.ts';

/** Puts a class in the catalog, after those it inherits from, without evaluating it. */
function addClass(name: string, scope: Scope, at: Place | undefined, heirs: string[] = []): Declared {
  const { compiler, frame } = scope;
  const definition =
    compiler.loader.find('class', name) ??
    fail(`cannot find the class ${name}: ${compiler.loader.explainMissing(name)}`);
  if (heirs.includes(name)) fail(`the class ${name} inherits from itself`, definition.at);
  const { parent } = definition;
  if (parent && !compiler.resources.find({ type: 'class', title: parent }))
    addClass(parent, scope, at, [...heirs, name]);
  const resource = new Declared('class', name, at);
  resource.definition = definition;
  resource.frame = frame;
  compiler.resources.add(resource);
  return resource;
}

export function declareClass(name: string, settings: Settings, scope: Scope, at: Place | undefined): void {
  const resource = addClass(normalizeName(name), scope, at);
  for (const [attribute, setting] of settings) resource.set(attribute, setting);
  evaluateContainer(resource, scope.compiler);
}

/** Includes classes. All of them are declared before the first is evaluated, as in Puppet. */
export function includeClasses(names: string[], scope: Scope, at: Place | undefined): Declared[] {
  const { compiler } = scope;
  const classes = names
    .map(normalizeName)
    .map((title) => compiler.resources.find({ type: 'class', title }) ?? addClass(title, scope, at));
  for (const resource of classes) evaluateContainer(resource, compiler);
  return classes;
}

export function evaluateNode(compiler: CompilerContext): void {
  const found = compiler.loader.findNode(() => compiler.globals.certname);
  if (!found) return;
  const { host, definition } = found;
  const title =
    host instanceof Regexp
      ? `__node_regexp__${host.source
          .toLowerCase()
          .replace(/[^-\w:.]/g, '')
          .replace(/^\.+/, '')}`
      : host;
  const resource = new Declared('node', title, definition.at);
  resource.definition = definition;
  resource.frame = compiler.top.frame;
  resource.parents.push(compiler.top.frame.resource);
  compiler.resources.add(resource);
  evaluateContainer(
    resource,
    compiler,
    host instanceof Regexp ? host.match(compiler.globals.certname.toLowerCase())?.captures : undefined,
  );
}

export function evaluateContainer(resource: Declared, compiler: CompilerContext, captures?: Val[]): void {
  const { definition, frame } = resource;
  if (resource.evaluated || !definition || !frame) return;
  resource.evaluated = true;
  resource.takeTagsOf(frame.resource);
  compiler.budget.call(() => {
    const inherited = definition.parent ? scopeOfParent(definition.parent, compiler) : undefined;
    const caller = inherited?.frame ?? frame;
    const scope = new Scope(
      compiler,
      { resource, caller, defaults: new Map() },
      inherited ?? compiler.enclosing(frame),
    );
    scope.captures = captures;
    if (definition.kind === 'class') compiler.classScopes.set(definition.name, scope);
    if (definition.kind === 'node') compiler.nodeScope = scope;
    try {
      setParameters(resource, definition, scope, caller);
      if (definition.kind === 'class') joinStage(resource, frame, compiler);
    } catch (error) {
      throw locate(error, resource.at);
    }
    catching(['return', 'next'], () => scope.run(definition.body));
  });
}

function scopeOfParent(title: string, compiler: CompilerContext): Scope {
  evaluateContainer(compiler.resources.find({ type: 'class', title }) as Declared, compiler);
  return compiler.classScopes.get(title) ?? fail(`the class ${title} is needed by one that it inherits from`);
}

function setParameters(resource: Declared, definition: Definition, scope: Scope, caller: Frame): void {
  const { parameters, kind, module = '' } = definition;
  const { variables, compiler } = scope;
  variables
    .set('title', resource.title)
    .set('name', resource.get('name') ?? resource.title)
    .set('module_name', module);
  variables.set('caller_module_name', caller.resource.definition?.module ?? '');
  for (const [name, { value, at }] of resource.settings) {
    if (name === 'name' || parameters.some((parameter) => parameter.name === name)) continue;
    if (!METAPARAMETERS.has(name)) fail(`${resource} has no parameter "${name}"`, at);
    checkMetaparameter(name, at);
    variables.set(name, value);
  }
  const given = ({ name }: Parameter): Val | undefined => {
    const written = resource.settings.get(name)?.value;
    if (kind !== 'class' || (written ?? null) !== null) return written;
    const found = compiler.hiera.lookup(`${definition.name}::${name}`, scope);
    return found === undefined ? written : found;
  };
  bindByName(parameters, given, scope, String(resource));
  for (const { name } of parameters) if (resource.get(name) === null) resource.put(name, variables.get(name) as Val);
}

function joinStage(resource: Declared, frame: Frame, compiler: CompilerContext): void {
  const title = display(resource.get('stage') ?? frame.resource.get('stage') ?? 'main');
  const stage = compiler.resources.find({ type: 'stage', title });
  resource.parents.unshift(stage ?? fail(`cannot find the stage ${title} for ${resource}; declare it first`));
  if (title !== 'main') resource.put('stage', title);
}

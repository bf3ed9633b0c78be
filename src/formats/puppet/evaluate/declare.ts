import { schemaOf } from '../../../model/catalog/resource-types.ts';
import type { Frame } from '../catalog/declared.ts';
import { Declared, type Settings } from '../catalog/declared.ts';
import { fail, locate, refuse } from '../errors.ts';
import type { Attribute, Definition, Form, Node } from '../syntax/ast.ts';
import type { Place } from '../syntax/source.ts';
import { normalizeName, Reference } from '../types/type.ts';
import { DEFAULT, describeKind, flatten, Hash, type Val } from '../values/value.ts';
import { declareClass } from './classes.ts';
import type { Call, CompilerContext, Scope } from './scope.ts';

/** The resource types that Puppet or its bundled modules have, and billet lacks. */
const OTHER_TYPES =
  /^(augeas|filebucket|mailalias|mount|resources|schedule|scheduled_task|selboolean|selmodule|sshkey|yumrepo|zfs|zone|zpool)$/;

/** Manifests know `archive` as a module's type, which differs from that of blueprints. */
export function isBuiltIn(type: string): boolean {
  return type === 'stage' || (type !== 'archive' && schemaOf(type) !== undefined);
}

/** Where Puppet would find a type that billet lacks: '' for its own, or a module's Ruby file. */
export function findForeignType(type: string, compiler: CompilerContext): string | undefined {
  if (OTHER_TYPES.test(type)) return '';
  return compiler.once(`type ${type}`, () => compiler.modules.findInAny(`lib/puppet/type/${type}.rb`));
}

/** The resource types that no defined type can replace. */
const CORE_TYPES = ['exec', 'file', 'group', 'notify', 'package', 'service', 'stage', 'user'];

/**
 * The definition of a defined type, or `undefined` for a native type of billet's or Puppet's. Fails for an unknown
 * type.
 */
function findResourceType(type: string, compiler: CompilerContext): Definition | undefined {
  const definition = CORE_TYPES.includes(type) ? undefined : compiler.loader.find('define', type);
  if (definition || isBuiltIn(type) || findForeignType(type, compiler) !== undefined) return definition;
  if (compiler.loader.find('class', type)) fail(`${type} is a class, not a resource type; write "include ${type}"`);
  return fail(`unknown resource type ${type}: ${compiler.loader.explainMissing(type)}`);
}

/**
 * Fails if billet cannot apply this type. It is checked late, since a resource that stays virtual may be of any type.
 */
export function checkApplicable(type: string, compiler: CompilerContext): void {
  if (isBuiltIn(type) || findResourceType(type, compiler)) return;
  const file = findForeignType(type, compiler);
  const advice = 'use file or exec resources, or a defined type of that name';
  refuse(file ? `resource types written in Ruby, such as ${type} in ${file}` : `the resource type ${type}`, advice);
}

export function refuseExported(): never {
  return refuse('exported resources', 'they need PuppetDB; declare the resource on the host that needs it');
}

function settingsOf(hash: Hash, scope: Scope, at: Place | undefined): Settings {
  const origin = scope.frame.resource.definition;
  return new Map(
    hash
      .entries()
      .map(([name, value]) => [
        typeof name === 'string' ? name : fail("an attribute's name must be a String", at),
        { value, at, origin },
      ]),
  );
}

export function evaluateAttributes(attributes: Attribute[], scope: Scope): Settings {
  const settings: Settings = new Map();
  const origin = scope.frame.resource.definition;
  for (const { name, value: node, adds, at } of attributes) {
    const value = node.kind === 'literal' ? node.value : scope.evaluate(node);
    if (name !== '*') {
      if (settings.has(name)) fail(`the attribute "${name}" is set twice`, at);
      settings.set(name, { value, at, origin, adds });
      continue;
    }
    if (!(value instanceof Hash)) fail(`"* =>" takes a Hash, not ${describeKind(value)}`, at);
    for (const [key, setting] of settingsOf(value, scope, at)) {
      if (settings.has(key)) fail(`the attribute "${key}" is set twice`, at);
      settings.set(key, setting);
    }
  }
  return settings;
}

export function typeNameOf(value: Val): string {
  if (typeof value === 'string') return normalizeName(value);
  if (value instanceof Reference && value.type && value.title === undefined) return value.type;
  return fail(`a resource's type must be a name, not ${value instanceof Reference ? value : describeKind(value)}`);
}

export function evaluateResource(node: Node<'resource'>, scope: Scope): Val {
  const type = typeNameOf(scope.evaluate(node.type));
  const { form, at } = node;
  const bodies = node.bodies.map(({ title, attributes }) => ({
    type,
    form,
    at: node.bodies.length > 1 ? title.at : at,
    title: scope.evaluate(title),
    settings: evaluateAttributes(attributes, scope),
  }));
  const only = bodies.length === 1 ? bodies[0] : undefined;
  if (typeof only?.title === 'string') return [declare(only, scope)];
  const [shared, another] = bodies.filter(({ title }) => flatten(title).includes(DEFAULT));
  if (another) fail('there is already a default body', another.at);
  return bodies.flatMap((body) =>
    flatten(body.title)
      .filter((title) => title !== DEFAULT)
      .map((title) =>
        declare({ ...body, title, settings: new Map([...(shared?.settings ?? []), ...body.settings]) }, scope),
      ),
  );
}

interface Declaration {
  type: string;
  title: Val;
  form: Form;
  /** The resource takes over this map, and adds to it. */
  settings: Settings;
  at: Place | undefined;
}

/**
 * Declares a resource on behalf of a function. Unlike a resource expression, a function may give a number as the title.
 */
export function declareByHash(type: string, title: Val, form: Form, attributes: Hash, { scope, at }: Call): void {
  const settings = settingsOf(attributes, scope, at);
  const reference = declare(
    { type, title: typeof title === 'bigint' ? String(title) : title, form, settings, at },
    scope,
  );
  if (typeof title === 'bigint') scope.compiler.resources.find(reference)?.number();
}

function declare({ type, title, form, settings, at }: Declaration, scope: Scope): Reference {
  try {
    if (typeof title !== 'string' || title === '')
      fail(
        `a resource's title must be a String with something in it, not ${title === '' ? 'an empty one' : describeKind(title)}`,
      );
    if (form === 'exported') refuseExported();
    if (type === 'class') {
      if (form === 'virtual') fail('a class cannot be virtual');
      declareClass(title, settings, scope, at);
      return new Reference(type, title);
    }
    const { compiler, frame } = scope;
    const resource = new Declared(type, title, at, settings);
    resource.definition = findResourceType(type, compiler);
    resource.frame = frame;
    resource.virtual = form === 'virtual';

    applyDefaults(resource, frame);
    if (settings.has('stage') && resource.get('stage') !== null)
      fail(`only a class can be given a stage, and ${resource} is not one`);
    if (type !== 'stage') resource.parents = [frame.resource];
    compiler.resources.add(resource);
    if (resource.definition) compiler.pendingDefines.push(resource);
    return new Reference(type, title);
  } catch (error) {
    throw locate(error, at);
  }
}

function applyDefaults(resource: Declared, from: Frame): void {
  for (let frame: Frame | undefined = from; frame; frame = frame.caller) {
    const defaults = frame.defaults.get(resource.type);
    if (defaults) for (const [name, setting] of defaults) if (!resource.settings.has(name)) resource.set(name, setting);
  }
}

/** `Type { … }` sets defaults, and `Type['title'] { … }` overrides. */
export function evaluateAmendment({ target, attributes, at }: Node<'amend'>, scope: Scope): Val {
  const targets = scope.evaluate(target);
  const settings = evaluateAttributes(attributes, scope);
  const { compiler, frame } = scope;
  for (const reference of flatten(targets)) {
    if (!(reference instanceof Reference) || reference.type === '' || reference.type === 'class') {
      return fail(
        `only a resource type or a reference can be given attributes this way, not ${reference instanceof Reference ? reference : describeKind(reference)}`,
      );
    }
    if (reference.title !== undefined) {
      compiler.overrides.add({ reference, settings, origin: frame.resource.definition, at });
      continue;
    }
    const defaults: Settings = frame.defaults.get(reference.type) ?? new Map();
    frame.defaults.set(reference.type, defaults);
    for (const [name, setting] of settings) {
      if (defaults.has(name)) fail(`this scope already has a default for "${name}" of ${reference}`, setting.at);
      defaults.set(name, { ...setting, isDefault: true });
    }
  }
  return targets;
}

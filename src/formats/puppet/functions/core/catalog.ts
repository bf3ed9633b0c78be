import type { Declared } from '../../catalog/declared.ts';
import { fail } from '../../errors.ts';
import { includeClasses } from '../../evaluate/classes.ts';
import { declareByHash, isBuiltIn } from '../../evaluate/declare.ts';
import type { BuiltIn, Call, LogLevel, Scope } from '../../evaluate/scope.ts';
import type { Form } from '../../syntax/ast.ts';
import { asReference, normalizeName, Reference, Type } from '../../types/type.ts';
import { display } from '../../values/display.ts';
import { describeKind, flatten, Hash, type Val } from '../../values/value.ts';
import { type Functions, pure, scoped } from '../define.ts';

/** Includes classes, and does something more with each. */
function inclusion(andThen?: (included: Declared, current: Declared) => void): BuiltIn {
  return scoped('*$classes', ({ name, scope, at }: Call, classes: Val[]) => {
    const names = flatten(classes).map((item) => {
      if (typeof item === 'string' && item) return item;
      if (item instanceof Reference && item.type === 'class' && item.title) return item.title;
      return fail(`${name}() takes the names of classes, not ${item === '' ? 'an empty String' : describeKind(item)}`);
    });
    return includeClasses(names, scope, at).map((included) => {
      andThen?.(included, scope.frame.resource);
      return new Reference('class', included.title);
    });
  });
}

function isDefined(item: Val, scope: Scope): boolean {
  const { loader, resources } = scope.compiler;
  const isType = (name: string): boolean => isBuiltIn(name) || loader.find('define', name) !== undefined;
  if (typeof item === 'string') {
    if (item.startsWith('$'))
      return /^\$\d/.test(item)
        ? scope.captures?.[Number(item.slice(1))] !== undefined
        : scope.find(item.slice(1)) !== undefined;
    const name = normalizeName(item);
    return name === 'main' || isType(name) || loader.find('class', name) !== undefined;
  }
  if (item instanceof Reference)
    return item.title === undefined ? isType(item.type) : resources.find(item) !== undefined;
  const [inner] = item instanceof Type && item.name === 'Type' ? item.of : [];
  if (inner instanceof Reference)
    return inner.type === 'class' ? loader.find('class', inner.title ?? '') !== undefined : isType(inner.type);
  return fail(`defined() takes names and references, not ${describeKind(item)}`);
}

/** Reads the `@` or `@@` in front of a type's name. */
function formOf(type: string): Form {
  if (type.startsWith('@@')) return 'exported';
  return type.startsWith('@') ? 'virtual' : 'regular';
}

function logger(level: LogLevel): BuiltIn {
  return scoped('*$values', ({ scope, at }: Call, values: Val[]) => {
    scope.compiler.log(level, values.map(display).join(' '), at);
    return null;
  });
}

export const CATALOG: Functions = {
  include: inclusion(),
  contain: inclusion((included, current) => {
    if (!included.parents.includes(current)) included.parents.push(current);
  }),
  require: inclusion((included, current) => {
    current.put('require', flatten([current.get('require') ?? [], new Reference('class', included.title)]));
  }),
  realize: scoped('*$references', ({ scope, at }: Call, references: Val[]) => {
    for (const item of flatten(references)) {
      const reference = asReference(item) ?? fail(`realize() takes references, not ${describeKind(item)}`);
      scope.compiler.pendingRealizations.push({ reference, at });
    }
    return null;
  }),
  create_resources: scoped(
    'String $type, Hash $resources, Hash $defaults = {}',
    (call: Call, written: string, resources: Hash, defaults: Hash) => {
      const form = formOf(written);
      const type = normalizeName(written.replace(/^@+/, ''));
      for (const [titles, attributes] of resources.entries()) {
        if (!(attributes instanceof Hash))
          fail(
            `create_resources(): the attributes of '${display(titles)}' must be a Hash, not ${describeKind(attributes)}`,
          );
        for (const title of flatten(titles)) declareByHash(type, title, form, defaults.merge(attributes), call);
      }
      return null;
    },
  ),
  defined: scoped('$first, *$rest', ({ scope }: Call, first: Val, rest: Val[]) =>
    [first, ...rest].some((item) => isDefined(item, scope)),
  ),
  tag: scoped('*$tags', ({ scope }: Call, tags: Val[]) => {
    scope.frame.resource.tag(tags);
    return null;
  }),
  tagged: scoped('*$tags', ({ scope }: Call, tags: Val[]) => {
    const { resources } = scope.compiler;
    const declared = [...resources.ofType('class'), ...resources.ofType('node')].filter(({ definition }) => definition);
    return flatten(tags)
      .map((tag) => display(tag).toLowerCase())
      .every(
        (tag) =>
          scope.frame.resource.isTagged(tag) ||
          declared.some(({ type, title }) => [type, title, ...title.split('::')].includes(tag)),
      );
  }),
  fail: pure('*$values', (values: Val[]) => fail(values.map(display).join(' '))),
  debug: logger('debug'),
  info: logger('info'),
  notice: logger('notice'),
  warning: logger('warning'),
  err: logger('err'),
  alert: logger('err'),
  crit: logger('err'),
  emerg: logger('err'),
};

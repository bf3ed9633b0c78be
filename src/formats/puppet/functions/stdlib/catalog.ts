import { fail } from '../../errors.ts';
import { declareByHash } from '../../evaluate/declare.ts';
import type { Call } from '../../evaluate/scope.ts';
import { asReference, normalizeName, Reference } from '../../types/type.ts';
import { equals } from '../../values/compare.ts';
import { display } from '../../values/display.ts';
import { describeKind, flatten, Hash, type Val } from '../../values/value.ts';
import { type Functions, scoped } from '../define.ts';

function referenceOf({ name }: Call, value: Val): Reference {
  return asReference(value) ?? fail(`${name}() takes a reference such as User['ann'], not ${describeKind(value)}`);
}

function isDeclaredWith({ scope }: Call, reference: Reference, attributes: Hash): boolean {
  const resource = scope.compiler.resources.find(reference);
  const plain = (value: Val): Val => (reference.type === 'package' && value === 'present' ? 'installed' : value);
  return (
    resource !== undefined &&
    attributes.entries().every(([name, value]) => equals(plain(resource.get(display(name))), plain(value), true))
  );
}

/** Declares each resource unless it already has these attributes. If it has others, that is a duplicate declaration. */
function ensure(call: Call, written: string, titles: Val, attributes: Hash): null {
  const type = normalizeName(written);
  for (const title of flatten(titles)) {
    if (isDeclaredWith(call, new Reference(type, display(title)), attributes)) continue;
    declareByHash(type, title, 'regular', attributes, call);
  }
  return null;
}

function ensureAll(call: Call, type: string, resources: Hash, defaults: Hash): null {
  for (const [title, attributes] of resources.entries())
    ensure(call, type, title, attributes instanceof Hash ? defaults.merge(attributes) : defaults);
  return null;
}

export const CATALOG: Functions = {
  assert_private: scoped('Optional[String] $message = undef', ({ scope }: Call, message: string | null) =>
    scope.find('module_name') === scope.find('caller_module_name')
      ? null
      : fail(message ?? `${scope.frame.resource} is private to its module`),
  ),
  defined_with_params: scoped(
    "$reference, Variant[Hash, String[0, 0]] $attributes = ''",
    (call: Call, reference: Val, attributes: Val) =>
      isDeclaredWith(call, referenceOf(call, reference), attributes instanceof Hash ? attributes : new Hash()),
  ),
  deprecation: scoped(
    'String $key, String $message, Boolean $strict = true',
    ({ scope, at }: Call, key: string, message: string) => {
      scope.compiler.once(`deprecation ${key}`, () => scope.compiler.log('warning', message, at));
      return null;
    },
  ),
  ensure_packages: scoped(
    'Variant[String, Array, Hash] $packages, Hash $defaults = {}',
    (call: Call, packages: Val, given: Hash) => {
      const defaults = Hash.of({ ensure: 'installed' }).merge(given);
      if (defaults.get('ensure') === 'present') defaults.set('ensure', 'installed');
      return packages instanceof Hash
        ? ensureAll(call, 'package', packages, defaults)
        : ensure(call, 'package', packages, defaults);
    },
  ),
  ensure_resource: scoped(
    'String $type, $titles, Optional[Hash] $attributes = undef',
    (call: Call, type: string, titles: Val, attributes: Hash | null) =>
      ensure(call, type, titles, attributes ?? new Hash()),
  ),
  ensure_resources: scoped('String $type, Hash $resources, Hash $defaults = {}', ensureAll),
  getparam: scoped(
    '$reference, String $name',
    (call: Call, reference: Val, name: string) =>
      call.scope.compiler.resources.find(referenceOf(call, reference))?.get(name) ?? '',
  ),
};

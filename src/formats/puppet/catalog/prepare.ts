// Turns a compiled catalog into one that the engine can apply on this host.

import { isUtf8 } from 'node:buffer';
import { join } from 'node:path';
import type { Catalog, Reference as Name, Resource } from '../../../model/catalog/catalog.ts';
import { capitalizeSegments } from '../../../model/catalog/catalog.ts';
import { schemaOf } from '../../../model/catalog/resource-types.ts';
import type { Value } from '../../../model/value.ts';
import { fail, locate, refuse } from '../errors.ts';
import { callFunction } from '../evaluate/call.ts';
import { checkApplicable } from '../evaluate/declare.ts';
import type { CompilerContext, Scope } from '../evaluate/scope.ts';
import { asReference, normalizeName } from '../types/type.ts';
import { dig } from '../values/dig.ts';
import { display, rubyText } from '../values/display.ts';
import { Binary, Deferred, describeKind, flatten, Hash, mapLeaves, Sensitive, type Val } from '../values/value.ts';
import type { CompiledResource } from './compiled.ts';
import { checkMetaparameter, isRelationship } from './declared.ts';

export function prepare(resources: CompiledResource[], compiler: CompilerContext): Catalog {
  return {
    resources: resources.map((resource) => {
      try {
        return prepareResource(resource, compiler);
      } catch (error) {
        throw locate(error, resource.position);
      }
    }),
  };
}

function nameOf({ type, title }: Name): Name {
  if (type !== 'class' || title === 'main') return { type, title };
  const name = normalizeName(title);
  return { type, title: name === 'main' ? name : capitalizeSegments(name) };
}

/** Takes a reference, or one written as `Type[title]`. */
export function parseReference(value: Val): Name {
  const reference = asReference(value);
  if (reference) return nameOf(reference);
  return fail(
    `a relationship takes references such as File['/etc/motd'], not ${typeof value === 'string' ? `'${value}'` : describeKind(value)}`,
  );
}

function prepareResource(compiled: CompiledResource, compiler: CompilerContext): Resource {
  const { type, container, parents, tags, position } = compiled;
  const title = container ? nameOf(compiled).title : compiled.title;
  const resource: Resource = { type, title, parameters: {}, tags, parents: parents.map(nameOf) };
  if (container) resource.container = true;
  else checkApplicable(type, compiler);
  if (position) resource.position = position;
  for (const name in compiled.parameters) {
    const value = compiled.parameters[name] as Val;
    if (isRelationship(name)) {
      resource[name] = flatten(value)
        .filter((item) => item !== null)
        .map(parseReference);
    } else if (container && name !== 'noop' && name !== 'alias') {
      // The engine does not need the other parameters of a class or a defined type.
    } else if (name === 'name') {
      const nameAttribute = schemaOf(type)?.nameAttribute ?? name;
      setParameter(resource, nameAttribute, compiled.parameters[nameAttribute] ?? value, compiler);
    } else setParameter(resource, name, value, compiler);
  }
  return resource;
}

function setParameter(resource: Resource, name: string, written: Val, compiler: CompilerContext): void {
  const { type, parameters } = resource;
  checkMetaparameter(name);
  const value = typeof written === 'object' ? reveal(written, compiler, resource, name) : written;
  if (value === null) return;
  // Old modules pass false for "none", which must not end up in the file as a word.
  if (type === 'file' && name === 'content' && typeof value !== 'object' && typeof value !== 'string') {
    fail(`content must be a string, not ${describeKind(value)}`);
  }
  if (name === 'source') parameters[name] = toValue(locateSource(value, compiler));
  else if (typeof value === 'string') parameters[name] = value;
  else parameters[name] = type === 'notify' && name === 'message' ? rubyText(value) : toValue(value);
}

/** Calls Deferred functions and unwraps Sensitive values. Marks the parameter as sensitive if it held any. */
function reveal(value: Val, compiler: CompilerContext, resource: Resource, name: string): Val {
  const markSensitive = (): void => {
    if (!resource.sensitive?.includes(name)) resource.sensitive = [...(resource.sensitive ?? []), name];
  };
  const resolve = (leaf: Val): Val => {
    if (leaf instanceof Deferred) return callDeferred(leaf.name, mapLeaves(leaf.args, resolve) as Val[], compiler.top);
    if (!(leaf instanceof Sensitive)) return leaf;
    // A Sensitive argument counts too, since a function's result from a secret is likely to be a secret.
    markSensitive();
    return new Sensitive(mapLeaves(leaf.value, resolve));
  };
  const unwrap = (leaf: Val): Val => {
    if (!(leaf instanceof Sensitive)) return leaf;
    markSensitive();
    return mapLeaves(leaf.value, unwrap);
  };
  return mapLeaves(mapLeaves(value, resolve), unwrap);
}

/** A name that starts with `$` reads a variable, and digs into it. */
function callDeferred(name: string, args: Val[], scope: Scope): Val {
  if (name.startsWith('$')) return dig(scope.find(name.slice(1)), args) ?? null;
  return callFunction({ name, scope, at: undefined, block: undefined }, args);
}

function toValue(value: Val): Value {
  if (typeof value === 'bigint') return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
  if (Array.isArray(value)) return value.map(toValue);
  if (value instanceof Hash)
    return Object.fromEntries(value.entries().map(([key, item]) => [display(key), toValue(item)]));
  if (value instanceof Binary) {
    return isUtf8(value.bytes)
      ? value.bytes.toString()
      : refuse('content that is not UTF-8 text', 'give the file a source instead');
  }
  return value === null || typeof value !== 'object' ? value : display(value);
}

/**
 * Turns `puppet:` and `file:` sources into paths. A missing file is left for the engine, since it may be one of
 * several.
 */
export function locateSource(source: Val, compiler: CompilerContext): Val {
  if (Array.isArray(source)) return source.map((item) => locateSource(item, compiler));
  const { modules } = compiler;
  if (typeof source !== 'string') return source;
  const [, scheme, host, path = ''] = /^(puppet|file):(?:\/\/([^/]*))?(\/.*)$/s.exec(source) ?? [];
  if (!scheme) return source;
  if (scheme === 'file') return path;
  const [, mount, module = '', ...rest] = path.split('/');
  if (host || mount !== 'modules')
    refuse(`sources on a Puppet server, such as ${source}`, 'use puppet:///modules/MODULE/FILE');
  if (rest.includes('..')) fail(`the source ${source} leads out of its module`);
  return join(
    modules.directoryOf(module) ?? join(modules.path[0] ?? '/etc/puppet/code/modules', module),
    'files',
    ...rest,
  );
}

// Turns a compiled catalog into one that the engine can apply on this host.
import { isUtf8 } from 'node:buffer';
import { join } from 'node:path';
import type { Catalog, Reference as Name, Resource } from '../../../model/catalog.ts';
import { schemaOf } from '../../../model/resource-types.ts';
import type { Value } from '../../../model/value.ts';
import { fail, locate, refuse } from '../errors.ts';
import { callFunction } from '../evaluate/call.ts';
import { asReference, capitalizeSegments, normalizeName } from '../types/type.ts';
import { display, rubyText } from '../values/display.ts';
import { Binary, Deferred, describeKind, flatten, Hash, mapLeaves, Sensitive, type Val } from '../values/value.ts';
import type { CompiledResource } from './compiled.ts';
import type { Compiler } from './compiler.ts';
import { findResourceType } from './declare.ts';
import { RELATIONSHIPS } from './declared.ts';

export function prepare(resources: CompiledResource[], compiler: Compiler): Catalog {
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
  const name = type === 'class' ? normalizeName(title) : undefined;
  return { type, title: name === undefined ? title : name === 'main' ? name : capitalizeSegments(name) };
}

/** Takes a reference, or one written as `Type[title]`. */
export function parseReference(value: Val): Name {
  const reference = asReference(value);
  if (reference) return nameOf(reference);
  return fail(
    `a relationship takes references such as File['/etc/motd'], not ${typeof value === 'string' ? `'${value}'` : describeKind(value)}`,
  );
}

function prepareResource(compiled: CompiledResource, compiler: Compiler): Resource {
  const { type, container, parents, tags, position } = compiled;
  const resource: Resource = { type, title: nameOf(compiled).title, parameters: {}, tags };
  if (container) resource.container = true;
  else findResourceType(type, compiler);
  if (parents.length > 0) resource.parents = parents.map(nameOf);
  if (position) resource.position = position;
  for (const [written, value] of compiled.parameters) {
    const relationship = RELATIONSHIPS.find((name) => name === written);
    if (relationship) {
      resource[relationship] = flatten(value)
        .filter((item) => item !== null)
        .map(parseReference);
      continue;
    }
    // The other parameters of a class or a defined type have done their work.
    if (container && written !== 'noop' && written !== 'alias') continue;
    const name = written === 'name' ? (schemaOf(type)?.nameAttribute ?? written) : written;
    if (name !== written && compiled.parameters.has(name)) continue;
    if (name === 'schedule' || name === 'audit') refuse(`the metaparameter ${name}`, 'remove it');
    if (name === '__proto__') fail(`${type} has no attribute "${name}"`);
    let plain = typeof value === 'object' ? reveal(value, compiler, () => markSensitive(resource, name)) : value;
    if (plain === null) continue;
    if (type === 'file' && name === 'source') plain = mapLeaves(plain, (source) => locateSource(source, compiler));
    resource.parameters[name] = type === 'notify' && name === 'message' ? rubyText(plain) : toValue(plain);
  }
  return resource;
}

function markSensitive(resource: Resource, name: string): void {
  if (!resource.sensitive?.includes(name)) resource.sensitive = [...(resource.sensitive ?? []), name];
}

/** Makes the calls that were deferred, and unwraps what is sensitive. */
function reveal(value: Val, compiler: Compiler, onSensitive: () => void): Val {
  const resolve = (leaf: Val): Val => {
    if (leaf instanceof Sensitive) {
      onSensitive();
      return new Sensitive(mapLeaves(leaf.value, resolve));
    }
    if (!(leaf instanceof Deferred)) return leaf;
    const args = mapLeaves(leaf.args, resolve) as Val[];
    const variable = leaf.name.startsWith('$') && (compiler.top.find(leaf.name.slice(1)) ?? null);
    const call = { name: variable === false ? leaf.name : 'dig', scope: compiler.top, at: undefined, block: undefined };
    return variable !== false && args.length === 0
      ? variable
      : callFunction(call, variable === false ? args : [variable, ...args]);
  };
  const unwrap = (leaf: Val): Val => {
    if (!(leaf instanceof Sensitive)) return leaf;
    onSensitive();
    return mapLeaves(leaf.value, unwrap);
  };
  return mapLeaves(mapLeaves(value, resolve), unwrap);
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

/** A source that is missing is left for the engine to find so: it may be one of several. */
function locateSource(source: Val, { modules }: Compiler): Val {
  if (typeof source !== 'string') return source;
  const [, scheme, host, path = ''] = /^(puppet|file):(?:\/\/([^/]*))?(\/.*)$/s.exec(source) ?? [];
  if (!scheme) return source;
  if (scheme === 'file') return path;
  const [, mount, module = '', ...rest] = path.split('/');
  if (host || mount !== 'modules')
    refuse(`sources on a Puppet server, such as ${source}`, 'use puppet:///modules/MODULE/FILE');
  if (rest.includes('..')) fail(`the source ${source} leads out of its module`);
  return join(
    modules.folderOf(module) ?? join(modules.path[0] ?? '/etc/puppet/code/modules', module),
    'files',
    ...rest,
  );
}

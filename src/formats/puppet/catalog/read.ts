// Reads the JSON of a catalog that Puppet compiled.
import { messageOf } from '../../../model/errors.ts';
import { isRecord } from '../../../model/value.ts';
import { fail, refuse } from '../errors.ts';
import { readSource } from '../modules/files.ts';
import { Regexp } from '../values/rich/regexp.ts';
import { Binary, DEFAULT, Deferred, fromData, Hash, Sensitive, type Val } from '../values/value.ts';
import type { CompiledResource } from './compiled.ts';
import { parseReference } from './prepare.ts';

export function readCompiled(path: string): CompiledResource[] {
  const invalid = (why: string): never =>
    fail(
      `cannot read the catalog ${path}: ${why}; make it with "puppet catalog compile --render-as rich_data_json --log_level err"`,
    );
  const { text } = readSource(path);
  let document: unknown;
  try {
    document = JSON.parse(text.replace(/^\ufeff/, ''));
  } catch (error) {
    invalid(`it is not JSON (${messageOf(error)})`);
  }
  const { resources, edges = [] } = isRecord(document) ? document : {};
  if (!Array.isArray(resources) || !Array.isArray(edges)) return invalid('it has no lists of resources and edges');

  const byName = new Map<string, CompiledResource>();
  const find = (reference: unknown): CompiledResource =>
    byName.get(JSON.stringify(parseReference(String(reference)))) ??
    invalid(`an edge names ${reference}, which it lacks`);
  const all: CompiledResource[] = [];
  for (const [index, item] of (resources as unknown[]).entries()) {
    if (!isRecord(item) || typeof item.type !== 'string' || typeof item.title !== 'string')
      return invalid(`resource ${index + 1} lacks a type or a title`);
    const name = parseReference(`${item.type}[${item.title}]`);
    const secret = Array.isArray(item.sensitive_parameters) ? item.sensitive_parameters : [];
    const parameters = Object.entries(isRecord(item.parameters) ? item.parameters : {}).filter(
      ([key, value]) => value !== null && key !== '__proto__',
    );
    const container =
      ['stage', 'class', 'node'].includes(name.type) || item.kind === 'defined_type' || name.type.includes('::');
    const resource: CompiledResource = {
      ...name,
      container,
      parameters: Object.fromEntries(
        parameters.map(([key, value]) => [
          key,
          secret.includes(key) ? new Sensitive(richValue(value)) : richValue(value),
        ]),
      ),
      parents: [],
      tags: Array.isArray(item.tags) ? item.tags.map(String) : [],
      position:
        typeof item.file === 'string' ? { file: item.file, line: Number(item.line) || 1, column: 1 } : undefined,
    };
    byName.set(JSON.stringify(name), resource);
    if (item.exported !== true) all.push(resource);
  }
  for (const edge of edges) {
    if (!isRecord(edge)) return invalid('an edge lacks a source and a target');
    const parent = find(edge.source);
    parent.container = true;
    find(edge.target).parents.push(parent);
  }
  return all;
}

function richValue(data: unknown): Val {
  if (Array.isArray(data)) return data.map(richValue);
  if (!isRecord(data)) return fromData(data);
  const { __ptype: type, __pvalue: value } = data;
  if (type === undefined) return new Hash(Object.entries(data).map(([key, item]) => [key, richValue(item)]));
  if (type === 'Default') return DEFAULT;
  if (type === 'Sensitive') return new Sensitive(richValue(value));
  if (type === 'Regexp') return new Regexp(String(value));
  if (type === 'Binary') return new Binary(Buffer.from(String(value), 'base64'));
  if (type === 'Deferred')
    return new Deferred(String(data.name), Array.isArray(data.arguments) ? data.arguments.map(richValue) : []);
  if (type === 'Hash' && Array.isArray(value)) {
    const hash = new Hash();
    for (let index = 0; index < value.length; index += 2)
      hash.set(richValue(value[index]), richValue(value[index + 1]));
    return hash;
  }
  return typeof value === 'string'
    ? value
    : refuse(`values of the type ${JSON.stringify(type)} in a catalog`, 'turn them into strings');
}

// Reads one resource. What links resources to each other is in references.ts.
import { isAbsolute, normalize } from 'node:path';
import type { Template, Templated } from '../../../model/blueprint/blueprint.ts';
import type { Resource } from '../../../model/catalog/catalog.ts';
import { type AttributeKind, holdsCommands, kindOf, schemaOf } from '../../../model/catalog/resource-types.ts';
import type { Value } from '../../../model/value.ts';
import { type Files, pathFrom, readText } from '../../files/files.ts';
import { quote } from '../../problems/problems.ts';
import { unknown } from '../../problems/suggest.ts';
import { check } from '../../yaml/check.ts';
import { type Entry, entriesOf, get, itemsOf, type Node, type Scalar, scalarOf, textOf } from '../../yaml/node.ts';
import { text } from '../../yaml/scalars.ts';
import { HAVE_CONTENT, resourceSchema, staticSchema, TYPES } from '../schema/resource-schema.ts';
import type { Scope } from '../templates/scope.ts';
import { kindIn } from './service.ts';
import { takeSource } from './sources.ts';

const FILE_STATES = ['present', 'absent', 'file', 'directory', 'link', 'false'];

export interface Written {
  node: Node;
  resource: Templated<Omit<Resource, 'parameters'>> & Pick<Resource, 'type' | 'parameters'>;
}

function readSource(node: Node, title: string | Template, scope: Scope, files: Files): Value | undefined {
  const path = scope.staticValue(node, 'source', text);
  if (path === undefined || /^https?:\/\//i.test(path)) return path;
  if (path.startsWith('file:///')) return path.slice('file://'.length);
  if (!/^[a-z][\w+.-]*:\/\//i.test(path))
    return takeSource({ written: node, title }, path, scope, files) as Value | undefined;
  return scope.problems.add(node, `cannot fetch ${quote(path)}: a source is a path, or an http, https or file URL`);
}

/** The text of a template file, as if it had been written under `content`. */
function templateFile(node: Node, scope: Scope, files: Files): Scalar | undefined {
  const path = scope.staticValue(node, 'template', text);
  if (path === undefined) return undefined;
  const file = pathFrom(node, path);
  const content = scope.problems.attempt(node, () => readText(files, file));
  return content === undefined ? undefined : scalarOf({ origin: { file, text: content }, offset: 0 }, content);
}

function readAttribute(
  { type, title }: { type: string; title: string | Template },
  name: string,
  node: Node,
  kind: AttributeKind,
  scope: Scope,
  files: Files,
): Value | undefined {
  const each = (read: (item: Node) => Value | undefined): Value | undefined =>
    node.kind === 'list' ? node.items.map((item) => read(item) ?? null) : read(node);
  const schema = staticSchema(name, kind);
  if (schema) return scope.problems.has(node) ? undefined : each((item) => scope.staticValue(item, name, schema));
  if (kind === 'source') return readSource(node, title, scope, files);
  if (kind === 'value') return scope.value(node);
  if (kind === 'command') return scope.command(node, { plainShell: type !== 'exec' });
  if (kind !== 'commands') return each((item) => scope.text(item));
  // A flat list is one command in a blueprint, but several to the engine, so it is wrapped in another list.
  const isOneList = node.kind === 'list' && node.items.every((item) => item.kind === 'scalar');
  return isOneList || (scope.shell && node.kind === 'scalar')
    ? [scope.command(node) ?? null]
    : each((item) => scope.command(item));
}

function readTitle({ name: type, value }: Entry, node: Node, scope: Scope): string | Template {
  if (textOf(value) === '') scope.problems.add(value, 'the title is empty');
  // The title of an exec stands in for its command.
  if (type === 'exec')
    return (get(node, 'command') ? textOf(value) : scope.command(value, { plainShell: true })?.toString()) ?? '';
  const { secret } = scope.uses(value);
  if (secret) scope.problems.add(value, `a title is shown in logs, so it cannot use the secret ${quote(secret)}`);
  return scope.text(value) ?? '';
}

function checkPath({ node, resource: { type, title, parameters } }: Written, scope: Scope): void {
  const path = parameters.path ?? title;
  const place = get(node, 'path') ?? get(node, type);
  if (typeof path !== 'string' || isAbsolute(path)) return;
  const [first] = normalize(path).split('/');
  if (first === '..') {
    scope.problems.add(
      place,
      `${quote(path)} leads out of the unit's directory; use a path inside it, or an absolute one`,
    );
  } else if (first === '.' && type === 'archive') {
    scope.problems.add(
      place,
      "an archive replaces its whole directory, so it cannot be the unit's own; name one inside",
    );
  }
}

/** Catches mistakes that the engine would otherwise refuse only on the machine. */
function checkValues({ node, resource: { type, parameters } }: Written, scope: Scope): void {
  const { ensure, sha256 } = parameters;
  // Any other text is a path to link to.
  if (type === 'file' && typeof ensure === 'string' && /^[a-z]*$/i.test(ensure) && !FILE_STATES.includes(ensure)) {
    scope.problems.add(get(node, 'ensure'), unknown('kind of file', ensure, FILE_STATES));
  }
  if (typeof sha256 === 'string' && !/^[\da-f]{64}$/i.test(sha256)) {
    scope.problems.add(get(node, 'sha256'), `"sha256" must be 64 hexadecimal digits, not ${quote(sha256)}`);
  }
}

export function readResource(node: Node, scope: Scope, files: Files): Written | undefined {
  const { problems } = scope;
  const [first, ...rest] = entriesOf(node);
  if (!first)
    return problems.add(node, 'a resource is a mapping that starts with its type and title, as in "file: a.txt"');
  const type = first.name;
  const schema = TYPES.includes(type) ? schemaOf(type) : undefined;
  if (!schema) {
    const meant = rest.find(({ name }) => schemaOf(name) && !['notify', 'user', 'group'].includes(name));
    const misplaced = meant && `a resource starts with its type; move "${meant.name}" to the front`;
    return problems.add(first.key, misplaced ?? unknown('resource type', type, TYPES));
  }
  check(resourceSchema(type), node, 'a resource', problems);
  if (HAVE_CONTENT.includes(type))
    kindIn(node, ['content', 'source', 'template'], scope, { required: type !== 'file' });
  if (type === 'archive') kindIn(node, ['source'], scope, { required: true });

  const title = readTitle(first, node, scope);
  const parameters: Record<string, Value> = {};
  const sensitive: string[] = [];
  for (const entry of rest) {
    const isTemplate = HAVE_CONTENT.includes(type) && entry.name === 'template';
    const name = isTemplate ? 'content' : entry.name;
    const kind = kindOf(schema, name);
    const written = itemsOf(entry.value).length > 0 ? entry.value : undefined;
    const value = written && isTemplate ? templateFile(written, scope, files) : written;
    const parameter = kind && value && readAttribute({ type, title }, name, value, kind, scope, files);
    if (parameter === undefined) continue;
    parameters[name] = parameter;
    const { secret, exports } = holdsCommands(kind) ? {} : scope.uses(value);
    if (secret || exports?.length) sensitive.push(name);
  }
  if (type === 'exec' && scope.shell) parameters.command ??= scope.command(first.value) ?? null;
  const written = { node, resource: { type, title, parameters, ...(sensitive.length > 0 && { sensitive }) } };
  if (schema.nameAttribute === 'path') checkPath(written, scope);
  checkValues(written, scope);
  return written;
}

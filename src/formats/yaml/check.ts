// Checks nodes against a zod schema, and words what is wrong for the person who wrote the file.
// The readers use zod/mini, since every deploy loads them, and the whole of zod takes twice as long to load and set up.
import * as z from 'zod/mini';
import english from 'zod/v4/locales/en.js';
import { mapValues, own } from '../../model/value.ts';
import { type Problems, quote } from '../problems/problems.ts';
import { unknown } from '../problems/suggest.ts';
import { entryOf, isEmptyCollection, type Node, type Place, toValue } from './node.ts';

type Issue = z.core.$ZodIssue;

z.config(english());

/**
 * The schema of a single value. `read` returns undefined for text that is not `expected`. `json` describes the value to
 * an editor.
 */
export function scalar<T>(
  expected: string,
  json: z.core.JSONSchema.BaseSchema,
  read: (text: string) => T | undefined,
): z.ZodMiniType<T> {
  const convert = z.transform((input, context) => {
    const value = typeof input === 'object' ? undefined : read(String(input));
    if (value === undefined) context.issues.push({ code: 'custom', message: expected, input });
    return value as T;
  });
  return z.pipe(z.unknown().register(z.globalRegistry, json as z.core.GlobalMeta), convert);
}

/** The same schema, with a description for editors. */
export function described(schema: z.ZodMiniType, description: string): z.ZodMiniType {
  return schema.clone().register(z.globalRegistry, { description });
}

/** A mapping with these keys and no others. Each may be left out or left empty. */
export function keys(shape: Record<string, z.ZodMiniType>): z.ZodMiniObject {
  const known = Object.keys(shape);
  return z.strictObject(
    mapValues(shape, (schema) => z.nullish(schema)),
    {
      error: (issue) =>
        issue.code === 'unrecognized_keys'
          ? issue.keys.map((key) => unknown('key', key, known, 'nothing belongs here')).join('\n')
          : `a mapping with keys such as ${known.slice(0, 4).join(', ')}`,
    },
  );
}

/** One of several shapes, which differ in being a single value, a list or a mapping. */
export function either(expected: string, ...shapes: z.ZodMiniType[]): z.ZodMiniType {
  return z.union(shapes, { error: expected });
}

/** Replaces a union's issue with the issues of the shape that the value was meant to have. */
function* flatten(issues: Issue[], prefix: PropertyKey[] = []): Generator<Issue> {
  for (const issue of issues) {
    const path = [...prefix, ...issue.path];
    const inside = (inner: Issue): boolean => inner.path.length > 0 || inner.code === 'unrecognized_keys';
    const meant = issue.code === 'invalid_union' ? issue.errors.find((shape) => shape.every(inside)) : undefined;
    if (meant) yield* flatten(meant, path);
    else yield { ...issue, path };
  }
}

function describe(node: Node): string {
  if (node.kind !== 'scalar') return `a ${node.kind}`;
  return node.value === null ? 'empty' : quote(node.text);
}

/** How messages name the collections that have no wording of their own, by zod's names for them. */
const CONTAINERS = { array: 'a list', record: 'a mapping of NAME: VALUE' };

function adviceFor(node: Node): string {
  const isSquashed = node.kind === 'scalar' && node.plain && /^[\w-]+:[^\s/]/.test(node.text);
  return isSquashed ? '; put a space after the colon' : '';
}

function report(issue: Issue, root: Node, rootName: string, problems: Problems): void {
  let node = root;
  let key: Place = root;
  let name = rootName;
  for (const step of issue.path) {
    const entry = entryOf(node, String(step));
    key = entry?.key ?? key;
    name = entry ? quote(entry.name) : `each item of ${name}`;
    node = entry?.value ?? (node.kind === 'list' ? node.items[Number(step)] : undefined) ?? node;
  }
  if (issue.code === 'unrecognized_keys') {
    const messages = issue.message.split('\n');
    for (const [index, stray] of issue.keys.entries()) {
      const place = entryOf(node, stray)?.key ?? node;
      if (!problems.has(place)) problems.add(place, messages[index] ?? '');
    }
  } else if (issue.code === 'invalid_key') {
    problems.add(key, `cannot use the name ${name}: ${issue.issues[0]?.message}`);
  } else if (!problems.has(node)) {
    const container = issue.code === 'invalid_type' && (own(CONTAINERS, issue.expected) ?? issue.message);
    // `[]` and `{}` are both an empty section.
    if (container && issue.path.length > 0 && isEmptyCollection(node)) return;
    problems.add(
      node,
      `${name} must be ${container || issue.message}, not ${describe(node)}${container ? adviceFor(node) : ''}`,
    );
  }
}

/** Returns what the schema makes of the node, or reports why it fails. `name` is what messages call the node. */
export function check<T>(schema: z.ZodMiniType<T>, node: Node, name: string, problems: Problems): T | undefined {
  // Compiling a schema costs more than the few uses that it gets.
  const result = schema.safeParse(toValue(node), { jitless: true });
  if (result.success) return result.data;
  for (const issue of flatten(result.error.issues)) report(issue, node, name, problems);
  return undefined;
}

// The values of inputs and options, which may be of any type.
import * as z from 'zod/mini';
import type { Value } from '../../../model/value.ts';
import { type Problems, quote } from '../../problems/problems.ts';
import { check, scalar } from '../../yaml/check.ts';
import { entriesOf, get, isNull, type Node, textOf, toValue } from '../../yaml/node.ts';
import { flag, number, text } from '../../yaml/scalars.ts';

export const VALUE_TYPES = ['string', 'integer', 'number', 'boolean', 'list', 'mapping'] as const;
type ValueType = (typeof VALUE_TYPES)[number];

const SCALAR_TYPES = {
  string: text,
  integer: scalar('a whole number', { type: 'integer' }, (digits) =>
    /^[-+]?\d{1,15}$/.test(digits.trim()) ? Number(digits) : undefined,
  ),
  number,
  boolean: flag,
};

/**
 * The type of an input or option. Without `type`, it is inferred from the default, unless that is a number or text,
 * since a version of 15 may become 15.2-rc.
 */
export function declaredType(declaration: Node | undefined): ValueType | undefined {
  const type = get(declaration, 'type');
  if (type) return VALUE_TYPES.find((each) => each === textOf(type));
  const example = get(declaration, 'default');
  if (example?.kind !== 'scalar') return example?.kind;
  return typeof example.value === 'boolean' ? 'boolean' : undefined;
}

/** Refuses the keys by which the model marks its own parts, so that a value can never pass for a template. */
export function checkFreeValue(node: Node, problems: Problems): void {
  for (const { name, key, value } of entriesOf(node)) {
    if (name === '$template' || name === '$source') problems.add(key, `the key ${quote(name)} is reserved; rename it`);
    checkFreeValue(value, problems);
  }
  if (node.kind === 'list') for (const item of node.items) checkFreeValue(item, problems);
}

export function typedValue(
  node: Node,
  type: ValueType | undefined,
  name: string,
  problems: Problems,
): Value | undefined {
  checkFreeValue(node, problems);
  if (!type || isNull(node)) return toValue(node);
  if (type === 'string' && node.kind === 'scalar') return node.text;
  const collection = type === 'list' ? z.array(z.any()) : z.record(z.string(), z.any());
  return check<Value>(type === 'list' || type === 'mapping' ? collection : SCALAR_TYPES[type], node, name, problems);
}
